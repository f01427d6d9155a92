package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"relay/caller/api"
	"relay/internal/wire"
)

// way is one way of having input echoed. prepare and check are outside the timing.
type way struct {
	label   string
	prepare func(input string) []byte
	send    func(ctx context.Context, prepared []byte) ([]byte, error)
	check   func(input string, output []byte) bool
}

// try sends size bytes that differ for each n, so that a stale answer fails the check.
func (w way) try(ctx context.Context, size, n int) (time.Duration, error) {
	const line = "the quick brown fox jumps over the lazy dog, and says \"hello\" to it\n"
	input := strings.Repeat(line, size/len(line)+1)[:size-10] + fmt.Sprintf("%010d", n)
	prepared := w.prepare(input)
	began := time.Now()
	output, err := w.send(ctx, prepared)
	took := time.Since(began)
	if err == nil && !w.check(input, output) {
		err = fmt.Errorf("sent %.100q, got %.300q", input, output)
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", w.label, err)
	}
	return took, nil
}

func asBytes(input string) []byte { return []byte(input) }

func asJSON(input string) []byte { return wire.Request{Input: []byte(input)}.Encode() }

func echoed(input string, output []byte) bool { return bytes.Contains(output, []byte(input)) }

func echoedAsResult(input string, output []byte) bool {
	var reply api.Reply
	return wire.Unmarshal(output, &reply) == nil && reply.Result == input
}

// compareLatency interleaves the ways, and reports each as a ratio to the first.
func compareLatency(ctx context.Context, rounds, size int, pause time.Duration, ways ...way) error {
	took := make([][]time.Duration, len(ways))
	order := rand.New(rand.NewPCG(1, 2))
	for round := -rounds / 20; round < rounds; round++ {
		// A changing order spreads what each way leaves for the next to pay.
		for _, i := range order.Perm(len(ways)) {
			time.Sleep(pause)
			d, err := ways[i].try(ctx, size, max(round, 0))
			if err != nil {
				return err
			} else if round >= 0 {
				took[i] = append(took[i], d)
			}
		}
	}
	for i, w := range ways {
		report(w.label, "%.2f  (median %.3f ms, p95 %.3f ms, %d calls)", percentile(took[i], 50)/percentile(took[0], 50), percentile(took[i], 50), percentile(took[i], 95), rounds)
	}
	return nil
}

// compareThroughput alternates bursts of calls, and reports each way as a ratio to the first.
func compareThroughput(ctx context.Context, bursts, callers, callsEach int, ways ...way) error {
	took := make([]time.Duration, len(ways))
	for burst := range bursts + 1 {
		for i, w := range ways {
			began := time.Now()
			if err := together(callers, callers*callsEach, func(n int) error {
				_, err := w.try(ctx, 100, n)
				return err
			}); err != nil {
				return err
			} else if burst > 0 {
				took[i] += time.Since(began)
			}
		}
	}
	for i, w := range ways {
		report(w.label, "%.2f  (%.0f runs a second)", took[0].Seconds()/took[i].Seconds(), float64(bursts*callers*callsEach)/took[i].Seconds())
	}
	return nil
}

// together shares jobs among workers, each of which stops at its first error.
func together(workers, jobs int, do func(n int) error) error {
	var next atomic.Int64
	var working sync.WaitGroup
	errs := make([]error, workers)
	for i := range workers {
		working.Go(func() {
			for errs[i] == nil {
				n := int(next.Add(1))
				if n > jobs {
					return
				}
				errs[i] = do(n)
			}
		})
	}
	working.Wait()
	return cmp.Or(errs...)
}

// percentile returns milliseconds.
func percentile(samples []time.Duration, p int) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return sorted[len(sorted)*p/100].Seconds() * 1000
}
