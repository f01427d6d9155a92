package main

import (
	"bufio"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"relay/internal/wire"
)

const memoryCap = 512e6

// memory fills a relay's history and results, then sends the costliest requests
// of each kind from eight addresses. RELAY_BENCH_CGROUP names a cgroup to run it in.
func memory(ctx context.Context, b *bench) error {
	capped := *b
	if group := os.Getenv("RELAY_BENCH_CGROUP"); group != "" {
		capped.launcher = []string{"sh", "-c", `echo $$ >"$0" && exec "$@"`, filepath.Join(group, "cgroup.procs")}
	}
	// It echoes, but answers "zeros" with a megabyte that JSON makes six.
	r, err := capped.serve(ctx, "--files", "--", "sh", "-c", `in=$(cat); case $in in zeros*) echo "$in"; head -c 1000000 /dev/zero;; *) printf %s "$in";; esac`)
	if err != nil {
		return err
	}
	defer r.stop()
	pid := r.cmd.Process.Pid
	for range 1000 {
		if _, err := r.post(ctx, wire.InvokePath, fmt.Appendf(nil, `{"new_conversation":true,"input":%q}`, strings.Repeat("x", 125_000))); err != nil {
			return err
		}
	}
	answer, err := r.post(ctx, wire.InvokePath, []byte(`{"input":"zeros"}`))
	var run struct {
		ID string `json:"run_id"`
	}
	if err := errors.Join(err, wire.Unmarshal(answer, &run)); err != nil {
		return err
	}
	report("1,000 conversations", "%.0f MB", float64(statusBytes(pid, "VmHWM:"))/1e6)

	for _, l := range loads(r.key, run.ID) {
		statuses := l.apply(ctx, strings.TrimPrefix(r.url, "http://"))
		peak := statusBytes(pid, "VmHWM:")
		if peak == 0 {
			return fmt.Errorf("%s: relay is gone, or this is not Linux", l.name)
		}
		report(l.name, "%.0f MB so far; replies by status %v", float64(peak)/1e6, statuses)
		if peak > memoryCap {
			return errors.New("that is over 512 MB")
		}
	}
	if status, reply, err := r.do(ctx, http.MethodGet, "/healthz", nil); status != http.StatusOK {
		return errors.Join(err, fmt.Errorf("afterwards: %s", reply))
	}
	return nil
}

// load is so many connections, which send its requests in turn.
type load struct {
	name        string
	connections int
	requests    []string
}

func loads(key, run string) []load {
	request := func(route, body string) string {
		return fmt.Sprintf("%s HTTP/1.1\r\nHost: relay\r\nAuthorization: Bearer %s\r\n%s: bench\r\nContent-Type: application/json\r\n"+
			"Accept: application/json, text/event-stream\r\nContent-Length: %d\r\n\r\n%s", route, key, wire.CallerIDHeader, len(body), body)
	}
	rpc := func(path, method, params string) string {
		return request("POST "+path, fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params))
	}
	send := func(parts string) string {
		return rpc("/a2a", "SendMessage", `{"message":{"messageId":"1","role":"ROLE_USER","parts":[`+parts+`]}}`)
	}
	megabyte := strings.Repeat("x", 1_040_000)
	readers := []string{
		request("GET /v1/runs/"+run, ""), request("GET /v1/runs/"+run+"/events", ""), rpc("/a2a", "GetTask", `{"id":"`+run+`"}`),
		rpc("/mcp", "tools/call", `{"name":"relay_result","arguments":{"run_id":"`+run+`"}}`),
	}
	bodies := []string{
		request("POST /v1/invoke", `{"input":"`+megabyte+`"}`), send(`{"text":"` + megabyte + `"}`),
		rpc("/mcp", "tools/call", `{"name":"sh","arguments":{"input":"`+megabyte+`"}}`),
	}
	large := []string{send(strings.Repeat("{},", 7_300_000) + "{}"), send(`{"raw":"` + base64.StdEncoding.EncodeToString(make([]byte, 16<<20)) + `"}`)}
	var stalled, distinct []string
	for _, whole := range append(bodies[:3:3], large[1]) {
		stalled = append(stalled, whole[:len(whole)-1])
	}
	for i := range 200 {
		distinct = append(distinct, request("POST /v1/invoke", fmt.Sprintf(`{"input":"zeros %d"}`, i)))
	}
	var fields strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&fields, "%x:\n", i)
	}
	headers := []string{"GET / HTTP/1.1\r\n" + fields.String(), "GET / HTTP/1.1\r\nX: " + megabyte[:60_000]}
	var all []string
	for i := range 25 {
		all = append(append(all, readers...), bodies[i%3], stalled[i%4], headers[i%2], distinct[i], large[i%2])
	}
	return []load{
		{"2,000 slow readers", 2000, readers},
		{"4,000 large headers", 4000, headers},
		{"all kinds at once", 2700, all},
		{"600 bodies of 1 MB", 600, bodies},
		{"40 bodies of 22 MB", 40, large},
		{"1,000 stalled bodies", 1000, stalled},
		{"200 unread answers", 200, distinct},
	}
}

// apply keeps every connection open for a few seconds, and reads only each reply's status.
func (l load) apply(ctx context.Context, address string) map[int]int {
	ctx, cancel := context.WithTimeout(ctx, 6*time.Second)
	defer cancel()
	var mu sync.Mutex
	var all sync.WaitGroup
	statuses := map[int]int{}
	for i := range l.connections {
		all.Go(func() {
			status := 0 // no reply
			dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 1, byte(1+i/len(l.requests)%8))}}
			if len(l.requests) > 8 {
				dialer.LocalAddr = &net.TCPAddr{IP: net.IPv4(127, 0, 1, byte(1+i%8))}
			}
			if conn, err := dialer.DialContext(ctx, "tcp", address); err == nil {
				context.AfterFunc(ctx, func() { _ = conn.Close() })
				_ = conn.(*net.TCPConn).SetReadBuffer(4096)
				_, _ = io.Copy(conn, struct{ io.Reader }{strings.NewReader(l.requests[i%len(l.requests)])})
				_, _ = fmt.Fscanf(bufio.NewReaderSize(conn, 16), "HTTP/1.1 %d", &status)
			}
			mu.Lock()
			defer mu.Unlock()
			statuses[status]++
		})
	}
	all.Wait()
	<-ctx.Done()
	time.Sleep(time.Second) // for the relay to notice
	return statuses
}
