package engine

import "relay/caller/api"

// Forget removes one of the caller's finished runs.
func (s Session) Forget(id string) error {
	return s.forget(func(e *Engine) error {
		r := e.find(id)
		if r == nil || !s.mayAccess(r.record.CallerID) {
			return errNoRun()
		} else if !r.record.State.finished() {
			return api.InvalidRequest.Errorf("the run has not finished").WithHint("stop it first, with relay cancel %s", id)
		}
		e.dropRun(r)
		return nil
	})
}

// ForgetConversation removes one of the caller's conversations, with its runs.
func (s Session) ForgetConversation(id string) error {
	return s.forget(func(e *Engine) error {
		c := e.conversations.all[id]
		switch {
		case c == nil || e.expireConversation(c):
			return errNoConversation()
		case !s.mayAccess(c.CallerID):
			return api.ConversationForbidden.Errorf("the conversation belongs to another caller")
		case len(c.line) > 0:
			return api.InvalidRequest.Errorf("a turn of the conversation is under way").WithHint("wait for it, or stop it with relay cancel; relay runs lists it")
		}
		e.dropConversation(c)
		for _, r := range e.list(func(r *record) bool { return r.Conversation == id && s.mayAccess(r.CallerID) }) {
			e.dropRun(r)
		}
		return nil
	})
}

// forget returns once what drop has dropped is gone from the state folder too.
func (s Session) forget(drop func(*Engine) error) error {
	e := s.engine
	if err := s.caller.Revoked(); err != nil {
		return err
	}
	e.mu.Lock()
	err := drop(e)
	e.mu.Unlock()
	if err != nil {
		return err
	}
	return e.journal.sync()
}

// ForgetCaller frees all that a caller holds, once their key has been revoked.
// What is still running goes as soon as it has stopped.
func (e *Engine) ForgetCaller(callerID string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, r := range e.runs {
		if r.record.CallerID != callerID {
			continue
		} else if r.forgotten = true; r.record.State.finished() {
			e.dropRun(r)
		} else {
			r.cancel(revokedReason)
		}
	}
	for _, c := range e.conversations.all {
		if c.CallerID != callerID {
			continue
		} else if c.forgotten = true; len(c.line) == 0 {
			e.dropConversation(c)
		}
	}
	delete(e.keys.knownSince, callerID)
	e.journal.dropKnownSince(callerID)
}
