package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"relay/caller/api"
	"relay/conversation"
	"relay/internal/wire"
)

// savedTurn is one request and its answer. Its JSON is part of the state folder's format.
type savedTurn struct {
	RunID  string         `json:"run_id,omitzero"`
	At     time.Time      `json:"at,omitzero"`
	Params jsontext.Value `json:"params,omitzero"`
	// The texts need not be UTF-8, so they are saved after the JSON.
	User, Assistant string `json:"-"`
}

// turn is a run's place in a conversation.
type turn struct {
	// source has the history that the turn starts from: target itself, or the conversation that it forks.
	source, target *openConversation
	// seed, if set, comes before this turn in a new conversation.
	seed *seed

	// Only the run's own goroutine uses the rest.
	params  jsontext.Value
	earlier []savedTurn
	history conversation.History
}

// turnOutcome is a conversation as a turn leaves it.
type turnOutcome struct {
	savedConversation
	turns []savedTurn
	// The last few turns are new to the state folder, and those from droppedFrom up to First leave it.
	added, droppedFrom int
}

// turnFor returns nil for a run outside a conversation.
func (e *Engine) turnFor(r *run) (*turn, error) {
	request, t := r.request, &turn{seed: r.request.followed.seed, params: r.request.Params}
	name := request.conversationName()
	if name != "" {
		r.record.Continues = e.namedID(request)
	}
	if err := request.followed.err; err != nil {
		return nil, err
	} else if earlier := cmp.Or(r.record.Continues, request.ForkID); earlier != "" {
		if c := e.conversations.all[earlier]; c != nil && c.Next == 0 && request.caller.MayAccess(c.CallerID) {
			return nil, errUnanswered(c.line[0]).WithCause(errNoConversation())
		} else if t.source = e.findConversation(earlier); t.source == nil {
			return nil, errNoConversation()
		} else if !request.caller.MayAccess(t.source.CallerID) {
			return nil, api.ConversationForbidden.Errorf("the conversation belongs to another caller")
		}
	} else if !request.NewConversation && t.seed == nil {
		return nil, nil
	}
	if t.target = t.source; r.record.Continues == "" {
		id := wire.NewID("conv_", e.config().Node)
		t.target = &openConversation{savedConversation: savedConversation{
			ID: id, Name: name, Family: id, CallerID: r.record.CallerID, Share: r.record.Share, Title: r.record.Preview, Created: r.record.Created, LastUsed: r.record.Created,
		}}
		t.source = cmp.Or(t.source, t.target)
		t.target.Family = t.source.Family
	}
	if t.seed != nil {
		first := &t.seed.run.record
		r.record.Follows, t.target.Title, t.target.Created = first.ID, first.Preview, first.Created
	}
	r.record.Conversation = t.target.ID
	return t, nil
}

func errNoConversation() error {
	return api.ConversationNotFound.Errorf("there is no such conversation: it expired, was forgotten, made room for newer ones, or the relay restarted")
}

func (t *turn) forks() bool { return t.source != t.target }

// isDue reports whether no earlier turn is in the run's way.
func (r *run) isDue() bool {
	return r.turn == nil || len(r.turn.source.line) == 0 || r.turn.source.line[0] == r
}

func (e *Engine) joinConversation(r *run) {
	t := r.turn
	if t == nil {
		e.noteLatest(r.record.CallerID, nil)
		return
	}
	e.noteLatest(t.target.CallerID, t.target)
	if t.target.Next == 0 {
		e.conversations.add(t.target)
	}
	e.conversations.withdraw(t.source.Share, t.source)
	if t.source.line = append(t.source.line, r); t.forks() {
		t.target.line = []*run{r}
	}
}

func (e *Engine) leaveConversation(r *run) {
	if r.turn != nil {
		e.leaveLine(r, r.turn.source)
		e.leaveLine(r, r.turn.target)
	}
}

// leaveLine lets the next turn go. It may be repeated.
func (e *Engine) leaveLine(r *run, c *openConversation) {
	i := slices.Index(c.line, r)
	if i < 0 {
		return
	}
	switch c.line = slices.Delete(c.line, i, i+1); {
	case len(c.line) > 0:
	case c.Next == 0 || c.forgotten:
		e.dropConversation(c)
	default:
		c.LastUsed = time.Now()
		e.conversations.offer(c.Share, c)
	}
}

// releaseSource lets a forked conversation go on while its branch runs.
func (e *Engine) releaseSource(r *run) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.leaveLine(r, r.turn.source)
	e.queue.dispatch()
}

// loadHistory is for a turn that is due, so nothing else changes its source.
func (e *Engine) loadHistory(t *turn) {
	source := t.source
	if t.earlier = source.turns; t.seed != nil {
		t.earlier = []savedTurn{t.seed.turn}
	} else if e.journal != nil {
		t.earlier = e.journal.loadTurns(&source.savedConversation, e.config().Log)
	}
	t.history.Truncated = source.Truncated || len(t.earlier) < source.Next-source.First
	for _, earlier := range t.earlier {
		t.history.Turns = append(t.history.Turns, conversation.Turn{User: e.config().Params.Tell(earlier.User, earlier.Params), Assistant: earlier.Assistant})
	}
	if last := len(t.earlier) - 1; last >= 0 {
		latest := t.history.Turns[last]
		t.history.Turns, latest.Thread = t.history.Turns[:last], source.Thread
		t.history = t.history.With(latest, e.config().MaxHistoryBytes) // the limit may have been lowered
	}
}

// answered returns the conversation with one more turn.
func (t *turn) answered(latest savedTurn, thread string, limit int) *turnOutcome {
	history := t.history.With(conversation.Turn{User: latest.User, Assistant: latest.Assistant}, limit)
	kept := len(history.Turns) - 1
	latest.User, latest.Assistant = history.Turns[kept].User, history.Turns[kept].Assistant
	after := &turnOutcome{savedConversation: t.target.savedConversation, added: 1, droppedFrom: t.target.First}
	latest.Params, after.Params = t.params, t.params
	after.turns = slices.Concat(t.earlier[len(t.earlier)-kept:], []savedTurn{latest})
	if len(t.earlier) != after.Next-after.First { // it is a fork, it has a seed, or some turn was damaged
		after.added = len(after.turns)
	}
	after.Next += after.added
	after.First, after.Size = after.Next-len(after.turns), 0
	for _, one := range after.turns {
		after.Size += len(one.Params) + len(one.User) + len(one.Assistant) + turnOverhead
	}
	after.Thread, after.Truncated, after.LastUsed = thread, history.Truncated, latest.At
	return after
}

// turnOverhead is what a turn takes in memory beside its text.
const turnOverhead = 100

// abandoned returns the conversation after a turn that started and failed, or nil if there is none to save.
func (t *turn) abandoned(threadTouched bool) *turnOutcome {
	if t.target.Next == 0 {
		return nil
	}
	after := &turnOutcome{savedConversation: t.target.savedConversation, turns: t.earlier, droppedFrom: t.target.First}
	if after.LastUsed = time.Now(); threadTouched {
		after.Thread = "" // it holds half a turn
	}
	return after
}
