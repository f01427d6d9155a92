package api

import (
	"encoding/json"
	"slices"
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
	// Params is the JSON Schema of the capability's parameters, in their declared order, or nil if it has none.
	Params *json.RawMessage `json:"params,omitzero"`
	// Agent is set if the capability is a coding agent.
	Agent *Agent `json:"agent,omitzero"`
	// ReadOnly says that a run changes nothing of the publisher's.
	ReadOnly bool `json:"read_only,omitzero"`
	// Relay is the name that the publisher gave the whole relay, if it is not Name.
	Relay string `json:"relay,omitzero"`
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
	// Params is as in [Card].
	Params *json.RawMessage `json:"params,omitzero"`
}

// Features of a card.
const (
	FeatureBytes         = "bytes"
	FeatureRuns          = "runs"
	FeatureStream        = "stream"
	FeatureIdempotency   = "idempotency"
	FeatureIdentity      = "identity"
	FeatureApproval      = "approval"
	FeatureFork          = "fork"
	FeatureQueue         = "queue"
	FeatureFiles         = "files"
	FeatureRooms         = "rooms"
	FeatureDurable       = "durable"
	FeatureWorktree      = "worktree"
	FeatureForget        = "forget"
	FeatureConversations = "conversations"
	FeatureTunnel        = "tunnel"
	FeatureParams        = "params"
	FeatureSchema        = "output_schema"
)

// Has reports whether the card lists a feature.
func (c Card) Has(feature string) bool { return slices.Contains(c.Features, feature) }

// Offers lists the card's choices, or else its own capability.
func (c Card) Offers() []Choice {
	if len(c.Choices) > 0 {
		return c.Choices
	}
	return []Choice{{Name: c.Name, Description: c.Description, Params: c.Params}}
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
