package engine

import (
	"cmp"
	"errors"

	"relay/caller/api"
	"relay/conversation"
)

// turn is a run's place in a conversation. On nil, its run is in none.
type turn struct {
	claim *conversation.Claim
	// source is the claim whose history the turn starts from: claim itself, or
	// that of the conversation it forks.
	source  *conversation.Claim
	history conversation.History
}

func (e *Engine) claimTurn(request Request) (*turn, error) {
	owner, earlier := request.Caller.ID, cmp.Or(request.ConversationID, request.ForkID)
	switch {
	case !request.NewConversation && earlier == "":
		return nil, nil
	case earlier == "":
		claim := e.conversations.Start(owner)
		return &turn{claim: claim, source: claim}, nil
	}
	source, err := e.conversations.Continue(earlier, owner)
	switch {
	case errors.Is(err, conversation.ErrForbidden):
		return nil, api.ConversationForbidden.Errorf("%v", err)
	case err != nil:
		return nil, api.ConversationNotFound.Errorf("there is no such conversation: it expired, made room for newer ones, or the relay restarted")
	case request.ForkID != "":
		return &turn{claim: e.conversations.Start(owner), source: source}, nil
	}
	return &turn{claim: source, source: source}, nil
}

func (t *turn) isDue() bool {
	if t == nil {
		return true
	}
	select {
	case <-t.source.Ready():
		return true
	default:
		return false
	}
}

func (t *turn) forks() bool { return t != nil && t.source != t.claim }

func (t *turn) release() {
	if t != nil {
		t.source.Release()
		t.claim.Release()
	}
}

// releaseSource lets a forked conversation go on while its branch runs.
func (e *Engine) releaseSource(t *turn) {
	e.mu.Lock()
	defer e.mu.Unlock()
	t.source.Release()
	e.queue.dispatch()
}

// abandon gives up the thread that a failed turn was added to, and returns
// what to save of its conversation, if anything.
func (t *turn) abandon(started bool) *conversation.Snapshot {
	if t == nil || t.forks() || !t.isDue() {
		return nil
	}
	if started {
		t.claim.SetHistory(t.claim.History().WithoutThread())
	}
	return t.claim.Snapshot()
}
