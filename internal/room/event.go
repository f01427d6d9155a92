// Package room lets live agents work on one task. A room is an append-only log
// of events, and all its state is derived from them. It knows nothing of HTTP.
package room

import (
	"time"

	"relay/caller/api"
)

// Names that no role may have.
const (
	Operator = "OPERATOR"
	Everyone = "ALL"
	// itself is the sender of what nobody said.
	itself = "ROOM"
)

// Types of event that are also mail.
const (
	typePost     = "POST"
	typeHold     = "HOLD"
	typeOperator = "OPERATOR"
	typeAsk      = "ASK"
	typeReply    = "REPLY"
	typeContract = "CONTRACT"
	typeTask     = "TASK"
	typeDone     = "DONE"
	typeOffer    = "STICK_OFFERED"
	typeTakeover = "STICK_TAKEN_OVER"
)

// Types of event that are only in the log.
const (
	typeCreate  = "CREATED"
	typeJoin    = "JOINED"
	typeInvite  = "INVITED"
	typeKick    = "KICKED"
	typeClose   = "CLOSED"
	typeNote    = "NOTE"
	typeResolve = "NOTE_RESOLVED"
	typeWant    = "STICK_WANTED"
	typeGrant   = "STICK_TAKEN"
	typeRelease = "STICK_RELEASED"
	typeLapse   = "STICK_LAPSED"
	// These two are bookkeeping, which nobody is shown.
	typeRenew = "STICK_RENEWED"
	typeRead  = "READ"
)

// Message is an event as members and the owner see it.
type Message struct {
	ID   int       `json:"id"`
	Type string    `json:"type"`
	From string    `json:"from"`
	To   string    `json:"to"`
	Body string    `json:"body"`
	Time time.Time `json:"time"`

	Urgent bool     `json:"urgent,omitzero"`
	Refs   []string `json:"refs,omitempty"`
	// ReplyTo is the question that is answered, or the note that is resolved.
	ReplyTo int `json:"reply_to,omitzero"`
	// Error is set on the reply of a capability that failed.
	Error   *api.Error `json:"error,omitzero"`
	Version int        `json:"version,omitzero"`
	Turn    int        `json:"turn,omitzero"`
	Handoff *Handoff   `json:"handoff,omitzero"`
	Scope   []string   `json:"scope,omitempty"`
}

// Handoff is what a holder of the stick leaves for the next.
type Handoff struct {
	From       string   `json:"from"`
	Turn       int      `json:"turn"`
	Status     string   `json:"status"`
	NextAction string   `json:"next_action"`
	Refs       []string `json:"refs,omitempty"`
	Questions  []string `json:"questions,omitempty"`
	DoNot      []string `json:"do_not,omitempty"`
}

// Setup is what a room is created with.
type Setup struct {
	Roles []string `json:"roles"`
	// Assigned gives the capability of each role that one holds.
	Assigned     map[string]string `json:"assigned,omitempty"`
	LeaseSeconds float64           `json:"lease_seconds,omitzero"`
	OfferSeconds float64           `json:"offer_seconds,omitzero"`
}

// event's JSON is part of the state folder's format.
type event struct {
	Message
	Setup *Setup `json:"setup,omitzero"`
	// Content is the whole contract, of which Body is the diff.
	Content string `json:"content,omitzero"`
	// Reopens says that the contract changed, so the others are no longer done.
	// Older logs lack it, and replay as they were.
	Reopens bool `json:"reopens,omitzero"`
	// Conversation is the one in which a capability replied.
	Conversation string `json:"conversation,omitzero"`
	Reads        []read `json:"reads,omitempty"`
}

// read says that a role has its mail up to Cursor, or the reply to AskID.
type read struct {
	Role   string `json:"role"`
	Cursor int    `json:"cursor,omitzero"`
	AskID  int    `json:"ask_id,omitzero"`
}

func says(kind, from, to, body string) event {
	return event{Message: Message{Type: kind, From: from, To: to, Body: body}}
}
