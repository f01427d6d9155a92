package engine

import (
	"strings"

	"relay/caller/api"
	"relay/internal/wire"
)

const (
	maxNameBytes = 256
	// minAnonymousName keeps callers whom nothing else tells apart from meeting in "default" or "1".
	minAnonymousName = 21
	namePrefix       = "named:"
)

// conversationName is what a caller calls a conversation. Each caller has names of its own.
type conversationName struct{ callerID, name string }

func (c *savedConversation) key() conversationName { return conversationName{c.CallerID, c.Name} }

// Address puts a request in the conversation with this ID or else, if it is a
// name of the caller's choosing, in the one of that name, which it starts if need be.
func (s Session) Address(request *Request, id string) error {
	switch {
	case id == "":
		request.NewConversation = true
		return nil
	case wire.IsConversationID(id) && !s.neverBegan(id):
		request.ConversationID = id
		return nil
	case wire.IsConversationID(id):
	case s.engine.config().Node != "":
		return api.InvalidRequest.Errorf("this relay is one of a pool, which cannot route by a contextId of your own").WithHint("send none, and follow up with the one that you get")
	case len(id) > maxNameBytes:
		return api.InvalidRequest.Errorf("the contextId is longer than %d bytes", maxNameBytes).WithHint("use a UUID")
	case s.caller.ID == "" && len(id) < minAnonymousName:
		return api.InvalidRequest.Errorf("under the shared key, another caller could use the same short contextId and read your conversation").
			WithHint("use a UUID, or send no contextId, or a secret of your own in X-Relay-Caller-Id")
	}
	// No caller can set both.
	request.NewConversation, request.ConversationID = true, namePrefix+id
	return nil
}

// neverBegan reports whether id was given out with a first turn that failed.
// Clients go on with it, so it then serves as a name.
func (s Session) neverBegan(id string) bool {
	e := s.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.conversations.all[id] != nil {
		return false
	}
	return e.conversations.named[conversationName{s.caller.ID, id}] != nil || len(e.list(func(r *record) bool {
		return r.Conversation == id && r.Continues == "" && r.Failure != nil && r.CallerID == s.caller.ID
	})) > 0
}

// conversationName is "" unless Address gave the request one.
func (r Request) conversationName() string {
	if name, named := strings.CutPrefix(r.ConversationID, namePrefix); named && r.NewConversation {
		return name
	}
	return ""
}

// namedID returns the ID of the conversation that a request names, or "" if there is none yet.
func (e *Engine) namedID(request Request) string {
	c := e.conversations.named[conversationName{request.caller.ID, request.conversationName()}]
	if c == nil || c.forgotten || e.expireConversation(c) {
		return ""
	}
	return c.ID
}

// ConversationName is the caller's name for the run's conversation, while that is kept, and else its ID.
func (r *Run) ConversationName() string {
	e, id := r.session.engine, r.ConversationID()
	e.mu.Lock()
	defer e.mu.Unlock()
	if c := e.conversations.all[id]; c != nil && c.Name != "" {
		return c.Name
	}
	return id
}
