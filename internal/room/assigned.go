package room

import (
	"context"
	"errors"
	"fmt"
	"time"

	"relay/caller/api"
	"relay/internal/auth"
	"relay/internal/engine"
	"relay/internal/wire"
)

// startAnswering sets each capability that has a question to work. It runs under mu.
func (r *room) startAnswering() {
	for _, m := range r.members {
		if m.capability != "" && !r.answering[m] && r.life.Err() == nil && len(r.open(m.role)) > 0 {
			r.answering[m] = true
			r.host.working.Go(func() { r.answerAll(m) })
		}
	}
}

// answerAll takes a role's questions in order, as they share one conversation.
func (r *room) answerAll(m *member) {
	for failed := false; ; {
		r.mu.Lock()
		open, conversation := r.open(m.role), m.conversation
		going := len(open) > 0 && r.life.Err() == nil && !failed
		r.answering[m] = going
		r.mu.Unlock()
		if !going {
			return
		}
		asked, err := r.load(open[0])
		if err == nil {
			err = r.answerOne(m, asked, conversation)
		}
		if failed = err != nil; failed && r.life.Err() == nil && !errors.Is(err, api.ShuttingDown) {
			r.host.Log.Warn("cannot save a capability's reply", "room", r.name, "role", m.role, "error", err)
		}
	}
}

func (r *room) answerOne(m *member, asked event, conversation string) error {
	started, err := r.submit(m, asked, conversation)
	if errors.Is(err, api.ConversationNotFound) {
		started, err = r.submit(m, asked, "")
	}
	if errors.Is(err, api.Paused) { // the question stays open, and is tried again
		select {
		case <-time.After(time.Second):
		case <-r.life.Done():
		}
		return nil
	} else if err == nil {
		err = started.Wait(r.life)
	}
	var saving error
	if err == nil {
		err = started.Deliver(context.Background(), func(view api.Run) bool {
			saving = r.saveReply(m, asked, view)
			return saving == nil
		})
	}
	if err != nil {
		return r.saveReply(m, asked, api.Run{Error: wire.AsError(err, api.ExecutionFailed)})
	}
	return saving
}

func (r *room) saveReply(m *member, asked event, outcome api.Run) error {
	reply := says(typeReply, m.role, "", "")
	switch failure := outcome.Error; {
	case failure == nil:
		reply.Body, reply.Conversation = outcome.Result, outcome.ConversationID
	case failure.Code == api.ShuttingDown && failure.Retryable:
		return failure // the question stays open for the next start
	default:
		reply.Error, reply.Body = failure, fmt.Sprintf("%s: %s", failure.Code, failure.Message)
	}
	_, _, err := r.answer(asked, reply)
	return err
}

// submit is keyed, so that after a crash it finds the run instead of repeating it.
func (r *room) submit(m *member, asked event, conversation string) (*engine.Run, error) {
	capability := r.host.Engines()[m.capability]
	if capability == nil {
		return nil, api.NotFound.Errorf("the relay no longer has the capability %s", m.capability).WithHint("tell the room's owner")
	}
	holder := &auth.Principal{Grant: wire.Grant{Name: KeyName(r.name, asked.From)}, ID: r.principalID(), Context: r.life}
	request := engine.Request{IdempotencyKey: fmt.Sprint(asked.ID, " ", conversation)}
	request.Input, request.ConversationID, request.NewConversation = []byte(asked.Body), conversation, conversation == ""
	if asked.Time.Before(r.host.opened) {
		request.FirstSent = asked.Time
	}
	return capability.As(holder.From("")).Start(request)
}

func (r *room) principalID() string { return auth.RoomPrefix + r.name + "/" + r.identity }

// forgetRuns removes what the room's questions left with the capabilities.
func (r *room) forgetRuns() {
	for _, capability := range r.host.Engines() {
		capability.ForgetCaller(auth.KeyPrefix + r.principalID())
	}
}
