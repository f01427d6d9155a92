package engine_test

import (
	"testing"
	"testing/synctest"
	"time"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/store"
)

func TestOnlyARunThatNeverStartedMayBeRepeatedAfterACrash(t *testing.T) {
	onDisk(t, func(f *fixture) {
		ann := newKey("ann")
		f.pass(time.Minute)
		sent, ids := time.Now(), map[string]string{}
		for _, input := range []string{"running", "queued", "pending"} {
			if ids[input] = f.start(ann, input, keyed(input)).ID(); input != "pending" {
				f.ok(f.decide(ids[input], nil))
			}
		}
		f.crash()
		f.crash()
		for input, id := range ids {
			is(f, f.get(ann, id), api.Interrupted)
			equal(f, f.get(ann, id).Summary().Error.Retryable, input != "running")
			equal(f, f.start(ann, input, keyed(input), firstSent(sent)).ID() == id, input == "running")
		}
		f.ran("running")
	}, approving)
}

func TestWhatIsDatedInTheFutureStillExpires(t *testing.T) {
	dir := t.TempDir()
	// Each bubble's clock starts at the same moment.
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(365 * 24 * time.Hour)
		f := newFixture(t, dir, nil)
		f.complete(newKey("ann"), "future", opening, keyed("k"))
	})
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, dir, nil)
		f.pass(time.Minute)
		f.complete(newKey("ann"), "present", opening, keyed("new"), firstSent(time.Now()))
		equal(f, f.Load().Kept, 2)
		f.pass(f.config.RunTTL / 2)
		f.restart() // which must not give them a new life
		f.pass(f.config.RunTTL / 2)
		equal(f, len(f.AsPublisher().List()), 0)
		f.pass(f.config.ConversationTTL - f.config.RunTTL + time.Minute)
		equal(f, f.Load(), engine.Load{})
	})
}

func TestARunThatCannotBeSavedIsRefusedAndHoldsNothing(t *testing.T) {
	onDisk(t, func(f *fixture) {
		ann := newKey("ann")
		ann.Principal.MaxConcurrency = 1
		id := f.complete(ann, "one", opening).ConversationID()
		before := f.Load()
		f.ok(f.config.Store.Close())
		for range 2 {
			f.refused(api.StorageError, ann, "two", continuing(id), keyed("k"))
			equal(f, f.Load(), before)
		}
		f.Shutdown(f.t.Context())
		f.open()
		f.start(ann, "two", continuing(id), keyed("k"))
		f.ran("one two")
	})
}

func TestAResendOfARunThatWasSetAsideDoesNotRunAgain(t *testing.T) {
	onDisk(t, func(f *fixture) {
		ann := newKey("ann")
		f.pass(time.Minute)
		sent := time.Now()
		id := f.complete(ann, "once", keyed("k")).ID()
		f.ok(f.config.Store.Apply(store.Change{Bucket: "fake/runs", Key: id, Value: []byte("damaged")}))
		for range 2 {
			f.pass(time.Second)
			f.restart()
			f.refused(api.OutcomeUnknown, ann, "once", keyed("k"), firstSent(sent))
		}
		f.pass(time.Second)
		f.complete(ann, "later", keyed("new"), firstSent(time.Now()))
		f.ran("once later")
	})
}
