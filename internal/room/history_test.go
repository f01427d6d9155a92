package room

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"relay/caller/api"
	"relay/internal/store"
	"relay/internal/wire"
)

// lab is a host on a real store, which can be restarted.
type lab struct {
	testing.TB
	*Host
}

func newLab(t testing.TB) *lab {
	db, err := store.Open(t.TempDir(), store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	l := &lab{TB: t}
	l.open(Config{Store: db, Invite: func(string, string) (string, error) { return "", nil }, Revoke: func(string, string) error { return nil }})
	t.Cleanup(func() {
		l.Close()
		_ = db.Close()
	})
	return l
}

func (l *lab) open(config Config) {
	var err error
	if l.Host, err = Open(config); err != nil {
		l.Fatal(err)
	}
}

func (l *lab) create(name string, roles ...string) {
	if _, _, err := l.Manage(l.Context(), "create", Request{Room: name, Text: "task", Setup: &Setup{Roles: roles}}); err != nil {
		l.Fatal(err)
	}
}

// result has the fields of every action's reply.
type result struct {
	Mail
	ID        int      `json:"id"`
	AskID     int      `json:"ask_id"`
	Reply     string   `json:"reply"`
	Turn      int      `json:"turn"`
	Holder    string   `json:"holder"`
	OfferedTo string   `json:"offered_to"`
	Waiting   []string `json:"waiting"`
	code      api.Code
}

func (l *lab) act(room, role, action string, request Request) (got result) {
	value, err := l.Act(l.Context(), room, role, action, request)
	if err != nil {
		return result{code: wire.AsError(err, "").Code}
	}
	if err := wire.Unmarshal(wire.Marshal(value), &got); err != nil {
		l.Fatal(err)
	}
	return got
}

// model is what one room should hold, kept apart from the room's own bookkeeping.
type model struct {
	*lab
	name string
	// owed is each role's mail that it has not acknowledged.
	owed    map[string][]string
	asks    []*asking
	holder  string
	turn    int
	renewed time.Time
}

type asking struct {
	id                    int
	from, to, text, reply string
	delivered             bool
}

var roles = []string{"A", "B", "C", "D"}

func (m *model) want(holds bool, what string, got result) {
	m.Helper()
	if !holds {
		m.Fatalf("%s in %s: %+v", what, m.name, got)
	}
}

func (m *model) waits(from, to string) bool {
	return from == to || slices.ContainsFunc(m.asks, func(a *asking) bool { return a.from == from && a.reply == "" && m.waits(a.to, to) })
}

func (m *model) step(random *rand.Rand, n int) {
	me, other, words := roles[random.IntN(4)], roles[random.IntN(4)], fmt.Sprint(m.name, " says ", n)
	act := func(action string, request Request) result { return m.act(m.name, me, action, request) }
	if act("who", Request{}); me == m.holder {
		m.renewed = time.Now()
	}
	switch random.IntN(9) {
	case 0:
		act("post", Request{Text: words})
		for _, role := range roles {
			if role != me {
				m.owed[role] = append(m.owed[role], words)
			}
		}
	case 1:
		act("post", Request{Text: words, Role: other})
		m.owed[other] = append(m.owed[other], words)
	case 2:
		m.ask(me, other, fmt.Sprint(m.name, " asks ", random.IntN(2)))
	case 3:
		if len(m.asks) > 0 {
			m.reply(m.asks[len(m.asks)-1-random.IntN(min(3, len(m.asks)))], words)
		}
	case 4, 5:
		m.read(me, random.IntN(3) > 0)
	case 6:
		m.granted(me, act("stick-take", Request{}), m.holder == "" || m.holder == me)
	case 7:
		turn := m.turn - random.IntN(2)
		got := m.act(m.name, cmp.Or(m.holder, me), "stick-release", Request{Turn: turn, Status: "s", NextAction: "n"})
		m.want((got.code == "") == (m.holder != "" && turn == m.turn), "releasing", got)
		if m.renewed = time.Now(); got.code == "" {
			m.holder = ""
		}
	case 8:
		m.granted(me, act("stick-takeover", Request{Text: m.name + " stick"}), m.holder == me || time.Since(m.renewed) > usualLease-time.Minute)
	}
	got := m.act(m.name, me, "stick", Request{})
	m.want(got.Holder == m.holder && got.Turn == m.turn, "the holder", got)
}

func (m *model) granted(me string, got result, allowed bool) {
	if got.Status == "granted" {
		if m.holder != me {
			m.turn++
		}
		m.want(allowed && got.Turn == m.turn, "a second holder", got)
		m.holder, m.renewed = me, time.Now()
	}
}

func (m *model) ask(me, other, text string) {
	got := m.act(m.name, me, "ask", Request{Role: other, Text: text})
	if i := slices.IndexFunc(m.asks, func(a *asking) bool { return a.from == me && a.to == other && a.text == text && !a.delivered }); i >= 0 {
		earlier := m.asks[i]
		if m.want(got.AskID == earlier.id && got.Reply == earlier.reply, "rejoining", got); got.Reply != "" {
			m.act(m.name, me, "ack", Request{ID: got.AskID})
			earlier.delivered, m.owed[me] = true, slices.DeleteFunc(m.owed[me], func(body string) bool { return body == got.Reply })
		}
	} else if m.waits(other, me) {
		m.want(got.code == api.Deadlock, "a cycle", got)
	} else {
		m.want(got.Status == TimedOut && !slices.ContainsFunc(m.asks, func(a *asking) bool { return a.id == got.AskID }), "a new question", got)
		m.asks, m.owed[other] = append(m.asks, &asking{id: got.AskID, from: me, to: other, text: text}), append(m.owed[other], text)
	}
}

func (m *model) reply(asked *asking, words string) {
	got := m.act(m.name, asked.to, "reply", Request{ID: asked.id, Text: words})
	if asked.to == m.holder {
		m.renewed = time.Now()
	}
	if m.want((got.code == api.AlreadyAnswered) == (asked.reply != ""), "one reply", got); got.code == "" {
		asked.reply, m.owed[asked.from] = words, append(m.owed[asked.from], words)
	}
}

func (m *model) read(me string, acknowledge bool) {
	got := m.act(m.name, me, "wait", Request{})
	var bodies []string
	for _, message := range got.Messages {
		if !strings.HasPrefix(message.Type, "STICK") {
			bodies = append(bodies, message.Body)
		}
	}
	if m.want(slices.Equal(bodies, m.owed[me]), fmt.Sprint(me, " is owed ", m.owed[me]), got); acknowledge {
		m.act(m.name, me, "ack", Request{Cursor: got.Cursor})
		for _, a := range m.asks {
			a.delivered = a.delivered || a.from == me && a.reply != ""
		}
		m.owed[me] = nil
	}
}

func TestRandomHistories(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				random, l := rand.New(rand.NewPCG(seed, 1)), newLab(t)
				var rooms []*model
				for _, name := range []string{"one", "one-too"} {
					l.create(name, roles...)
					rooms = append(rooms, &model{lab: l, name: name, owed: map[string][]string{}})
				}
				for n := range 300 {
					switch random.IntN(25) {
					case 0:
						l.Close()
						l.open(l.Config)
					case 1:
						time.Sleep(time.Duration(random.IntN(70)) * time.Minute)
					}
					synctest.Wait()
					rooms[random.IntN(2)].step(random, n)
				}
				for _, m := range rooms {
					for _, role := range roles {
						m.read(role, true)
					}
					m.want(m.turn > 1 && len(m.asks) > 1, "a history with too little in it", result{})
				}
			})
		})
	}
}
