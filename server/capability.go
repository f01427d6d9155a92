package server

import (
	"time"

	"relay/internal/params"
)

// Param declares a parameter in JSON Schema's words: Name, Type, Description, Enum, Default, Minimum and so on.
type Param = params.Param

// Capability is a published command and its limits. Only Command or Agent is required;
// zero values are the defaults given in brackets.
type Capability struct {
	// Name is shown to callers (the program's base name).
	Name        string
	Description string
	// Dir is where the command runs (the current directory).
	Dir string
	// Env holds NAME=VALUE to set a variable, or NAME to keep it under CleanEnv.
	Env []string
	// CleanEnv passes on only PATH, HOME, USER, the locale and Env.
	CleanEnv bool
	// ShareStderr shows callers the command's stderr.
	ShareStderr bool
	// Files gives each run an input and an output folder.
	Files bool
	// DeclareReadOnly tells callers, on the publisher's word, that a run changes nothing.
	DeclareReadOnly bool

	// Agent, in place of Command, is a coding agent: codex, claude, gemini, opencode, grok, hermes or qwen.
	// With "acp", Command starts any agent that speaks the Agent Client Protocol.
	Agent string
	// AllowWrite lets the agent change files in Dir.
	AllowWrite bool
	// Model is the agent's model (its own default).
	Model string
	// Instructions reach the agent at the start of each thread.
	Instructions string
	// AgentArgs are added to the agent's arguments. With any, the card no longer says read-only.
	AgentArgs []string

	// Worktree runs each conversation in a private git checkout of Dir, and returns its changes as a patch.
	Worktree bool
	// Ref is what is checked out (the branch that Dir is on at start).
	Ref string
	// Setup is a program and its arguments, run once in each new checkout.
	Setup []string
	// MaxWorktrees bounds the checkouts on disk (32).
	MaxWorktrees int

	// Sandbox confines the command, on Linux, to reading the system's folders,
	// its installation and Dir, and to writing its run's own folders.
	Sandbox bool
	// SandboxRead and SandboxWrite open more paths to it, and SandboxConnect TCP ports.
	SandboxRead    []string
	SandboxWrite   []string
	SandboxConnect []uint16
	// Approve holds each run until the owner approves it. It needs a state folder.
	Approve bool
	// ApprovalTimeout limits that wait (30 minutes).
	ApprovalTimeout time.Duration
	// RedactEnv names variables whose values are masked in all that the command writes.
	RedactEnv []string

	// ExecutionTimeout limits each run (10 minutes).
	ExecutionTimeout time.Duration
	// StopGrace is the time between SIGTERM and SIGKILL (5 seconds; negative for none).
	StopGrace time.Duration
	// MaxRequestBytes limits a request's body (1 MiB).
	MaxRequestBytes int
	// MaxOutputBytes limits a run's stdout (1 MiB).
	MaxOutputBytes int
	// MaxConcurrency is how many commands run at once (4).
	MaxConcurrency int
	// Prestart is how many processes wait on stdin for a request (none).
	Prestart int
	// RateLimit is runs a minute for each caller address (no limit).
	RateLimit int
	// Budgets cap what all callers together use, as in "runs=50/day", "tokens=500k/week" or "usd=20/month" (none).
	Budgets []string
	// MaxQueue is how many runs may wait for a slot (none).
	MaxQueue int
	// QueueTimeout limits that wait, and the wait for an earlier turn (30 minutes).
	QueueTimeout time.Duration
	// MaxFileBytes limits a run's files, each way (256 MiB).
	MaxFileBytes int
	// RunTTL is how long a finished run is kept (an hour).
	RunTTL time.Duration
	// MaxKeptRuns bounds the kept runs (1000, or twice the slots and queue if that is more).
	MaxKeptRuns int
	// MaxKeptBytes bounds their output (32 MiB, or 8 times MaxOutputBytes if that is more).
	MaxKeptBytes int
	// ConversationTTL is how long a conversation outlives its last use (an hour).
	ConversationTTL time.Duration
	// MaxConversations is how many are kept (1000).
	MaxConversations int
	// MaxHistoryBytes is how much each remembers (256 KiB).
	MaxHistoryBytes int

	// Params are what callers may set. Each fills in {NAME} in Command's arguments, and is the variable RELAY_PARAM_NAME.
	Params []Param
	// Command is the program and its arguments. No shell reads it.
	Command []string
}
