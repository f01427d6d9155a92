package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"relay/internal/wire"
)

// peers compares relay with the floor and with webhook.
func peers(ctx context.Context, b *bench) error { return b.compareWithPeers(ctx) }

func stored(ctx context.Context, b *bench) error {
	return b.compareWithPeers(ctx, "--state-dir", filepath.Join(b.dir, "stored"))
}

func (b *bench) compareWithPeers(ctx context.Context, flags ...string) error {
	// Looked up once, or the floor would be charged for searching PATH.
	cat, err := exec.LookPath("cat")
	if err != nil {
		return err
	}
	r, err := b.serve(ctx, append(flags, "--max-concurrency", "16", "--", cat)...)
	if err != nil {
		return err
	}
	defer r.stop()
	// No context here: watching one costs a goroutine, which would flatter relay.
	floor := way{"bare os/exec", asBytes, func(_ context.Context, input []byte) ([]byte, error) {
		cmd := exec.Command(cat)
		cmd.Stdin = bytes.NewReader(input)
		return cmd.Output()
	}, echoed}
	small := []way{floor, r.invoking("relay")}
	large := slices.Clone(small)
	if hook, err := b.webhook(ctx, cat); errors.Is(err, exec.ErrNotFound) {
		report("webhook", "skipped: it is not installed")
	} else if err != nil {
		return err
	} else {
		small, large = append(small, hook("small")), append(large, hook("large"))
	}
	fmt.Println(" latency, 100 bytes")
	if err := compareLatency(ctx, 3000, 100, 0, small...); err != nil {
		return err
	}
	fmt.Println(" throughput, 16 callers")
	if err := compareThroughput(ctx, 10, 16, 40, small...); err != nil {
		return err
	}
	fmt.Println(" latency, 900 KB of text")
	return compareLatency(ctx, 300, 900e3, 0, large...)
}

// hooks has cat print the body. webhook cannot feed stdin, so a small body goes
// by the environment, and a large one by a file, which takes a shell as well.
const hooks = `[
{"id":"small","execute-command":%[1]q,"include-command-output-in-response":true,
 "pass-arguments-to-command":[{"source":"string","name":"/proc/self/environ"}],
 "pass-environment-to-command":[{"source":"raw-request-body","envname":"BODY"}]},
{"id":"large","execute-command":"/bin/sh","include-command-output-in-response":true,
 "pass-arguments-to-command":[{"source":"string","name":"-c"},{"source":"string","name":"exec $0 $BODY"},{"source":"string","name":%[1]q}],
 "pass-file-to-command":[{"source":"raw-request-body","envname":"BODY"}]}]`

func (b *bench) webhook(ctx context.Context, cat string) (func(hook string) way, error) {
	path := filepath.Join(b.dir, "hooks.json")
	if err := os.WriteFile(path, fmt.Appendf(nil, hooks, cat), 0o600); err != nil {
		return nil, err
	}
	url, err := startOnFreePort(ctx, func(port string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, "webhook", "-ip", "127.0.0.1", "-port", port, "-hooks", path)
		cmd.Env = append(os.Environ(), "TMPDIR="+b.dir)
		return cmd
	})
	peer := newClient(url, "")
	return func(hook string) way {
		return way{"webhook", asBytes, func(ctx context.Context, body []byte) ([]byte, error) { return peer.post(ctx, "/hooks/"+hook, body) }, echoed}
	}, err
}

// startOnFreePort starts a server that lasts as long as ctx, and returns its URL.
func startOnFreePort(ctx context.Context, command func(port string) *exec.Cmd) (string, error) {
	probe, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	address := probe.Addr().String()
	_ = probe.Close()
	cmd := command(strings.TrimPrefix(address, "127.0.0.1:"))
	if err := cmd.Start(); err != nil {
		return "", err
	}
	go func() { _ = cmd.Wait() }()
	for tries := 0; ; tries++ {
		conn, err := net.Dial("tcp", address)
		if err == nil {
			return "http://" + address, conn.Close()
		} else if tries == 500 || ctx.Err() != nil {
			return "", fmt.Errorf("%s did not start: %w", cmd.Path, err)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// ask compares whole processes that make the same call.
func ask(ctx context.Context, b *bench) error {
	r, err := b.serve(ctx, "--", "cat")
	if err != nil {
		return err
	}
	defer r.stop()
	curl := way{"curl", asJSON, func(ctx context.Context, body []byte) ([]byte, error) {
		return exec.CommandContext(ctx, "curl", "-s", "-H", "Authorization: Bearer "+r.key, "-d", string(body), r.url+wire.InvokePath).Output()
	}, echoedAsResult}
	return compareLatency(ctx, 500, 100, 0, curl, r.asking("relay ask"))
}

// against compares the plain call with that of another build.
func against(ctx context.Context, b *bench) error {
	baseline := &bench{dir: b.dir, key: b.key, binary: os.Getenv("RELAY_BENCH_BASELINE")}
	if baseline.binary == "" {
		report("skipped", "set RELAY_BENCH_BASELINE to another relay binary")
		return nil
	}
	var invokes, asks []way
	for i, build := range []*bench{baseline, b} {
		r, err := build.serve(ctx, "--", "cat")
		if err != nil {
			return err
		}
		defer r.stop()
		label := []string{"baseline", "this build"}[i]
		invokes, asks = append(invokes, r.invoking("invoke, "+label)), append(asks, r.asking("ask, "+label))
	}
	return cmp.Or(compareLatency(ctx, 2000, 100, 0, invokes...), compareLatency(ctx, 500, 100, 0, asks...))
}
