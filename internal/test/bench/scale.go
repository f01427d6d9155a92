package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"relay/internal/wire"
)

// prestart compares an interpreter's start with and without --prestart, with pauses between calls.
func prestart(ctx context.Context, b *bench) error {
	for _, command := range [][]string{
		{"python3", "-c", "import sys; sys.stdout.write(sys.stdin.read())"},
		{"node", "-e", "process.stdin.pipe(process.stdout)"},
	} {
		if _, err := exec.LookPath(command[0]); err != nil {
			report(command[0], "skipped: it is not installed")
			continue
		}
		var ways []way
		for _, waiting := range []string{"0", "1"} {
			r, err := b.serve(ctx, append([]string{"--prestart", waiting, "--"}, command...)...)
			if err != nil {
				return err
			}
			defer r.stop()
			ways = append(ways, r.invoking(command[0]+", --prestart "+waiting))
		}
		if err := compareLatency(ctx, 60, 100, 150*time.Millisecond, ways...); err != nil {
			return err
		}
	}
	return nil
}

// conversations compares a relay that holds many with one that holds none.
func conversations(ctx context.Context, b *bench) error {
	var ways []way
	for _, held := range []int{0, 20000} {
		r, err := b.serve(ctx, "--max-conversations", "20000", "--", "cat")
		if err != nil {
			return err
		}
		defer r.stop()
		if err := together(3, held, func(n int) error {
			_, err := r.post(ctx, wire.InvokePath, wire.Request{Input: fmt.Appendf(nil, "%0100d", n), NewConversation: true}.Encode())
			return err
		}); err != nil {
			return err
		}
		ways = append(ways, r.invoking(fmt.Sprint(r.gauge(ctx, "relay_conversations"), " conversations")))
	}
	return compareLatency(ctx, 3000, 100, 0, ways...)
}

// pool compares three relays behind examples/pool with one.
func pool(ctx context.Context, b *bench) error {
	var nodes []*relay
	env := os.Environ()
	for _, name := range []string{"a", "b", "c", "alone"} {
		r, err := b.serve(ctx, "--node", name, "--max-queue", "100", "--", "sh", "-c", "sleep 0.2; cat")
		if err != nil {
			return err
		}
		defer r.stop()
		nodes, env = append(nodes, r), append(env, "NODE_"+strings.ToUpper(name)+"="+strings.TrimPrefix(r.url, "http://"))
	}
	url, err := startOnFreePort(ctx, func(port string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, "haproxy", "-f", "examples/pool/haproxy.cfg")
		cmd.Env = append(env, "POOL_ADDRESS=127.0.0.1:"+port)
		return cmd
	})
	if errors.Is(err, exec.ErrNotFound) {
		report("skipped", "haproxy is not installed")
		return nil
	} else if err != nil {
		return err
	}
	return compareThroughput(ctx, 2, 24, 10, nodes[3].invoking("one node"), newClient(url, b.key).invoking("three nodes"))
}
