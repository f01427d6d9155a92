package engine_test

import (
	"fmt"
	"strings"
	"testing"

	"relay/caller/api"
	"relay/internal/auth"
	"relay/internal/engine"
)

// fill calls take until it is refused, and returns how often it was not.
func (f *fixture) fill(k key, take func(f *fixture, k key, input string) error) int {
	f.t.Helper()
	for n := range 1000 {
		if err := take(f, k, fmt.Sprint(k.Label, " ", n)); err != nil {
			f.fails(err, api.Busy)
			return n
		}
	}
	f.t.Fatal("nothing was refused")
	return 0
}

func waiting(f *fixture, k key, input string) error {
	_, err := f.try(k, input)
	return err
}

func leaving(how func(*engine.Job) error) func(*fixture, key, string) error {
	return func(f *fixture, k key, input string) error {
		_, err := f.try(k, input)
		if err == nil {
			f.end(input, how)
		}
		return err
	}
}

func TestEachLimitIsSharedAndRevokingGivesItBack(t *testing.T) {
	fullOutput := func(job *engine.Job) error {
		_, err := job.Output.Write(make([]byte, 1000))
		return err
	}
	for name, c := range map[string]struct {
		option option
		take   func(*fixture, key, string) error
		alone  int
	}{
		"queue":      {slots(0), waiting, 8},
		"approval":   {approving, waiting, 32},
		"kept runs":  {keeping(8), leaving(echo), 8},
		"kept bytes": {func(c *engine.Config) { c.MaxKeptBytes = 8000 }, leaving(fullOutput), 8},
		"kept files": {takingFiles, leaving(writing(strings.Repeat("x", 100))), 8},
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(f *fixture) {
				keys := []key{newKey("ann"), newKey("bob"), newKey("cyd"), newKey("dan"), newKey("eve"), newKey("fay")}
				total := f.fill(keys[0], c.take)
				equal(f, total, c.alone)
				for _, k := range keys[1:] {
					got := f.fill(k, c.take)
					if total += got; got == 0 {
						f.t.Fatalf("%s got nothing", k.Label)
					}
				}
				if total > 2*c.alone+len(keys) {
					f.t.Fatalf("all together hold %d", total)
				}
				equal(f, len(f.AsPublisher().List()), total)
				for _, k := range keys {
					f.revoke(k)
				}
				equal(f, f.Load(), engine.Load{})
				equal(f, f.fill(newKey("new"), c.take), c.alone)
			}, c.option)
		})
	}
}

func TestSharesOutliveACrash(t *testing.T) {
	onDisk(t, func(f *fixture) {
		ann := newKey("ann")
		f.fill(ann, leaving(echo))
		f.crash()
		f.refused(api.Busy, ann, "more")
		equal(f, f.fill(newKey("bob"), leaving(echo)), 4)
	}, keeping(8))
}

func TestMadeUpCallerIDsAndAddressesLeaveRoomForNamedKeys(t *testing.T) {
	inMemory(t, func(f *fixture) {
		for n := range 8 {
			f.start(key{Caller: auth.SharedKeyCaller(fmt.Sprint(n), "192.0.2.1")}, "x")
		}
		f.refused(api.Busy, key{Caller: auth.SharedKeyCaller("another", "192.0.2.1")}, "x")
		for n := range 200 {
			f.fill(key{Caller: auth.SharedKeyCaller("", fmt.Sprint("192.0.2.", n))}, waiting)
		}
		if queued := f.Load().Queued; queued > 2*8+auth.FirstPlaces {
			f.t.Fatalf("%d runs are queued", queued)
		}
		f.start(newKey("ann"), "x")
	}, slots(0))
}

func TestAFloodEvictsOnlyItsOwnConversationsAndResults(t *testing.T) {
	bothWays(t, func(f *fixture) {
		greedy, modest := newKey("greedy"), newKey("modest")
		var kept []*engine.Run
		for n := range 3 {
			kept = append(kept, f.complete(modest, fmt.Sprint("kept ", n), opening))
			f.collect(kept[n])
		}
		var flood []string
		for n := range 50 {
			run := f.complete(greedy, fmt.Sprint("flood ", n), opening)
			flood = append(flood, f.collect(run).ConversationID)
		}
		if f.dir != "" {
			f.restart()
		}
		if load := f.Load(); load.Conversations > 2*8 || load.Kept > 2*8 {
			f.t.Fatalf("the engine holds %+v", load)
		}
		f.refused(api.ConversationNotFound, greedy, "more", continuing(flood[0]))
		f.complete(greedy, "more", continuing(flood[49]))
		for _, run := range kept {
			f.get(modest, run.ID())
		}
		for _, run := range kept {
			f.collect(f.complete(modest, "again", continuing(run.ConversationID())))
		}
	}, keeping(8), func(c *engine.Config) { c.MaxConversations = 8 })
}

func TestLargeRequestsDoNotCostACallerTheirResults(t *testing.T) {
	bothWays(t, func(f *fixture) {
		ann := newKey("ann")
		for n := range 20 {
			input := fmt.Sprintf("%1000d", n)
			f.start(ann, input)
			f.end(input, func(*engine.Job) error { return nil })
		}
		if load := f.Load(); load.Kept != 20 || load.KeptBytes > 8000+1100 {
			f.t.Fatalf("the engine holds %+v", load)
		}
	}, func(c *engine.Config) { c.MaxKeptBytes = 8000 })
}

func TestAFloodFromManyAddressesEvictsNothingOfANamedKey(t *testing.T) {
	inMemory(t, func(f *fixture) {
		ann := newKey("ann")
		for n := range 8 {
			f.collect(f.complete(ann, fmt.Sprint("kept ", n), opening))
		}
		kept := f.As(ann.Caller).List()
		for n := range 100 {
			address := key{Caller: auth.SharedKeyCaller("id", fmt.Sprint("192.0.2.", n))}
			f.collect(f.complete(address, fmt.Sprint("flood ", n), opening))
		}
		if load := f.Load(); max(load.Conversations, load.Kept) > 2*8+auth.FirstPlaces {
			f.t.Fatalf("the engine holds %+v", load)
		}
		equal(f, len(f.As(ann.Caller).List()), 8)
		for _, run := range kept {
			f.collect(f.complete(ann, "again", continuing(run.ConversationID())))
		}
	}, keeping(8), func(c *engine.Config) { c.MaxConversations = 8 })
}
