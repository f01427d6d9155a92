package room

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"relay/caller/api"
)

func TestTheSticksOrderOffersAndLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLab(t)
		l.create("r", roles...)
		m := model{lab: l, name: "r"}
		take := func(role string) result { return l.act("r", role, "stick-take", Request{}) }
		release := func(role string, turn int) result {
			return l.act("r", role, "stick-release", Request{Turn: turn, Status: "s", NextAction: "n"})
		}
		for turn, role := range []string{"A", "B"} {
			take(role)
			release(role, turn+1)
		}
		take("C")
		take("B")
		take("A")
		got := take("D")
		m.want(slices.Equal(got.Waiting, []string{"D", "A", "B"}), "never held first, then longest since", got)
		got = release("C", 3)
		m.want(got.OfferedTo == "D" && take("A").Status == TimedOut, "the offer", got)

		got = l.act("r", "A", "wait", Request{WaitSeconds: 200})
		m.want(got.StickOffered && len(got.Messages) == 1, "the offer lapses to the next", got)
		got = take("A")
		m.want(got.Turn == 4 && len(l.act("r", "A", "inbox", Request{}).Messages) == 0, "claiming it", got)

		takeOver := func() result { return l.act("r", "B", "stick-takeover", Request{Text: "silent"}) }
		for range 2 {
			time.Sleep(44 * time.Minute)
			m.want(takeOver().code == api.StickHeld, "a lease that any command renews", l.act("r", "A", "who", Request{}))
		}
		time.Sleep(46 * time.Minute)
		m.want(take("B").Status == TimedOut, "expiry alone moves nothing", got)
		got = takeOver()
		m.want(got.Turn == 5 && release("A", 4).code == api.StaleTurn, "taking over", got)
	})
}

// BenchmarkGrowth reports what posting and reading cost at 100,000 events, as ratios to 1,000.
func BenchmarkGrowth(b *testing.B) {
	labs := [2]*lab{newLab(b), newLab(b)}
	for i, thousands := range []int{1, 100} {
		labs[i].create("r", "A", "B")
		r := labs[i].room("r")
		for range thousands {
			batch := slices.Repeat([]event{says(typePost, "A", Everyone, strings.Repeat("x", 100))}, 1000)
			if _, err := r.commit(func() ([]event, error) { return batch, nil }); err != nil {
				b.Fatal(err)
			}
		}
		labs[i].act("r", "B", "ack", Request{Cursor: r.last})
	}
	var posting, reading [2]time.Duration
	for b.Loop() {
		for i, l := range labs {
			began := time.Now()
			l.act("r", "A", "post", Request{Text: "hello"})
			posted := time.Now()
			got := l.act("r", "B", "inbox", Request{})
			if l.act("r", "B", "ack", Request{Cursor: got.Cursor}); len(got.Messages) != 1 {
				b.Fatalf("got %+v", got)
			}
			posting[i], reading[i] = posting[i]+posted.Sub(began), reading[i]+time.Since(posted)
		}
	}
	b.ReportMetric(float64(posting[1])/float64(posting[0]), "post-ratio")
	b.ReportMetric(float64(reading[1])/float64(reading[0]), "read-ratio")
}
