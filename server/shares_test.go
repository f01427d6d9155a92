package server_test

import (
	"bufio"
	"encoding/base64"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/wire"
	"relay/server"
)

// startForTwo returns a relay as the holders of two named keys see it, from one address.
func startForTwo(t *testing.T, config server.Config, capability server.Capability) (greedy, modest relay) {
	t.Helper()
	testkit.Need(t, "sh")
	capability.Dir, capability.Command = t.TempDir(), sh(obey)
	config.AccessKey, config.StateDir, config.Log = testkit.Key, t.TempDir(), slog.New(slog.DiscardHandler)
	s, err := server.New(config, capability)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	r := relay{Workdir: testkit.Workdir(capability.Dir), server: s, address: listener.Addr().String()}
	r.dial = func() (net.Conn, error) { return net.Dial("tcp", r.address) }
	served := background(func() error { return s.Serve(listener) })
	t.Cleanup(func() {
		must(t, s.Shutdown(t.Context()))
		must(t, <-served)
	})
	r.get(t, "/healthz").ok(t)
	owner, err := os.ReadFile(filepath.Join(config.StateDir, "owner.json"))
	must(t, err)
	invite := func(name string) relay {
		request := httptest.NewRequest(http.MethodPost, wire.OwnerPrefix+"/keys", strings.NewReader(fmt.Sprintf(`{"name":%q}`, name)))
		request.Header.Set("Authorization", "Bearer "+testkit.Decode(t, string(owner)).Text("key"))
		recorder := httptest.NewRecorder()
		s.OwnerHandler().ServeHTTP(recorder, request)
		return r.bearing("Bearer " + testkit.LinkKey(testkit.Decode(t, recorder.Body.String()).Text("link")))
	}
	return invite("greedy"), invite("modest")
}

// begun sends a request, and returns the status of its reply without taking the rest.
func (r relay) begun(t *testing.T, raw string) int {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReaderSize(r.open(t, raw), 16), nil) //nolint:bodyclose // it stays open until the test ends
	must(t, err)
	return response.StatusCode
}

// stalled starts a body, and returns 100 once the relay is reading it.
func (r relay) stalled(t *testing.T, route string, headers ...string) int {
	t.Helper()
	return r.begun(t, r.head(route, append(headers, "Expect: 100-continue")...))
}

func (r relay) rpcRequest(path, method, params string) string {
	body := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
	return r.head("POST "+path, length(len(body)), "Content-Type: application/json", "Accept: application/json, text/event-stream") + body
}

func message(parts string) string {
	return `{"message":{"messageId":"1","role":"ROLE_USER","parts":[` + parts + `]}}`
}

func (r relay) isServed(t *testing.T) {
	t.Helper()
	large := strings.Repeat("x", 900_000)
	r.post(t, ask(large)).ok(t)
	run := r.detach(t, upload("a", "hello"), multipartType)
	for want, got := range map[string]reply{
		"event: done":          r.get(t, run+"/events"),
		"TASK_STATE_COMPLETED": r.send(t, r.rpcRequest("/a2a", "SendMessage", message(`{"text":"`+large+`"}`))),
		"succeeded":            r.send(t, r.rpcRequest("/mcp", "tools/call", `{"name":"sh","arguments":{"input":"hi"}}`)),
	} {
		if !strings.Contains(got.body, want) {
			t.Errorf("want %s, got %d (%v): %.300s", want, got.status, got.err, got.body)
		}
	}
}

func TestSlowUploadsCostOnlyTheirKey(t *testing.T) {
	t.Parallel()
	greedy, modest := startForTwo(t, server.Config{}, server.Capability{Files: true})
	body := upload("a", strings.Repeat("x", 1000))
	head := greedy.head("POST /v1/runs", multipartType, length(len(body)))
	for range 8 {
		greedy.open(t, head+body[:500])
	}
	testkit.Eventually(t, "the uploads have their places", func() bool { return greedy.server.Held("uploads") == 8 })
	greedy.submit(t, body, multipartType).fails(t, 429, "BUSY")
	modest.isServed(t)
}

func TestStreamsCostOnlyTheirKey(t *testing.T) {
	for name, c := range map[string]struct{ perAddress, streams int }{"places": {2000, 1024}, "connections": {0, 512}} {
		t.Run(name, func(t *testing.T) {
			greedy, modest := startForTwo(t, server.Config{MaxConnectionsPerAddress: c.perAddress}, server.Capability{Files: true})
			watch := greedy.head("GET " + greedy.detach(t, ask("hold")) + "/events")
			for i := range c.streams {
				if status := greedy.begun(t, watch); status != http.StatusOK {
					t.Fatalf("stream %d got %d", i, status)
				}
			}
			greedy.send(t, watch).fails(t, 429, "BUSY")
			modest.isServed(t)
		})
	}
}

func TestLongWaitsAndCallsCostOnlyTheirKey(t *testing.T) {
	t.Parallel()
	greedy, modest := startForTwo(t, server.Config{MaxConnections: 60, MaxConnectionsPerAddress: 20}, server.Capability{Files: true})
	run := greedy.detach(t, ask("hold"))
	collect := fmt.Sprintf(`{"name":"relay_result","arguments":{"run_id":%q}}`, filepath.Base(run))
	for range 10 {
		greedy.open(t, greedy.head("GET "+run+"?wait=300"))
		greedy.open(t, greedy.rpcRequest("/mcp", "tools/call", collect))
		testkit.Eventually(t, "the waits have begun", func() bool { return greedy.server.Held("requests") == 2*greedy.server.Held("A2A and MCP calls") })
	}
	testkit.Eventually(t, "all are waiting", func() bool { return greedy.server.Held("requests") == 20 })
	greedy.get(t, run).fails(t, 429, "BUSY")
	modest.isServed(t)
}

func TestBodiesShareOneBudgetFairly(t *testing.T) {
	t.Parallel()
	greedy, modest := startForTwo(t, server.Config{}, server.Capability{Files: true})
	routes := []string{invoke, "POST /a2a", "POST /mcp"}
	for i := range 16 {
		if status := greedy.stalled(t, routes[i%3], length(1<<20)); status != http.StatusContinue {
			t.Fatalf("body %d got %d", i, status)
		}
	}
	var excess []net.Conn
	for i := range 200 - 16 {
		excess = append(excess, greedy.open(t, greedy.head(routes[i%3], length(1<<20))))
	}
	modest.isServed(t)
	greedy.post(t, ask("small")).ok(t)
	for _, conn := range excess {
		receive(conn).fails(t, 429, "BUSY")
	}
}

func TestAStalledLargeMessageLeavesRoomForAnother(t *testing.T) {
	t.Parallel()
	greedy, modest := startForTwo(t, server.Config{}, server.Capability{Files: true})
	if status := greedy.stalled(t, "POST /a2a", length(22<<20)); status != http.StatusContinue {
		t.Fatalf("got %d", status)
	}
	file := base64.StdEncoding.EncodeToString(make([]byte, 16<<20))
	if got := modest.send(t, modest.rpcRequest("/a2a", "SendMessage", message(`{"raw":"`+file+`"}`))); !strings.Contains(got.body, "TASK_STATE_COMPLETED") {
		t.Errorf("got %.300s", got.body)
	}
}

func TestBodiesAreBoundedBeforeTheyAreExpanded(t *testing.T) {
	r := start(t, server.Capability{Files: true})
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	many := func(value string, n int) string { return strings.Repeat(value+",", n) + value }
	for name, request := range map[string]string{
		"empty parts": r.rpcRequest("/a2a", "SendMessage", message(many("{}", 22<<20/3))),
		"parts":       r.rpcRequest("/a2a", "SendMessage", message(many(`{"text":""}`, 1024))),
		"metadata":    r.rpcRequest("/a2a", "SendMessage", `{"metadata":{"a":[`+many("{}", 50_000)+`]}}`),
		"deep data":   r.rpcRequest("/a2a", "SendMessage", message(`{"data":`+nested(600)+`}`)),
		"_meta":       r.rpcRequest("/mcp", "tools/call", `{"_meta":{"a":[`+many("{}", 300_000)+`]}}`),
		"deep input":  r.request(`{"input":` + nested(600) + `}`),
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			r.send(t, request).fails(t, 413, "REQUEST_TOO_LARGE")
			runtime.ReadMemStats(&after)
			if spent := int(after.TotalAlloc - before.TotalAlloc); spent > 3*len(request)+4<<20 {
				t.Errorf("%d bytes took %d", len(request), spent)
			}
		})
	}
	// What is meant for the command is not decoded, so it may have any number of values.
	wide := "[" + many("0", 100_000) + "]"
	for _, request := range []string{
		r.request(`{"input":` + wide + `}`),
		r.rpcRequest("/a2a", "SendMessage", message(`{"data":`+wide+`}`)),
	} {
		if got := r.send(t, request); !strings.Contains(got.body, wide) {
			t.Errorf("got %.300s", got.body)
		}
	}
	if got := r.send(t, r.rpcRequest("/mcp", "tools/call", `{"name":"sh","arguments":{"input":`+wide+`}}`)); !strings.Contains(got.body, fmt.Sprint("of ", len(wide))) {
		t.Errorf("got %.300s", got.body)
	}
	r.post(t, ask(strings.Repeat(`\"[`, 1000))).ok(t)
	if got := r.send(t, r.rpcRequest("/a2a", "SendMessage", message(`{"raw":"no base64"}`))); !strings.Contains(got.body, "-32602") {
		t.Errorf("got %.300s", got.body)
	}
	r.submit(t, "--B\r\nX: "+strings.Repeat("x", 1<<20)+"\r\n"+upload()[5:], multipartType).fails(t, 400, "INVALID_REQUEST")
}

// reads returns a request for a finished run's result by each protocol.
func (r relay) reads(run string) map[string]string {
	id := filepath.Base(run)
	return map[string]string{
		"GET":    r.head("GET " + run),
		"events": r.head("GET " + run + "/events"),
		"A2A":    r.rpcRequest("/a2a", "GetTask", fmt.Sprintf(`{"id":%q}`, id)),
		"MCP":    r.rpcRequest("/mcp", "tools/call", fmt.Sprintf(`{"name":"relay_result","arguments":{"run_id":%q}}`, id)),
	}
}

func TestLargeResultsArriveExactly(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{Command: []string{"cat"}})
	words := strings.Repeat("é\"\\\x01<😀\n.", 30_000)
	for field, sent := range map[string]string{"result": words, "result_base64": words + "\xff"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(sent))
		want, part := words, "text"
		if field == "result_base64" {
			want, part = encoded, "raw"
		}
		run := r.detach(t, `{"input_base64":"`+encoded+`"}`)
		r.outcome(t, run)
		last := func(way string) testkit.Object {
			lines := strings.Split(strings.TrimSpace(r.send(t, r.reads(run)[way]).body), "\n")
			return testkit.Decode(t, strings.TrimPrefix(lines[len(lines)-1], "data: "))
		}
		for way, got := range map[string]string{
			"GET": last("GET").Text(field), "events": last("events").Text(field),
			"A2A": last("A2A").Object("result").List("artifacts")[0].List("parts")[0].Text(part),
		} {
			if got != want {
				t.Errorf("%s by %s: got %d bytes, want %d: %.60q", field, way, len(got), len(want), got)
			}
		}
	}
}

func TestSlowReadersShareOneCopy(t *testing.T) {
	// A pipe has no buffer, so each reader stops the relay at its first byte.
	r := start(t, server.Capability{Command: sh("head -c 1000000 /dev/zero")}, newPipes())
	run := r.detach(t, ask(""))
	r.outcome(t, run)
	live := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	const readers = 40
	for way, request := range r.reads(run) {
		before := live()
		for range readers {
			_, err := io.CopyN(io.Discard, r.open(t, request), 1000)
			must(t, err)
		}
		if each := (live() - before) / readers; each > 150_000 {
			t.Errorf("each reader by %s holds %d bytes", way, each)
		}
	}
}

func TestUnreadRepliesHoldUpOnlyTheirCaller(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{Command: sh("cat; head -c 1000000 /dev/zero")})
	for i := 0; r.begun(t, r.request(ask(fmt.Sprint(i)))) == http.StatusOK; i++ {
		if i > 25 {
			t.Fatal("there is no bound")
		}
	}
	r.get(t, "/v1/runs").fails(t, 429, "BUSY")
	r.elsewhere(t).post(t, ask("hi")).ok(t)
}

func TestHeadersAreBounded(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{})
	fields := func(n int) string { return strings.TrimSuffix(strings.Repeat("X: y\r\n", n), "\r\n") }
	r.get(t, "/healthz", fields(98)).ok(t)
	r.get(t, "/healthz", fields(101)).fails(t, 413, "REQUEST_TOO_LARGE")
	if status := r.begun(t, "GET / HTTP/1.1\r\n"+fields(200)); status != http.StatusBadRequest {
		t.Errorf("unfinished headers got %d", status)
	}
	cookie := "Cookie: " + strings.Repeat("x", 20_000)
	r.get(t, "/healthz", cookie).ok(t)
	testkit.Eventually(t, "the place is given back", func() bool { return r.server.Held("large headers") == 0 })
	for range 128 {
		r.open(t, "GET / HTTP/1.1\r\n"+cookie)
	}
	testkit.Eventually(t, "the places are taken", func() bool { return r.server.Held("large headers") == 128 })
	if got := r.get(t, "/healthz", cookie); got.status == http.StatusOK {
		t.Error("there is no bound")
	}
	r.post(t, ask(strings.Repeat("line\n", 20_000))).ok(t)
	r.elsewhere(t).get(t, "/healthz", cookie).ok(t)
}
