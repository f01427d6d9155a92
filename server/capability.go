package server

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"relay/internal/exec/agent"
)

const maxPrestart = 64

// Capability is a published command and its limits. Only Command or Agent is required;
// zero values are the defaults given in brackets.
type Capability struct {
	// Command is the program and its arguments. No shell reads it.
	Command []string
	// Agent, in place of Command, is a coding agent: codex, claude, gemini or opencode.
	Agent string
	// AllowWrite lets the agent change files in Dir.
	AllowWrite bool
	// Model is the agent's model (its own default).
	Model string
	// Instructions reach the agent at the start of each thread.
	Instructions string
	// AgentArgs are added to the agent's arguments. With any, the card no longer says read-only.
	AgentArgs []string

	// Name is shown to callers (the program's base name).
	Name        string
	Description string

	// DeclareReadOnly tells callers, on the publisher's word, that a run changes nothing.
	DeclareReadOnly bool
	// Dir is where the command runs (the current directory).
	Dir string
	// Env holds NAME=VALUE to set a variable, or NAME to keep it under CleanEnv.
	Env []string
	// CleanEnv passes on only PATH, HOME, USER, the locale and Env.
	CleanEnv bool
	// ShareStderr shows callers the command's stderr.
	ShareStderr bool
	// RedactEnv names variables whose values are masked in all that the command writes.
	RedactEnv []string

	// Sandbox confines the command, on Linux, to reading the system's folders,
	// its installation and Dir, and to writing its run's own folders.
	Sandbox bool
	// SandboxRead and SandboxWrite open more paths to it, and SandboxConnect TCP ports.
	SandboxRead, SandboxWrite []string
	SandboxConnect            []uint16

	// Approve holds each run until the owner approves it. It needs a state folder.
	Approve bool
	// ApprovalTimeout limits that wait (30 minutes).
	ApprovalTimeout time.Duration

	// ExecutionTimeout limits each run (10 minutes).
	ExecutionTimeout time.Duration
	// StopGrace is the time between SIGTERM and SIGKILL (5 seconds; negative for none).
	StopGrace time.Duration
	// Prestart is how many processes wait on stdin for a request (none).
	Prestart int
	// MaxRequestBytes limits a request's body (1 MiB).
	MaxRequestBytes int
	// MaxOutputBytes limits a run's stdout (1 MiB).
	MaxOutputBytes int
	// MaxConcurrency is how many commands run at once (4).
	MaxConcurrency int
	// RateLimit is runs a minute for each caller address (no limit).
	RateLimit int
	// MaxQueue is how many runs may wait for a slot (none).
	MaxQueue int
	// QueueTimeout limits that wait, and the wait for an earlier turn (30 minutes).
	QueueTimeout time.Duration

	// Files gives each run an input and an output folder.
	Files bool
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
}

func (c Capability) withDefaults() Capability {
	if program := c.argv(); c.Name == "" && len(program) > 0 {
		c.Name = filepath.Base(program[0])
	}
	c.ExecutionTimeout = cmp.Or(c.ExecutionTimeout, 10*time.Minute)
	c.StopGrace = max(0, cmp.Or(c.StopGrace, 5*time.Second))
	c.MaxRequestBytes = cmp.Or(c.MaxRequestBytes, 1<<20)
	c.MaxOutputBytes = cmp.Or(c.MaxOutputBytes, 1<<20)
	c.MaxConcurrency = cmp.Or(c.MaxConcurrency, 4)
	c.QueueTimeout = cmp.Or(c.QueueTimeout, 30*time.Minute)
	c.ApprovalTimeout = cmp.Or(c.ApprovalTimeout, 30*time.Minute)
	c.MaxFileBytes = cmp.Or(c.MaxFileBytes, 256<<20)
	c.RunTTL = cmp.Or(c.RunTTL, time.Hour)
	c.MaxKeptRuns = cmp.Or(c.MaxKeptRuns, max(1000, 2*(c.MaxConcurrency+c.MaxQueue)))
	c.MaxKeptBytes = cmp.Or(c.MaxKeptBytes, max(32<<20, 8*c.MaxOutputBytes))
	return c
}

func (c Capability) argv() []string {
	if c.Agent != "" {
		return []string{c.Agent}
	}
	return c.Command
}

func (c Capability) check() error {
	switch _, unknown := agent.Lookup(c.Agent); {
	case c.Agent != "" && len(c.Command) > 0:
		return errors.New("there is both an agent and a command: keep one, and give an agent more arguments with --agent-arg")
	case c.Agent != "" && unknown != nil:
		return unknown
	case c.Agent == "" && (c.AllowWrite || c.Model != "" || c.Instructions != "" || len(c.AgentArgs) > 0):
		return errors.New("--allow-write, --model, --instructions and --agent-arg need --agent; a plain command takes its own arguments")
	case c.DeclareReadOnly && c.AllowWrite:
		return errors.New("--declare-read-only is not true of an agent with --allow-write: keep one of them")
	case c.Prestart > 0 && (c.Agent != "" || c.Files):
		return errors.New("--prestart starts the command before the request is known, and --agent and --files set it up for each request: leave one out")
	case c.Prestart < 0 || c.Prestart > maxPrestart:
		return fmt.Errorf("--prestart takes 0 to %d processes", maxPrestart)
	case !c.Sandbox && len(c.SandboxRead)+len(c.SandboxWrite)+len(c.SandboxConnect) > 0:
		return errors.New("--sandbox-read, --sandbox-write and --sandbox-connect widen a sandbox, and there is none: add --sandbox")
	}
	if strings.ContainsFunc(c.Name, unicode.IsControl) {
		return fmt.Errorf("the name %q must be one line of text", c.Name)
	}
	if min(c.ExecutionTimeout, c.ConversationTTL, c.QueueTimeout, c.ApprovalTimeout, c.RunTTL) < 0 ||
		min(c.MaxRequestBytes, c.MaxOutputBytes, c.MaxConcurrency, c.RateLimit, c.MaxConversations, c.MaxHistoryBytes) < 0 ||
		min(c.MaxQueue, c.MaxFileBytes, c.MaxKeptRuns, c.MaxKeptBytes) < 0 {
		return fmt.Errorf("a limit of %s is negative: leave it at zero for the default", c.Name)
	}
	return nil
}
