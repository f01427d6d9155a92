// Package wire holds the JSON shapes and error codes that both ends share.
package wire

import "slices"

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
)

// Transport is how a card says that it speaks this protocol.
const Transport = "openagentrelay-direct-v1"

// The longest values of headers, in characters.
const (
	MaxCallerID       = 256
	MaxIdempotencyKey = 256
)

// Card is what a relay says about itself to anyone who asks.
type Card struct {
	Name           string `json:"name"`
	Description    string `json:"description"`
	Transport      string `json:"transport"`
	Authentication string `json:"authentication"`
	Sessions       string `json:"sessions"`
	Limits         Limits `json:"limits"`
	// Features lists what the relay can do beyond open-agent-relay 0.1.
	Features []string `json:"features"`
	// Agent is set if the capability is a coding agent.
	Agent *Agent `json:"agent,omitzero"`
	// ReadOnly says that a run changes nothing of the publisher's.
	ReadOnly bool `json:"read_only,omitzero"`
	// Choices is set at the root of a relay with several capabilities.
	Choices []Choice `json:"choices,omitempty"`
}

// Agent says what a coding agent's own CLI can do.
type Agent struct {
	Name   string `json:"name"`
	Resume bool   `json:"resume"`
	Fork   bool   `json:"fork"`
	Usage  bool   `json:"usage"`
}

// Choice is one of a relay's capabilities.
type Choice struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

// Usage is what one run spent at its model.
type Usage struct {
	// InputTokens includes those read from a cache.
	InputTokens  int64 `json:"input_tokens"`
	OutputTokens int64 `json:"output_tokens"`
	// CostUSD is the agent's own estimate, or 0 if it gives none.
	CostUSD float64 `json:"cost_usd,omitzero"`
}

// Add adds other to the usage.
func (u *Usage) Add(other Usage) {
	u.InputTokens += other.InputTokens
	u.OutputTokens += other.OutputTokens
	u.CostUSD += other.CostUSD
}

// Features of a card.
const (
	FeatureBytes       = "bytes"
	FeatureRuns        = "runs"
	FeatureStream      = "stream"
	FeatureIdempotency = "idempotency"
	FeatureIdentity    = "identity"
	FeatureApproval    = "approval"
	FeatureFork        = "fork"
	FeatureQueue       = "queue"
	FeatureFiles       = "files"
	FeatureRooms       = "rooms"
	FeatureDurable     = "durable"
)

// Has reports whether the card lists a feature.
func (c Card) Has(feature string) bool { return slices.Contains(c.Features, feature) }

// Offers lists the card's choices, or else its own capability.
func (c Card) Offers() []Choice {
	if len(c.Choices) > 0 {
		return c.Choices
	}
	return []Choice{{Name: c.Name, Description: c.Description}}
}

// Limits are the bounds of one run.
type Limits struct {
	ExecutionTimeoutSeconds float64 `json:"execution_timeout_seconds"`
	MaxRequestBytes         int64   `json:"max_request_bytes"`
	MaxOutputBytes          int64   `json:"max_output_bytes"`
	MaxQueue                int     `json:"max_queue,omitzero"`
	QueueTimeoutSeconds     float64 `json:"queue_timeout_seconds,omitzero"`
	MaxFileBytes            int64   `json:"max_file_bytes,omitzero"`
	MaxFiles                int     `json:"max_files,omitzero"`
}

// TruncatedWarning goes with a reply that has AnswerTruncated.
const TruncatedWarning = "the model cut its answer short; ask it to go on, or ask for less at a time"

// Reply is the answer of a run that succeeded.
type Reply struct {
	Capability string `json:"capability"`
	// Result is the command's stdout without its trailing line ends.
	Result string `json:"result"`
	// ResultBase64 is the exact stdout, set only if that is not UTF-8.
	ResultBase64   []byte `json:"result_base64,omitzero"`
	RunID          string `json:"run_id,omitzero"`
	ConversationID string `json:"conversation_id,omitzero"`
	// HistoryTruncated says that the command did not see all earlier turns.
	HistoryTruncated bool `json:"history_truncated,omitzero"`
	// AnswerTruncated says that the model cut its answer short.
	AnswerTruncated bool `json:"answer_truncated,omitzero"`
	// ThreadRestarted says that the agent went on from relay's transcript, in a new thread.
	ThreadRestarted bool   `json:"thread_restarted,omitzero"`
	Usage           *Usage `json:"usage,omitzero"`
	// Files lists what the command left in its output folder.
	Files []File `json:"files,omitempty"`
	// Stderr is the end of the command's stderr, if the publisher shares it.
	Stderr string `json:"stderr,omitzero"`
}
