package engine

import (
	"cmp"
	"log/slog"
	"time"

	"relay/internal/auth"
	"relay/internal/files"
	"relay/internal/params"
	"relay/internal/store"
)

// Limits are those of one capability, as server.Capability describes them.
// Only those of conversations have a default here.
type Limits struct {
	ExecutionTimeout, QueueTimeout, ApprovalTimeout time.Duration
	MaxRequestBytes, MaxOutputBytes                 int
	MaxConcurrency, MaxQueue, RateLimit             int
	RunTTL, ConversationTTL                         time.Duration
	MaxKeptRuns, MaxKeptBytes                       int
	MaxConversations, MaxHistoryBytes               int
}

// Config describes one capability.
type Config struct {
	Limits
	Name string
	// Node, if set, marks the IDs of one relay among several.
	Node        string
	Executor    Executor
	ShareStderr bool
	// Params are those that a request may set, and Args the arguments that they go into.
	Params params.Set
	Args   []string
	// Approve holds each run until the publisher decides, or for ApprovalTimeout.
	Approve bool
	// Meter, if set, keeps runs within budgets and records what they use.
	Meter *auth.Meter

	// Files holds the files of kept runs even if new runs may have none.
	Files      *files.Area
	TakesFiles bool
	// Store is nil for a relay that remembers nothing. Space is this
	// capability's part of it.
	Store *store.DB
	Space string

	// Homes, if set, holds a folder for each conversation and its forks.
	Homes string
	// IsRevoked, if set, says at start whose saved runs and conversations are to go.
	IsRevoked func(callerID string) bool

	// Pause is nil for a relay that cannot be paused.
	Pause *Pause

	// Secrets are masked in all that a command writes.
	Secrets []string
	Log     *slog.Logger
	// OnFinish hears of each run before its caller does.
	OnFinish func(Account)
}

func (c Config) withDefaults() Config {
	c.MaxConversations = cmp.Or(c.MaxConversations, 1000)
	c.MaxHistoryBytes = cmp.Or(c.MaxHistoryBytes, 256<<10)
	c.ConversationTTL = cmp.Or(c.ConversationTTL, time.Hour)
	return c
}
