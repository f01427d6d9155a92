package engine_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/wire"
)

func TestCallersTakeTurnsInTheQueue(t *testing.T) {
	bothWays(t, func(f *fixture) {
		ann, bob := newKey("ann"), newKey("bob")
		for _, input := range []string{"a1", "a2", "a3", "a4"} {
			f.start(ann, input)
		}
		equal(f, f.start(bob, "b1").Summary().Position, 2)
		last := f.start(bob, "b2")
		equal(f, last.Summary().Position, 4)
		f.end("a1", echo)
		equal(f, last.Summary().Position, 3)
		for _, input := range []string{"a2", "b1", "a3", "b2", "a4"} {
			f.end(input, echo)
		}
		f.ran("a1 a2 b1 a3 b2 a4")
	})
}

func TestAFullQueueRefusesUntilAPlaceIsFree(t *testing.T) {
	bothWays(t, func(f *fixture) {
		ann := newKey("ann")
		f.start(ann, "running")
		queued := f.start(ann, "cancelled")
		if busy := f.refused(api.Busy, ann, "refused"); !busy.Retryable || busy.RetryAfter == 0 {
			f.t.Errorf("the refusal does not say when to try again: %+v", busy)
		}
		f.cancel(queued)
		f.start(ann, "next")
		f.end("running", echo)
		f.ran("running next")
	}, func(c *engine.Config) { c.MaxQueue = 1 })
}

func TestWithoutAQueueOnlySlotsAreGiven(t *testing.T) {
	inMemory(t, func(f *fixture) {
		f.start(newKey("ann"), "running")
		f.refused(api.Busy, newKey("bob"), "refused")
	}, func(c *engine.Config) { c.MaxQueue = 0 })
}

func TestEveryOutcomeFreesTheSlot(t *testing.T) {
	for want, end := range map[api.Code]func(*fixture, *engine.Run){
		api.StatusSucceeded:  func(f *fixture, _ *engine.Run) { f.end("first", echo) },
		api.ExecutionFailed:  func(f *fixture, _ *engine.Run) { f.end("first", func(*engine.Job) error { panic("a fault") }) },
		api.Cancelled:        func(f *fixture, run *engine.Run) { f.cancel(run) },
		api.ExecutionTimeout: func(f *fixture, _ *engine.Run) { f.pass(f.config.ExecutionTimeout) },
		api.OutputTooLarge: func(f *fixture, _ *engine.Run) {
			f.end("first", func(job *engine.Job) error {
				_, _ = io.WriteString(job.Output, strings.Repeat("x", f.config.MaxOutputBytes+1))
				return nil
			})
		},
	} {
		t.Run(string(want), func(t *testing.T) {
			bothWays(t, func(f *fixture) {
				ann := newKey("ann")
				ann.Principal.MaxConcurrency = 1
				run := f.start(ann, "first")
				f.refused(api.Busy, ann, "early")
				end(f, run)
				is(f, run, want)
				is(f, f.start(ann, "second"), api.StatusRunning)
			})
		})
	}
}

func TestARunThatWaitsTooLongNeverStarts(t *testing.T) {
	bothWays(t, func(f *fixture) {
		ann := newKey("ann")
		f.start(ann, "running")
		late := f.start(ann, "late")
		f.pass(f.config.QueueTimeout - time.Second)
		is(f, late, api.StatusQueued)
		f.pass(time.Second)
		is(f, late, api.QueueTimeout)
		f.end("running", echo)
		f.ran("running")
	})
}

func TestRateLimitsCountOnlyAcceptedRunsOfThatCaller(t *testing.T) {
	inMemory(t, func(f *fixture) {
		ann := newKey("ann")
		f.refused(api.RequestTooLarge, ann, strings.Repeat("x", f.config.MaxRequestBytes+1))
		f.refused(api.ConversationNotFound, ann, "lost", continuing("conv_none"))
		f.complete(ann, "one")
		f.complete(ann, "two")
		limited := f.refused(api.RateLimited, ann, "three")
		f.complete(newKey("bob"), "other")
		f.pass(time.Duration(limited.RetryAfter) * time.Second)
		f.complete(ann, "three")
	}, func(c *engine.Config) { c.RateLimit = 2 })
}

func TestDoCancelsTheRunOfACallerWhoLeft(t *testing.T) {
	bothWays(t, func(f *fixture) {
		ctx, leave := context.WithTimeout(f.t.Context(), time.Second)
		defer leave()
		run, err := f.As(newKey("ann").Caller).Do(ctx, engine.Request{Request: wire.Request{Input: []byte("left")}})
		f.ok(err)
		is(f, run, api.Cancelled)
		equal(f, f.Load().Running, 0)
	})
}

func TestOnlyApprovedRunsStart(t *testing.T) {
	bothWays(t, func(f *fixture) {
		ann := newKey("ann")
		approved, denied, cancelled, ignored := f.start(ann, "approved"), f.start(ann, "denied"), f.start(ann, "cancelled"), f.start(ann, "ignored")
		is(f, approved, api.StatusPendingApproval)
		equal(f, f.Load().PendingApproval, 4)
		f.pass(f.config.QueueTimeout + time.Second) // this wait is not the queue's
		f.ran("")

		f.ok(f.decide(denied.ID(), api.Denied.Errorf("no")))
		f.cancel(cancelled)
		f.ok(f.decide(approved.ID(), nil))
		f.fails(f.decide(approved.ID(), api.Denied.Errorf("too late")), api.InvalidRequest)
		f.end("approved", echo)
		f.pass(f.config.ApprovalTimeout)
		for run, want := range map[*engine.Run]api.Code{approved: api.StatusSucceeded, denied: api.Denied, cancelled: api.Cancelled, ignored: api.ApprovalTimeout} {
			f.fails(f.decide(run.ID(), nil), api.InvalidRequest)
			is(f, run, want)
		}
		f.ran("approved")
		equal(f, f.Load().PendingApproval, 0)
	}, approving)
}

func TestRevokingAKeyStopsItsRunsAndItsWatchers(t *testing.T) {
	bothWays(t, func(f *fixture) {
		ann := newKey("ann")
		run := f.start(ann, "running")
		f.start(ann, "queued")
		f.start(newKey("bob"), "other")
		watched := make(chan error, 1)
		go func() { watched <- run.Watch(f.t.Context(), 0, 0, func([]api.Event) bool { return true }) }()
		synctest.Wait()
		f.revoke(ann)
		f.fails(<-watched, api.Unauthorized)
		_, err := run.View()
		f.fails(err, api.Unauthorized)
		f.refused(api.Unauthorized, ann, "more")
		f.ran("running other")
	})
}

func TestShutdownLetsRunningCommandsFinishUntilItsDeadline(t *testing.T) {
	bothWays(t, func(f *fixture) {
		ann := newKey("ann")
		quick, slow, queued := f.start(ann, "quick"), f.start(ann, "slow"), f.start(ann, "queued")
		f.Drain()
		f.refused(api.ShuttingDown, ann, "late")
		is(f, queued, api.ShuttingDown)
		f.end("quick", echo)

		grace, stop := context.WithTimeout(f.t.Context(), time.Minute)
		defer stop()
		began := time.Now()
		f.Shutdown(grace)
		equal(f, time.Since(began), time.Minute)
		is(f, quick, api.StatusSucceeded)
		is(f, slow, api.ShuttingDown)
		equal(f, queued.Summary().Error.Retryable, true)
		equal(f, slow.Summary().Error.Retryable, false)
		f.ran("quick slow")
	}, slots(2))
}
