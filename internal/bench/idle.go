package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// idle measures memory twice, as a relay that has worked keeps some heap.
func idle(ctx context.Context, b *bench) error {
	const calls = 1000

	r, err := b.serve(ctx, "--", "cat")
	if err != nil {
		return err
	}
	defer r.stop()
	measure := func(label string) error {
		time.Sleep(time.Second)
		size, err := resident(ctx, r.cmd.Process.Pid)
		if err == nil {
			report(label, "%.1f MB", float64(size)/1e6)
		}
		return err
	}

	if err := measure("after start"); err != nil {
		return err
	}
	for n := range calls {
		if err := echo(ctx, r.invoke, n); err != nil {
			return err
		}
	}
	return measure(fmt.Sprintf("after %d calls", calls))
}

// resident returns a process's resident set in bytes.
func resident(ctx context.Context, pid int) (int, error) {
	var kibibytes string
	if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)); err == nil {
		_, kibibytes, _ = strings.Cut(string(status), "VmRSS:")
	} else {
		out, err := exec.CommandContext(ctx, "ps", "-o", "rss=", "-p", strconv.Itoa(pid)).Output()
		if err != nil {
			return 0, fmt.Errorf("neither /proc nor ps tells resident memory: %w", err)
		}
		kibibytes = string(out)
	}
	var size int
	if _, err := fmt.Sscan(kibibytes, &size); err != nil {
		return 0, fmt.Errorf("reading resident memory: %w", err)
	}
	return size * 1024, nil
}
