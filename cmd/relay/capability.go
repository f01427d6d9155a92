package main

import (
	"cmp"
	"time"

	"relay/internal/wire"
	"relay/server"
)

// capabilityFlags describe one published command.
type capabilityFlags struct {
	Name        string   `group:"The command" help:"Name that callers see (default: the command's base name)."`
	Description string   `placeholder:"TEXT" group:"The command" help:"What it does, for the card and the page."`
	Dir         string   `placeholder:"DIR" group:"The command" help:"Where it runs (default: here)."`
	Env         []string `sep:"none" placeholder:"NAME[=VALUE]" group:"The command" help:"Set a variable for it, or keep one under --clean-env. Repeatable."`
	CleanEnv    bool     `group:"The command" help:"Pass on only PATH, HOME, the locale and what --env names."`
	ShareStderr bool     `group:"The command" help:"Let callers see its stderr."`
	Files       bool     `group:"The command" help:"Take files in $RELAY_INPUT_DIR, and return those in $RELAY_OUTPUT_DIR."`

	ExecutionTimeout timeLimit `default:"600" group:"Limits" help:"Time limit of a run: seconds, or as in 90s or 10m."`
	StopGrace        duration  `default:"5s" group:"Limits" help:"Time between SIGTERM and SIGKILL."`
	MaxRequestBytes  limit     `default:"1048576" group:"Limits" help:"Largest request body."`
	MaxOutputBytes   limit     `default:"1048576" group:"Limits" help:"Most stdout of a run."`
	MaxConcurrency   limit     `default:"4" group:"Limits" help:"Runs at once."`
	RateLimit        count     `placeholder:"N" group:"Limits" help:"Runs a minute for each caller (default: no limit)."`
	MaxQueue         count     `placeholder:"N" group:"Limits" help:"Runs that may wait for a slot (default: none)."`
	QueueTimeout     timeLimit `default:"30m" group:"Limits" help:"How long a run may wait to start."`
	MaxFileBytes     limit     `default:"268435456" group:"Limits" help:"Files of a run, each way."`
	RunTTL           timeLimit `default:"1h" group:"Limits" help:"How long a finished run is kept."`
	MaxKeptRuns      limit     `placeholder:"N" group:"Limits" help:"Runs kept (default: 1000)."`
	MaxKeptBytes     limit     `placeholder:"N" group:"Limits" help:"Output kept (default: 32 MiB)."`
	ConversationTTL  timeLimit `default:"3600" group:"Limits" help:"How long a conversation outlives its last use."`
	MaxConversations limit     `default:"1000" group:"Limits" help:"Conversations kept."`
	MaxHistoryBytes  limit     `default:"262144" group:"Limits" help:"History kept for each conversation."`

	Command []string `arg:"" optional:"" passthrough:"partial" help:"The program and its arguments, after --."`
}

func (f *capabilityFlags) capability() (server.Capability, error) {
	command := f.Command
	if len(command) > 0 && command[0] == "--" {
		command = command[1:]
	}
	if len(command) == 0 {
		return server.Capability{}, wire.UsageError.Errorf("there is no command to publish").WithHint("name one after --, as in: relay serve -- codex exec")
	}
	return server.Capability{
		Command: command, Name: f.Name, Description: f.Description,
		Dir: f.Dir, Env: f.Env, CleanEnv: f.CleanEnv, ShareStderr: f.ShareStderr, Files: f.Files,
		ExecutionTimeout: time.Duration(f.ExecutionTimeout),
		StopGrace:        cmp.Or(time.Duration(f.StopGrace), -1), // zero would mean the default
		MaxRequestBytes:  int(f.MaxRequestBytes),
		MaxOutputBytes:   int(f.MaxOutputBytes),
		MaxConcurrency:   int(f.MaxConcurrency),
		RateLimit:        int(f.RateLimit),
		MaxQueue:         int(f.MaxQueue),
		QueueTimeout:     time.Duration(f.QueueTimeout),
		MaxFileBytes:     int(f.MaxFileBytes),
		RunTTL:           time.Duration(f.RunTTL),
		MaxKeptRuns:      int(f.MaxKeptRuns),
		MaxKeptBytes:     int(f.MaxKeptBytes),
		ConversationTTL:  time.Duration(f.ConversationTTL),
		MaxConversations: int(f.MaxConversations),
		MaxHistoryBytes:  int(f.MaxHistoryBytes),
	}, nil
}
