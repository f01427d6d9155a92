package throttle_test

import (
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"relay/internal/throttle"
)

func charge() bool { return true }

func TestABucketEmptiesAndRefills(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := throttle.NewTable()
		for i, step := range []struct {
			after  time.Duration
			who    string
			charge bool
			wait   time.Duration
		}{
			{0, "ann", true, 0},
			{0, "ann", false, 0},
			{0, "ann", true, 0},
			{0, "ann", true, 30 * time.Second},
			{0, "bob", true, 0},
			// Being refused costs nothing.
			{20 * time.Second, "ann", true, 10 * time.Second},
			{11 * time.Second, "ann", true, 0},
			// A long rest earns no more than the burst.
			{time.Hour, "ann", true, 0},
			{0, "ann", true, 0},
			{0, "ann", false, 30 * time.Second},
		} {
			time.Sleep(step.after)
			tried := false
			wait := table.Try(step.who, throttle.PerMinute(2), func() bool { tried = true; return step.charge })
			if wait.Round(time.Millisecond) != step.wait || tried != (step.wait == 0) {
				t.Fatalf("step %d: tried is %t and the wait %v, want %v", i, tried, wait, step.wait)
			}
		}
	})
}

func TestParallelAttemptsGetExactlyTheirAllowance(t *testing.T) {
	for limit, want := range map[throttle.Rate]int32{{Burst: 5, Interval: time.Hour}: 5, throttle.PerMinute(0): 100} {
		table := throttle.NewTable()
		var tried atomic.Int32
		var callers sync.WaitGroup
		for range 100 {
			callers.Go(func() {
				table.Try("ann", limit, func() bool { tried.Add(1); runtime.Gosched(); return true })
			})
		}
		callers.Wait()
		if tried.Load() != want {
			t.Errorf("%+v let %d through", limit, tried.Load())
		}
	}
}

func TestTheTableIsBounded(t *testing.T) {
	table, limit := throttle.NewTable(), throttle.Rate{Burst: 1, Interval: time.Hour}
	for i := range 20_000 {
		table.Try(strconv.Itoa(i), limit, charge)
	}
	if oldest, newest := table.Try("0", limit, charge), table.Try("19999", limit, charge); oldest != 0 || newest == 0 {
		t.Errorf("the oldest caller waits %v and the newest %v", oldest, newest)
	}
}
