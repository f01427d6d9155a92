package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	soakSlots       = 8
	idleConnections = 1000
	// These are low, so that the greedy caller fills them in the short form too.
	soakConversations, soakKeptBytes = 300, 2_000_000
	// memoryBudget is the documented one, for small requests and these connections, and twice what
	// the greedy caller holds in bodies and results, as the collector lets the heap double.
	memoryBudget = 96e6 + 2*(16<<20+soakKeptBytes)
	soakCommand  = `in=$(cat); case $in in *hang) sleep 30 & wait;; *fail) printf %s "$in"; exit 3;; *brief) in=brief;; esac; printf %s "$in"`
)

// soak makes mixed runs at ten times the concurrency limit, and then looks for what they left behind.
func soak(runs int) func(context.Context, *bench) error {
	return func(ctx context.Context, b *bench) error {
		r, err := b.serve(ctx, "--max-concurrency", fmt.Sprint(soakSlots), "--max-queue", fmt.Sprint(9*soakSlots), "--execution-timeout", "0.5", "--run-ttl", "20",
			"--max-conversations", fmt.Sprint(soakConversations), "--max-kept-bytes", fmt.Sprint(soakKeptBytes), "--", "sh", "-c", soakCommand)
		if err != nil {
			return err
		}
		defer r.stop()
		before := r.holdings(ctx, b)
		load, endLoad := context.WithCancel(ctx)
		defer endLoad()
		all := &tally{outcomes: map[string]int{}}
		greedy := &mix{client: r.as("greedy", net.IPv4(127, 0, 2, 1)), tally: all}
		modest := &mix{client: r.as("modest", net.IPv4(127, 0, 2, 2)), tally: all, modest: true}
		var others sync.WaitGroup
		var idleErr, modestErr error
		others.Go(func() { idleErr = keepIdle(load, r.client) })
		others.Go(func() { greedy.takeAll(load) })
		others.Go(func() { modestErr = modest.askModestly(load) })

		mix := &mix{client: r.client, tally: all}
		var peaks [4]atomic.Int64
		if err := together(10*soakSlots, runs, func(n int) error {
			if n%100 == 0 {
				peak := &peaks[(n-1)*len(peaks)/runs]
				peak.Store(max(peak.Load(), int64(statusBytes(r.cmd.Process.Pid, "VmRSS:"))))
			}
			return mix.run(ctx, n)
		}); err != nil {
			return err
		}
		endLoad()
		others.Wait()
		greedy.http.CloseIdleConnections()
		modest.http.CloseIdleConnections()
		log, _ := os.ReadFile(r.log)
		switch panicked := bytes.Index(log, []byte("panic")); {
		case panicked >= 0:
			return fmt.Errorf("relay logged: %.2000s", log[panicked:])
		case idleErr != nil:
			return idleErr
		case modestErr != nil:
			return fmt.Errorf("the modest caller: %w", modestErr)
		case all.outcomes["greedy, refused"] == 0:
			return errors.New("the greedy caller never reached a limit")
		}
		for _, outcome := range slices.Sorted(maps.Keys(mix.outcomes)) {
			report(outcome, "%d", mix.outcomes[outcome])
		}
		report("peak MB by quarter", "%d, %d, %d, %d", peaks[0].Load()/1e6, peaks[1].Load()/1e6, peaks[2].Load()/1e6, peaks[3].Load()/1e6)
		// The short form ends before the stores have filled.
		if last := float64(peaks[3].Load()); last == 0 || last > memoryBudget || runs >= 50000 && last > 1.15*float64(peaks[1].Load()) {
			return errors.New("memory is past its budget, has not levelled off, or cannot be read without Linux")
		}
		for tries := 0; ; tries++ {
			if after := r.holdings(ctx, b); after == before {
				report("before and after", "%s", after)
				return nil
			} else if tries == 50 {
				return fmt.Errorf("it began with %s, and was left with %s", before, after)
			}
			time.Sleep(200 * time.Millisecond)
		}
	}
}

// holdings counts what a relay could leak.
func (r *relay) holdings(ctx context.Context, b *bench) string {
	r.http.CloseIdleConnections()
	processes := 0
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range all {
		status, _ := os.ReadFile(dir + "/status")
		environment, _ := os.ReadFile(dir + "/environ")
		child := bytes.Contains(status, fmt.Appendf(nil, "\nPPid:\t%d\n", r.cmd.Process.Pid))
		if child || bytes.Contains(environment, []byte("TMPDIR="+b.temp())) && bytes.Contains(environment, []byte("RELAY_RUN_ID=")) {
			processes++
		}
	}
	files, _ := os.ReadDir(b.temp())
	return fmt.Sprintf("%d processes (zombies too), %d descriptors, %d goroutines, %d temporary files", processes, r.gauge(ctx, "process_open_fds"), r.gauge(ctx, "go_goroutines"), len(files))
}

// keepIdle holds connections from many addresses, and uses each just enough to keep it.
func keepIdle(ctx context.Context, relay *client) error {
	var clients []*client
	for i := range idleConnections {
		c := relay.as("idle", net.IPv4(127, 0, 1, byte(1+i%250)))
		defer c.http.CloseIdleConnections()
		clients = append(clients, c)
	}
	for {
		for _, c := range clients {
			if _, _, err := c.do(context.WithoutCancel(ctx), http.MethodGet, "/healthz", nil); err != nil {
				return fmt.Errorf("an idle connection: %w", err)
			}
		}
		select {
		case <-time.After(30 * time.Second):
		case <-ctx.Done():
			return nil
		}
	}
}
