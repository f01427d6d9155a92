// Package wire holds what both ends of the protocol share, beyond the public types of caller/api.
package wire

import (
	"crypto/rand"

	"relay/caller/api"
)

// Routes and headers.
const (
	CardPath   = "/.well-known/agent-card.json"
	InvokePath = "/v1/invoke"
	WhoAmIPath = "/v1/whoami"
	RunsPath   = "/v1/runs"
	// RoomPath, and RoomsPath for the owner, come before the name of an action.
	RoomPath  = "/v1/room/"
	RoomsPath = "/rooms/"
	// CapabilityPrefix, and a name, come before each route of one capability.
	CapabilityPrefix = "/c/"

	CallerIDHeader       = "X-Relay-Caller-Id"
	IdempotencyKeyHeader = "Idempotency-Key"
	// ConversationHeader repeats an ID of the body, for a proxy to route by.
	ConversationHeader = "X-Relay-Conversation-Id"
	ResendAgeHeader    = "X-Relay-Resend-Age"
	// FeaturesHeader lists features of the card that the caller knows too.
	FeaturesHeader = "X-Relay-Features"
)

// Transport is how a card says that it speaks this protocol.
const Transport = "openagentrelay-direct-v1"

// The longest values of headers, in characters.
const (
	MaxCallerID       = 256
	MaxIdempotencyKey = 256
)

// TruncatedWarning goes with a reply that has AnswerTruncated.
const TruncatedWarning = "the model cut its answer short; ask it to go on, or ask for less at a time"

// RunList is the reply of GET /v1/runs.
type RunList struct {
	Runs []api.Run `json:"runs"`
}

// NewID returns an ID that cannot be guessed, marked with a node if there is one.
func NewID(prefix, node string) string {
	if node != "" {
		prefix += node + "."
	}
	return prefix + rand.Text()
}
