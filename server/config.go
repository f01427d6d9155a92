package server

import (
	"cmp"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"relay/conversation"
	"relay/internal/process"
	"relay/internal/run"
	"relay/internal/wire"
)

// Config is what holds for a whole relay.
type Config struct {
	// AccessKey is what callers must present. It needs 16 characters at least.
	AccessKey string
	// Log gets a line for each run. The default is slog.Default().
	Log *slog.Logger
}

// Capability is a published command and its limits. Only Command is required;
// zero values are the defaults given in brackets.
type Capability struct {
	// Command is the program and its arguments. No shell reads it.
	Command []string
	// Name is shown to callers (the program's base name).
	Name        string
	Description string

	// Dir is where the command runs (the current directory).
	Dir string
	// Env holds NAME=VALUE to set a variable, or NAME to keep it under CleanEnv.
	Env []string
	// CleanEnv passes on only PATH, HOME, the locale and Env.
	CleanEnv bool
	// ShareStderr shows callers the command's stderr.
	ShareStderr bool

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
	// RateLimit is runs a minute for each caller address (no limit).
	RateLimit int

	// ConversationTTL is how long a conversation outlives its last use (an hour).
	ConversationTTL time.Duration
	// MaxConversations is how many are kept (1000).
	MaxConversations int
	// MaxHistoryBytes is how much each remembers (256 KiB).
	MaxHistoryBytes int
}

func (c Capability) withDefaults() Capability {
	if c.Name == "" && len(c.Command) > 0 {
		c.Name = filepath.Base(c.Command[0])
	}
	c.ExecutionTimeout = cmp.Or(c.ExecutionTimeout, 10*time.Minute)
	c.StopGrace = max(0, cmp.Or(c.StopGrace, 5*time.Second))
	c.MaxRequestBytes = cmp.Or(c.MaxRequestBytes, 1<<20)
	c.MaxOutputBytes = cmp.Or(c.MaxOutputBytes, 1<<20)
	c.MaxConcurrency = cmp.Or(c.MaxConcurrency, 4)
	return c
}

func (c Capability) check() error {
	if strings.ContainsFunc(c.Name, unicode.IsControl) {
		return fmt.Errorf("the name %q must be one line of text", c.Name)
	}
	if min(c.ExecutionTimeout, c.ConversationTTL) < 0 ||
		min(c.MaxRequestBytes, c.MaxOutputBytes, c.MaxConcurrency, c.RateLimit, c.MaxConversations, c.MaxHistoryBytes) < 0 {
		return fmt.Errorf("a limit of %s is negative: leave it at zero for the default", c.Name)
	}
	return nil
}

func (c Capability) card() wire.Card {
	return wire.Card{
		Name: c.Name, Description: c.Description,
		Transport: wire.Transport, Authentication: "bearer", Sessions: "relay-managed",
		Limits: wire.Limits{
			ExecutionTimeoutSeconds: c.ExecutionTimeout.Seconds(),
			MaxRequestBytes:         int64(c.MaxRequestBytes),
			MaxOutputBytes:          int64(c.MaxOutputBytes),
		},
		Features: []string{wire.FeatureBytes},
	}
}

func (c Capability) engineConfig(config Config) (run.Config, error) {
	if err := c.check(); err != nil {
		return run.Config{}, err
	}
	command, err := process.Find(c.Command, c.Dir)
	if err != nil {
		return run.Config{}, err
	}
	secrets := []string{config.AccessKey}
	command.Grace = c.StopGrace
	command.Env, err = process.Environment{Clean: c.CleanEnv, Extra: c.Env, Secrets: secrets}.Build(command.Dir)
	return run.Config{
		Name:           c.Name,
		Executor:       run.Plain{Command: command},
		Timeout:        c.ExecutionTimeout,
		MaxOutputBytes: c.MaxOutputBytes,
		MaxConcurrency: c.MaxConcurrency,
		RateLimit:      c.RateLimit,
		ShareStderr:    c.ShareStderr,
		Conversations:  conversation.Config{MaxConversations: c.MaxConversations, MaxHistoryBytes: c.MaxHistoryBytes, TTL: c.ConversationTTL},
		Secrets:        secrets,
		Log:            config.Log,
	}, err
}
