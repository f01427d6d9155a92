package engine_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"relay/caller/api"
	"relay/internal/engine"
)

// TestModel takes random steps, and checks after each that nothing ran twice,
// nothing acknowledged is lost, no slot leaked and nobody paid for another
// caller. To repeat one seed, use -run TestModel/seed_7.
func TestModel(t *testing.T) {
	for seed := range uint64(24) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			onDisk(t, func(f *fixture) {
				m := &model{fixture: f, random: rand.New(rand.NewPCG(seed, 0)), runs: map[string]*modelRun{}, conversations: map[string]*modelConversation{}}
				m.keys = []key{m.invite(), m.invite(), m.invite()}
				defer func() {
					if f.t.Failed() {
						f.t.Log("the steps were:\n" + strings.Join(m.steps, "\n"))
					}
				}()
				for range 150 {
					m.step()
					m.check()
					m.pass(time.Second)
					m.check()
				}
				m.checkNothingLeaked()
			}, slots(2), keeping(8), func(c *engine.Config) { c.MaxQueue, c.MaxConversations, c.Approve = 2, 3, seed%3 == 0 })
		})
	}
}

// model is what callers have been told.
type model struct {
	*fixture
	random        *rand.Rand
	keys          []key
	invited       int
	requests      []*modelRequest
	order         []*modelRun
	runs          map[string]*modelRun
	conversations map[string]*modelConversation
	steps         []string
}

// modelRequest has an input and an idempotency key of its own.
type modelRequest struct {
	key     key
	input   string
	details []detail
	sent    time.Time
}

type modelRun struct {
	*modelRequest
	id, conversation string
	// seen is the last state that its caller saw.
	seen api.Run
	// mayRun says that it has whatever approval it needs.
	mayRun bool
	// spare says that it was delivered or cancelled, and mayGo that its caller has since needed room.
	spare, mayGo       bool
	missing, forgotten bool
}

type modelConversation struct {
	key      key
	turns    []string
	lastUsed time.Time
	// mayGo says that its caller has since started another.
	mayGo, forgotten bool
}

func (m *model) invite() key {
	m.invited++
	k := newKey(fmt.Sprint("key", m.invited))
	k.Principal.MaxConcurrency = 4
	return k
}

func (m *model) note(what ...any) {
	m.steps = append(m.steps, strings.TrimSpace(fmt.Sprintln(what...)))
}

// pick returns a run that is still there and fits, or nil.
func (m *model) pick(fits func(api.Run) bool) *modelRun {
	fitting := slices.DeleteFunc(slices.Clone(m.order), func(r *modelRun) bool { return r.missing || r.key.Revoked() != nil || !fits(r.seen) })
	if len(fitting) == 0 {
		return nil
	}
	return fitting[m.random.IntN(len(fitting))]
}

func having(status string) func(api.Run) bool {
	return func(seen api.Run) bool { return seen.Status == status }
}
func finished(seen api.Run) bool   { return seen.Finished() }
func unfinished(seen api.Run) bool { return !seen.Finished() }

func (m *model) inConversation(seen api.Run) bool { return m.runs[seen.RunID].conversation != "" }

func (m *model) step() {
	onOne := func(name string, fits func(api.Run) bool, act func(*modelRun)) {
		if r := m.pick(fits); r != nil {
			m.note(name, r.input)
			act(r)
		}
	}
	switch n := m.random.IntN(100); {
	case n < 32:
		m.submit(m.newRequest())
	case n < 40 && len(m.requests) > 0:
		request := m.requests[max(0, len(m.requests)-1-m.random.IntN(10))]
		m.submit(request, firstSent(request.sent))
	case n < 56:
		onOne("succeed", having(api.StatusRunning), m.succeed)
	case n < 59:
		onOne("fail", having(api.StatusRunning), func(r *modelRun) { m.end(r.input, fail) })
	case n < 64:
		onOne("cancel", unfinished, func(r *modelRun) {
			run := m.get(r.key, r.id)
			m.cancel(run)
			is(m.fixture, run, api.Cancelled)
		})
	case n < 76:
		onOne("approve", having(api.StatusPendingApproval), func(r *modelRun) {
			r.mayRun = true
			m.ok(m.decide(r.id, nil))
		})
	case n < 78:
		onOne("deny", having(api.StatusPendingApproval), func(r *modelRun) { m.ok(m.decide(r.id, api.Denied.Errorf("no"))) })
	case n < 80:
		onOne("forget", finished, func(r *modelRun) {
			m.ok(m.As(r.key.Caller).Forget(r.id))
			r.forgotten = true
		})
	case n < 82:
		onOne("forget the conversation of", m.inConversation, m.forgetConversation)
	case n < 88:
		onOne("collect", finished, func(r *modelRun) {
			m.collect(m.get(r.key, r.id))
			r.spare = true
		})
	case n < 90:
		i := m.random.IntN(len(m.keys))
		m.note("revoke", m.keys[i].Label)
		m.revoke(m.keys[i])
		m.keys[i] = m.invite()
	case n < 95:
		d := time.Duration(m.random.IntN(50)) * time.Minute
		m.note("pass", d)
		m.pass(d)
	case n < 98:
		m.note("crash")
		m.crash()
	default:
		m.note("restart")
		m.restart()
	}
}

func (m *model) newRequest() *modelRequest {
	request := &modelRequest{key: m.keys[m.random.IntN(len(m.keys))], input: fmt.Sprint("r", len(m.requests)), sent: time.Now()}
	request.details = []detail{keyed(request.input)}
	switch m.random.IntN(3) {
	case 0:
		request.details = append(request.details, opening)
	case 1:
		if earlier := m.pick(m.inConversation); earlier != nil {
			request.key, request.details = earlier.key, append(request.details, continuing(earlier.conversation))
		}
	}
	m.requests = append(m.requests, request)
	return request
}

func (m *model) submit(request *modelRequest, more ...detail) {
	run, err := m.try(request.key, request.input, slices.Concat(request.details, more)...)
	m.note("submit", request.input, "as", request.key.Label, "resent:", len(more) > 0, "error:", err)
	holds := false
	for _, r := range m.order {
		if r.key.ID == request.key.ID {
			r.mayGo, holds = r.spare, holds || !r.missing
		}
	}
	switch {
	case errors.Is(err, api.ConversationNotFound):
		var asked engine.Request
		for _, add := range request.details {
			add(&asked)
		}
		if c := m.conversations[asked.ConversationID]; c != nil && !c.mayGo && !c.forgotten && time.Since(c.lastUsed) < m.config.ConversationTTL {
			m.t.Fatalf("the conversation of %v is lost", c.turns)
		}
	case errors.Is(err, api.Busy) && !holds:
		m.t.Fatalf("%s holds nothing, but was refused: %v", request.key.Label, err)
	case errors.Is(err, api.Busy), errors.Is(err, api.OutcomeUnknown) && len(more) > 0, errors.Is(err, api.Unauthorized) && request.key.Revoked() != nil:
	case err != nil:
		m.t.Fatalf("%s was refused: %v", request.input, err)
	case m.runs[run.ID()] == nil:
		r := &modelRun{modelRequest: request, id: run.ID(), conversation: run.ConversationID(), mayRun: !m.config.Approve}
		m.runs[r.id], m.order = r, append(m.order, r)
	}
}

func (m *model) succeed(r *modelRun) {
	if r.conversation != "" {
		c := m.conversations[r.conversation]
		if c == nil {
			for _, other := range m.conversations {
				other.mayGo = other.mayGo || other.key.ID == r.key.ID
			}
			c = &modelConversation{key: r.key}
			m.conversations[r.conversation] = c
		}
		equal(m.fixture, c.forgotten, false)
		equal(m.fixture, m.history(r.input), strings.Join(c.turns, " "))
		c.turns, c.lastUsed = append(c.turns, r.input), time.Now()
	}
	m.end(r.input, echo)
	is(m.fixture, m.get(r.key, r.id), api.StatusSucceeded)
}

func (m *model) forgetConversation(of *modelRun) {
	err := m.As(of.key.Caller).ForgetConversation(of.conversation)
	if errors.Is(err, api.InvalidRequest) || errors.Is(err, api.ConversationNotFound) {
		return
	}
	m.ok(err)
	m.conversations[of.conversation].forgotten = true
	for _, r := range m.order {
		r.forgotten = r.forgotten || r.conversation == of.conversation
	}
}

func (m *model) check() {
	ran := map[string]bool{}
	for _, input := range m.started() {
		if ran[input] {
			m.t.Fatalf("%s ran twice", input)
		}
		ran[input] = true
	}
	count, inTurn, allowed := map[string]int{}, map[string]bool{}, map[string]bool{}
	couldStart := ""
	for _, r := range m.order {
		allowed[r.input] = allowed[r.input] || r.mayRun
		if !m.look(r) {
			continue
		}
		count[r.seen.Status]++
		switch r.seen.Status {
		case api.StatusRunning:
			if m.job(r.input); inTurn[r.conversation] {
				m.t.Fatalf("%s runs before an earlier turn has ended", r.input)
			}
		case api.StatusQueued:
			if !inTurn[r.conversation] {
				couldStart = r.input
			}
		}
		if !r.seen.Finished() && r.conversation != "" {
			inTurn[r.conversation] = true
		}
	}
	for _, input := range slices.Sorted(maps.Keys(ran)) {
		if !allowed[input] {
			m.t.Fatalf("%s ran without being accepted and approved", input)
		}
	}
	load := m.Load()
	equal(m.fixture, [3]int{load.Running, load.Queued, load.PendingApproval}, [3]int{count[api.StatusRunning], count[api.StatusQueued], count[api.StatusPendingApproval]})
	if load.Running > m.config.MaxConcurrency || load.Running < m.config.MaxConcurrency && couldStart != "" {
		m.t.Fatalf("%d slots are in use, and %q could start", load.Running, couldStart)
	}
}

// look compares a run with what was last seen of it, and reports whether it is still there.
func (m *model) look(r *modelRun) bool {
	expired := r.seen.Finished() && time.Since(r.seen.FinishedAt) >= m.config.RunTTL
	revoked := r.key.Revoked() != nil
	run, err := m.AsPublisher().Get(r.id)
	if err != nil {
		if !expired && !revoked && !r.mayGo && !r.forgotten && !r.missing {
			m.t.Fatalf("%s is lost: it was %s", r.input, r.seen.Status)
		}
		r.missing = true
		return false
	}
	now, err := run.View()
	m.ok(err)
	switch {
	case expired:
		m.t.Fatalf("%s has not expired", r.input)
	case revoked || r.forgotten:
		m.t.Fatalf("%s is still there, though it was forgotten or its key revoked", r.input)
	case r.seen.Finished() && outcome(now) != outcome(r.seen):
		m.t.Fatalf("%s changed from %s to %s", r.input, outcome(r.seen), outcome(now))
	case now.Status == api.StatusSucceeded && now.Result != r.input:
		m.t.Fatalf("%s has the result %q", r.input, now.Result)
	case now.Error != nil && now.Error.Retryable && r.seen.Status == api.StatusRunning:
		m.t.Fatalf("%s ran, but its %s is retryable", r.input, now.Error.Code)
	}
	// A crash may bring back a run that was only dropped to make room.
	r.seen, r.missing, r.spare = now, false, r.spare || now.Status == api.StatusCancelled
	return true
}

func outcome(view api.Run) string {
	if view.Error != nil {
		return fmt.Sprint(view.Error.Code, " retryable:", view.Error.Retryable, " at ", view.FinishedAt)
	}
	return fmt.Sprint(view.Status, " at ", view.FinishedAt)
}

// checkNothingLeaked lets everything expire. Each caller must then have all
// that a new one would.
func (m *model) checkNothingLeaked() {
	m.note("the end")
	m.pass(2 * m.config.ConversationTTL)
	equal(m.fixture, m.Load(), engine.Load{})
	for _, k := range m.keys {
		for batch := range 2 {
			var runs []*engine.Run
			for i := range m.config.MaxConcurrency + m.config.MaxQueue {
				runs = append(runs, m.start(k, fmt.Sprint(k.Label, batch, i)))
				if m.config.Approve {
					m.ok(m.decide(runs[i].ID(), nil))
				}
			}
			equal(m.fixture, m.Load().Running, m.config.MaxConcurrency)
			for i := range runs {
				m.end(fmt.Sprint(k.Label, batch, i), echo)
			}
		}
		m.refused(api.Busy, k, "one more than may be kept")
		m.pass(m.config.RunTTL + time.Minute)
	}
}
