package engine_test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/wire"
)

func TestAnIdempotencyKeyRunsOnce(t *testing.T) {
	bothWays(t, func(f *fixture) {
		ann := newKey("ann")
		id := f.start(ann, "once", keyed("k")).ID()
		equal(f, f.start(ann, "once", keyed("k")).ID(), id)
		f.refused(api.IdempotencyConflict, ann, "different", keyed("k"))
		f.refused(api.InvalidRequest, ann, "long", keyed(strings.Repeat("k", wire.MaxIdempotencyKey+1)))
		f.end("once", echo)
		if f.dir != "" {
			f.crash()
		}
		equal(f, f.collect(f.start(ann, "once", keyed("k"))).Result, "once")
		f.start(newKey("bob"), "bob's", keyed("k"))
		f.ran("once bob's")
	})
}

func TestSimultaneousRepeatsJoinOneRun(t *testing.T) {
	bothWays(t, func(f *fixture) {
		ann, ids := newKey("ann"), make(chan string)
		for range 16 {
			go func() {
				run, err := f.As(ann.Caller).Start(engine.Request{Request: wire.Request{Input: []byte("once")}, IdempotencyKey: "k"})
				if err != nil {
					ids <- err.Error()
				} else {
					ids <- run.ID()
				}
			}()
		}
		first := <-ids
		for range 15 {
			equal(f, <-ids, first)
		}
		f.pass(0)
		f.ran("once")
	}, slots(16))
}

func TestAKeyIsFreeAgainIfNothingRan(t *testing.T) {
	bothWays(t, func(f *fixture) {
		ann := newKey("ann")
		f.start(ann, "running")
		f.start(ann, "late", keyed("k"))
		f.pass(f.config.QueueTimeout)
		f.end("running", echo)
		f.complete(ann, "late", keyed("k"))
		f.ran("running late")
	})
}

func TestAResendOfADroppedRunDoesNotRunAgain(t *testing.T) {
	bothWays(t, func(f *fixture) {
		f.pass(time.Minute)
		ann, sent := newKey("ann"), time.Now()
		f.complete(ann, "once", keyed("k"), firstSent(sent))
		f.pass(f.config.RunTTL + time.Minute)
		if f.dir != "" {
			f.crash()
		}
		f.refused(api.OutcomeUnknown, ann, "once", keyed("k"), firstSent(sent))
	})
}

func TestRunsAndTheirFilesExpireWithNobodyCalling(t *testing.T) {
	bothWays(t, func(f *fixture) {
		ann := newKey("ann")
		id := f.start(ann, "one", opening).ID()
		f.end("one", writing("text"))
		f.pass(f.config.RunTTL - time.Second)
		if f.dir != "" {
			f.crash()
		}
		equal(f, f.download(f.get(ann, id), "report"), "text")
		f.pass(f.config.ConversationTTL)
		equal(f, f.Load(), engine.Load{})
		left, _ := os.ReadDir(f.config.Files.Dir)
		equal(f, len(left), 0)
		f.gone(id)
	}, takingFiles)
}

func keeping(runs int) option { return func(c *engine.Config) { c.MaxKeptRuns = runs } }

func TestOnlyADeliveredResultMakesRoom(t *testing.T) {
	bothWays(t, func(f *fixture) {
		ann := newKey("ann")
		older, newer := f.complete(ann, "older"), f.complete(ann, "newer")
		f.ok(newer.Deliver(f.t.Context(), func(api.Run) bool { return false }))
		f.collect(f.AsPublisher().List()[0])
		f.refused(api.Busy, ann, "third")

		f.collect(newer)
		if f.dir != "" {
			f.restart()
		}
		f.complete(ann, "third")
		f.gone(newer.ID())
		equal(f, f.collect(f.get(ann, older.ID())).Result, "older")
	}, keeping(2))
}

func TestARunIsDeliveredOnlyWithAllItsFiles(t *testing.T) {
	bothWays(t, func(f *fixture) {
		ann := newKey("ann")
		run := f.start(ann, "one")
		f.end("one", writing("text"))
		f.collect(run)
		f.refused(api.Busy, ann, "two")
		f.fails(run.DeliverFile("other", nil), api.NotFound)
		equal(f, f.download(run, "report"), "text")
		f.complete(ann, "two")
	}, takingFiles, keeping(1))
}

func TestAWatcherResumesWhereItLeftOff(t *testing.T) {
	bothWays(t, func(f *fixture) {
		ann := newKey("ann")
		run := f.start(ann, "end")
		_, _ = io.WriteString(f.job("end").Output, "start\n")
		var seen []string
		last := 0
		watch := func(goOn bool) {
			f.ok(f.get(ann, run.ID()).Watch(f.t.Context(), last, 0, func(events []api.Event) bool {
				for _, event := range events {
					seen, last = append(seen, fmt.Sprint(event.Type, ":", event.Status, event.Text)), event.ID
				}
				return goOn
			}))
		}
		watch(false)
		f.end("end", echo)
		if f.dir != "" {
			f.crash()
		}
		watch(true)
		equal(f, strings.Join(seen, " "), "status:running output:start\n output:end done:succeeded")
		f.complete(ann, "the stream delivered it, so there is room")
	}, keeping(1))
}

func TestACrashInterruptsARunAndNeverRepeatsIt(t *testing.T) {
	onDisk(t, func(f *fixture) {
		ann := newKey("ann")
		id := f.start(ann, "once", keyed("k")).ID()
		f.crash()
		again := f.start(ann, "once", keyed("k"))
		equal(f, again.ID(), id)
		is(f, again, api.Interrupted)
		equal(f, again.Summary().Error.Retryable, false)
		f.ran("once")
	})
}
