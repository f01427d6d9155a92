package main

import (
	"context"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// overhead compares a call through relay with starting the command directly.
func overhead(ctx context.Context, b *bench) error {
	// Looked up once, or the bare loop would be charged for searching PATH.
	cat, err := exec.LookPath("cat")
	if err != nil {
		return err
	}
	r, err := b.serve(ctx, "--", cat)
	if err != nil {
		return err
	}
	defer r.stop()

	// No context here: watching one costs a goroutine, which would flatter relay.
	bare := func(_ context.Context, input string) (string, error) {
		cmd := exec.Command(cat)
		cmd.Stdin = strings.NewReader(input)
		output, err := cmd.Output()
		return string(output), err
	}
	return compare(ctx, 2000, [2]string{"bare os/exec", "through relay"}, [2]call{bare, r.invoke})
}

// compare times two ways of making the same call, interleaved.
func compare(ctx context.Context, rounds int, labels [2]string, ways [2]call) error {
	const warmUp = 100
	var took [2][]time.Duration
	for round := range warmUp + rounds {
		// Taking turns to go first spreads drift and leftover work evenly.
		for _, way := range [2]int{round % 2, 1 - round%2} {
			start := time.Now()
			if err := echo(ctx, ways[way], round); err != nil {
				return err
			}
			if round >= warmUp {
				took[way] = append(took[way], time.Since(start))
			}
		}
	}

	for way, label := range labels {
		report(label, "median %.3f ms, p95 %.3f ms, %d calls", percentile(took[way], 50), percentile(took[way], 95), rounds)
	}
	report("ratio of medians", "%.2f", percentile(took[1], 50)/percentile(took[0], 50))
	return nil
}

// percentile returns milliseconds.
func percentile(samples []time.Duration, p int) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return sorted[len(sorted)*p/100].Seconds() * 1000
}
