package engine_test

import (
	"os"
	"testing"

	"relay/caller/api"
	"relay/internal/engine"
)

func TestOnlyItsCallerOrThePublisherForgetsAFinishedRun(t *testing.T) {
	bothWays(t, func(f *fixture) {
		ann, bob := newKey("ann"), newKey("bob")
		first := f.start(ann, "one").ID()
		f.fails(f.As(ann.Caller).Forget(first), api.InvalidRequest)
		f.end("one", writing("text"))
		f.fails(f.As(bob.Caller).Forget(first), api.RunNotFound)
		f.refused(api.Busy, ann, "two")
		f.ok(f.As(ann.Caller).Forget(first))
		f.fails(f.As(ann.Caller).Forget(first), api.RunNotFound)
		f.ok(f.AsPublisher().Forget(f.complete(ann, "two").ID()))
		if f.pass(0); f.dir != "" {
			f.crash()
		}
		equal(f, f.Load(), engine.Load{})
		left, _ := os.ReadDir(f.config.Files.Dir)
		equal(f, len(left), 0)
	}, takingFiles, keeping(1))
}

func TestForgettingAConversationTakesItsRunsButNotItsForks(t *testing.T) {
	bothWays(t, func(f *fixture) {
		ann := newKey("ann")
		first := f.complete(ann, "one", opening)
		id := first.ConversationID()
		branch := f.complete(ann, "fork", forking(id)).ConversationID()
		second := f.start(ann, "two", continuing(id))
		f.fails(f.As(ann.Caller).ForgetConversation(id), api.InvalidRequest)
		f.end("two", echo)
		f.fails(f.As(newKey("bob").Caller).ForgetConversation(id), api.ConversationForbidden)
		f.ok(f.As(ann.Caller).ForgetConversation(id))
		if f.dir != "" {
			f.crash()
		}
		f.gone(first.ID())
		f.gone(second.ID())
		f.refused(api.ConversationNotFound, ann, "three", continuing(id))
		f.start(ann, "on the branch", continuing(branch))
		equal(f, f.history("on the branch"), "one fork")
	})
}

func TestRevokingFreesConversationsWithATurnUnderWay(t *testing.T) {
	bothWays(t, func(f *fixture) {
		ann := newKey("ann")
		id := f.complete(ann, "one", opening).ConversationID()
		f.start(ann, "running", continuing(id))
		f.start(ann, "fork", forking(id))
		f.start(ann, "queued", opening)
		f.revoke(ann)
		equal(f, f.Load(), engine.Load{})
		if f.dir != "" {
			f.crash()
			equal(f, f.Load(), engine.Load{})
		}
	})
}
