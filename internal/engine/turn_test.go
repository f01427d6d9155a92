package engine_test

import (
	"testing"
	"testing/synctest"
	"time"

	"relay/caller/api"
	"relay/internal/engine"
)

func TestTurnsRunInOrderWithoutHoldingASlot(t *testing.T) {
	bothWays(t, func(f *fixture) {
		ann := newKey("ann")
		id := f.complete(ann, "zero", opening).ConversationID()
		f.start(ann, "one", continuing(id))
		f.start(ann, "failed", continuing(id))
		cancelled := f.start(ann, "cancelled", continuing(id))
		f.start(ann, "two", continuing(id))
		f.complete(ann, "apart")
		f.cancel(cancelled)
		f.ran("zero one apart")
		f.end("one", echo)
		f.end("failed", fail)
		equal(f, f.history("two"), "zero one")
	}, slots(2))
}

func TestAForkStartsFromItsSourceAndThenGoesItsOwnWay(t *testing.T) {
	bothWays(t, func(f *fixture) {
		ann := newKey("ann")
		source := f.complete(ann, "zero", opening).ConversationID()
		f.start(ann, "one", continuing(source))
		branch := f.start(ann, "fork", forking(source)).ConversationID()
		next := f.start(ann, "two", continuing(source))
		f.end("one", echo)
		is(f, next, api.StatusQueued)
		f.job("fork").Branched()
		synctest.Wait()
		f.end("two", echo)
		f.end("fork", echo)
		if f.dir != "" {
			f.crash()
		}
		f.start(ann, "on the source", continuing(source))
		f.start(ann, "on the branch", continuing(branch))
		equal(f, f.history("on the source"), "zero one two")
		equal(f, f.history("on the branch"), "zero one fork")
	}, slots(2))
}

func TestAnotherCallerCannotReachARunOrConversation(t *testing.T) {
	bothWays(t, func(f *fixture) {
		bob := newKey("bob")
		run := f.complete(newKey("ann"), "one", opening)
		f.refused(api.ConversationForbidden, bob, "two", continuing(run.ConversationID()))
		f.refused(api.ConversationForbidden, bob, "two", forking(run.ConversationID()))
		_, err := f.As(bob.Caller).Get(run.ID())
		f.fails(err, api.RunNotFound)
		equal(f, len(f.As(bob.Caller).List()), 0)
		equal(f, len(f.AsPublisher().List()), 1)
	})
}

func TestAConversationExpiresOnlyWhenUnused(t *testing.T) {
	bothWays(t, func(f *fixture) {
		ann := newKey("ann")
		id := f.complete(ann, "one", opening).ConversationID()
		for _, input := range []string{"two", "three"} {
			f.pass(f.config.ConversationTTL - time.Second)
			f.complete(ann, input, continuing(id))
		}
		f.pass(f.config.ConversationTTL + time.Second)
		f.refused(api.ConversationNotFound, ann, "four", continuing(id))
	})
}

func TestAThreadThatHoldsHalfATurnIsNotResumed(t *testing.T) {
	for name, cutShort := range map[string]func(*fixture){
		"failure":             func(f *fixture) { f.end("two", fail) },
		"failure, then crash": func(f *fixture) { f.end("two", fail); f.crash() },
		"crash":               (*fixture).crash,
		"two crashes":         func(f *fixture) { f.crash(); f.crash() },
	} {
		t.Run(name, func(t *testing.T) {
			onDisk(t, func(f *fixture) {
				ann := newKey("ann")
				id := f.start(ann, "one", opening).ConversationID()
				f.end("one", func(job *engine.Job) error {
					job.Thread = "thread"
					return echo(job)
				})
				f.restart()
				f.start(ann, "two", continuing(id))
				equal(f, f.job("two").History.Thread(), "thread")
				cutShort(f)
				f.start(ann, "three", continuing(id))
				equal(f, f.job("three").History.Thread(), "")
				equal(f, f.history("three"), "one")
			})
		})
	}
}
