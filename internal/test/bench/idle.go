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
		time.Sleep(6 * time.Second)
		size, err := resident(ctx, r.cmd.Process.Pid)
		if err == nil {
			report(label, "%.1f MB, of which %.1f MB is not pages of the binary", float64(size)/1e6, float64(statusBytes(r.cmd.Process.Pid, "RssAnon:"))/1e6)
		}
		return err
	}

	if err := measure("after start"); err != nil {
		return err
	}
	for n := range calls {
		if _, err := r.invoking("relay").try(ctx, 100, n); err != nil {
			return err
		}
	}
	return measure(fmt.Sprintf("after %d calls", calls))
}

// resident returns a process's resident set in bytes.
func resident(ctx context.Context, pid int) (int, error) {
	if size := statusBytes(pid, "VmRSS:"); size > 0 {
		return size, nil
	}
	out, err := exec.CommandContext(ctx, "ps", "-o", "rss=", "-p", strconv.Itoa(pid)).Output()
	if err != nil {
		return 0, fmt.Errorf("neither /proc nor ps tells resident memory: %w", err)
	}
	kibibytes, err := strconv.Atoi(strings.TrimSpace(string(out)))
	return kibibytes * 1024, err
}

// statusBytes reads a size from Linux's account of a live process, or returns 0.
func statusBytes(pid int, field string) int { return procNumber(pid, "status", field) * 1024 }

func procNumber(pid int, file, field string) (number int) {
	account, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	_, rest, _ := strings.Cut(string(account), field)
	_, _ = fmt.Sscan(rest, &number)
	return number
}
