// Bench measures the real relay binary on loopback.
//
//	go run ./internal/test/bench [SCENARIO...]
//
// With no arguments it runs every scenario.
package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// scenarioLimit ends a scenario that hangs, and every process it started.
const scenarioLimit = 15 * time.Minute

type scenario struct {
	name, about string
	run         func(context.Context, *bench) error
}

func scenarios() []scenario {
	return []scenario{
		{"peers", "cat through relay and webhook, as ratios to bare os/exec", peers},
		{"stored", "the same with --state-dir", stored},
		{"turns", "bytes written to disk for turn 140, as a ratio to turn 2", turns},
		{"history", "memory to start on 10,000 conversations that hold 75 MB", history},
		{"ask", "relay ask as a process, as a ratio to curl", ask},
		{"idle", "resident memory of relay serve -- cat", idle},
		{"stream", "delay from a command's write to its watcher", stream},
		{"drafts", "delay from an agent CLI's write to a watcher's draft", drafts},
		{"files", "peak memory that a 200 MB file each way adds", files},
		{"memory", "peak memory under the costliest requests, with full history", memory},
		{"worktree", "checkouts of 20,000 files, as ratios to git worktree add and git status", worktree},
		{"rooms", "delay from a post to each of 100 waiting members", rooms},
		{"prestart", "an interpreter that is already waiting, as a ratio to one that is not", prestart},
		{"conversations", "latency with 20,000 conversations, as a ratio to none", conversations},
		{"pool", "runs of a sleeping command on three nodes, as a ratio to one", pool},
		{"soak", "100,000 mixed runs beside a greedy caller, a modest one and 1,000 idle connections", soak(100_000)},
		{"soak-short", "the same with 4,000 runs", soak(4000)},
		{"against", "the plain call, with this build and another", against},
	}
}

func main() {
	chosen, err := choose(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(2)
	}
	if err := run(chosen); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func choose(names []string) ([]scenario, error) {
	all := scenarios()
	if len(names) == 0 {
		return all, nil
	}
	var known []string
	for _, s := range all {
		known = append(known, s.name)
	}
	var chosen []scenario
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("no scenario %q; choose from %s", name, strings.Join(known, ", "))
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

func run(chosen []scenario) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "relay-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	b := &bench{dir: dir, key: rand.Text(), binary: filepath.Join(dir, "relay")}
	if err := os.Mkdir(b.temp(), 0o700); err != nil {
		return err
	}
	if runtime.GOOS == "windows" {
		b.binary += ".exe"
	}
	build := exec.CommandContext(ctx, "go", "build", "-ldflags=-s -w", "-o", b.binary, "relay/cmd/relay")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building relay: %w\n%s", err, out)
	}

	fmt.Printf("%s %s/%s, %d CPUs\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, s := range chosen {
		fmt.Printf("\n%s: %s\n", s.name, s.about)
		ctx, cancel := context.WithTimeout(ctx, scenarioLimit)
		err := s.run(ctx, b)
		cancel()
		if err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

// report prints one figure of a scenario.
func report(label, format string, args ...any) {
	fmt.Printf("  %-24s %s\n", label, fmt.Sprintf(format, args...))
}
