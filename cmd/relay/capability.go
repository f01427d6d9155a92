package main

import (
	"cmp"
	"strings"
	"time"

	"relay/caller/api"
	"relay/internal/text"
	"relay/server"
)

// capabilityFlags describe one published command, as flags or as a table of
// the config file. Defaults are left to the server, so that unset flags stay zero.
type capabilityFlags struct {
	Name            string   `toml:"-" group:"The command" help:"Name that callers see (default: the command's base name)."`
	Description     string   `toml:"description" placeholder:"TEXT" group:"The command" help:"What it does, for the card and the page."`
	Dir             string   `toml:"dir" placeholder:"DIR" group:"The command" help:"Where it runs (default: here)."`
	Env             []string `toml:"env" sep:"none" placeholder:"NAME[=VALUE]" group:"The command" help:"Set a variable for it, or keep one under --clean-env. Repeatable."`
	CleanEnv        bool     `toml:"clean_env" group:"The command" help:"Pass on only PATH, HOME, the locale and what --env names."`
	ShareStderr     bool     `toml:"share_stderr" group:"The command" help:"Let callers see its stderr."`
	Files           bool     `toml:"files" group:"The command" help:"Take files in $RELAY_INPUT_DIR, and return those in $RELAY_OUTPUT_DIR."`
	DeclareReadOnly bool     `toml:"declare_read_only" group:"The command" help:"Tell callers that it changes nothing. relay does not check."`

	Agent        string   `toml:"agent" predictor:"agent" placeholder:"NAME" group:"A coding agent" help:"Publish codex, claude, gemini or opencode, read-only, in place of a command."`
	AllowWrite   bool     `toml:"allow_write" group:"A coding agent" help:"Let it change files in --dir."`
	Model        string   `toml:"model" placeholder:"NAME" group:"A coding agent" help:"Its model (default: its own)."`
	Instructions string   `toml:"instructions" placeholder:"FILE" group:"A coding agent" help:"Your standing instructions to it."`
	AgentArg     []string `toml:"agent_arg" sep:"none" placeholder:"ARG" group:"A coding agent" help:"One more argument for it; relay then no longer claims read-only. Repeatable."`

	Sandbox         bool      `toml:"sandbox" group:"Safeguards" help:"On Linux, let it read only the system, its installation and --dir, write only its run's folders, and use no network."`
	SandboxRead     []string  `toml:"sandbox_read" sep:"none" placeholder:"PATH" group:"Safeguards" help:"Also let it read this. Repeatable."`
	SandboxWrite    []string  `toml:"sandbox_write" sep:"none" placeholder:"PATH" group:"Safeguards" help:"Also let it read and write this. Repeatable."`
	SandboxConnect  []uint16  `toml:"sandbox_connect" placeholder:"PORT" group:"Safeguards" help:"Also let it connect to this TCP port, on any host; 53 opens DNS. Repeatable."`
	Approve         bool      `toml:"approve" group:"Safeguards" help:"Hold each run until relay approve or relay deny. Needs --state-dir."`
	ApprovalTimeout timeLimit `toml:"approval_timeout" placeholder:"30m" group:"Safeguards" help:"How long a run waits for that."`
	RedactEnv       []string  `toml:"redact_env" placeholder:"NAME" group:"Safeguards" help:"Mask this variable's value in what it writes. Repeatable."`

	ExecutionTimeout timeLimit `toml:"execution_timeout" placeholder:"600" group:"Limits" help:"Time limit of a run: seconds, or as in 90s or 10m."`
	StopGrace        *duration `toml:"stop_grace" placeholder:"5s" group:"Limits" help:"Time between SIGTERM and SIGKILL."`
	MaxRequestBytes  limit     `toml:"max_request_bytes" placeholder:"1048576" group:"Limits" help:"Largest request body."`
	MaxOutputBytes   limit     `toml:"max_output_bytes" placeholder:"1048576" group:"Limits" help:"Most stdout of a run."`
	MaxConcurrency   limit     `toml:"max_concurrency" placeholder:"4" group:"Limits" help:"Runs at once."`
	Prestart         count     `toml:"prestart" placeholder:"N" group:"Limits" help:"Start this many processes ahead of time, to wait on stdin (default: none)."`
	RateLimit        count     `toml:"rate_limit" placeholder:"N" group:"Limits" help:"Runs a minute for each caller (default: no limit)."`
	MaxQueue         count     `toml:"max_queue" placeholder:"N" group:"Limits" help:"Runs that may wait for a slot (default: none)."`
	QueueTimeout     timeLimit `toml:"queue_timeout" placeholder:"30m" group:"Limits" help:"How long a run may wait to start."`
	MaxFileBytes     limit     `toml:"max_file_bytes" placeholder:"268435456" group:"Limits" help:"Files of a run, each way."`
	RunTTL           timeLimit `toml:"run_ttl" placeholder:"1h" group:"Limits" help:"How long a finished run is kept."`
	MaxKeptRuns      limit     `toml:"max_kept_runs" placeholder:"N" group:"Limits" help:"Runs kept (default: 1000)."`
	MaxKeptBytes     limit     `toml:"max_kept_bytes" placeholder:"N" group:"Limits" help:"Output kept (default: 32 MiB)."`
	ConversationTTL  timeLimit `toml:"conversation_ttl" placeholder:"3600" group:"Limits" help:"How long a conversation outlives its last use."`
	MaxConversations limit     `toml:"max_conversations" placeholder:"1000" group:"Limits" help:"Conversations kept."`
	MaxHistoryBytes  limit     `toml:"max_history_bytes" placeholder:"262144" group:"Limits" help:"History kept for each conversation."`

	Command []string `toml:"command" arg:"" optional:"" passthrough:"partial" help:"The program and its arguments, after --."`
}

func (f *capabilityFlags) capability() (server.Capability, error) {
	command := f.Command
	if len(command) > 0 && command[0] == "--" {
		command = command[1:]
	}
	if len(command) == 0 && f.Agent == "" {
		return server.Capability{}, api.UsageError.Errorf("there is no command to publish").
			WithHint("name one after --, as in: relay serve -- codex exec; or pass --agent or --config")
	}
	instructions, err := f.instructions()
	if err != nil {
		return server.Capability{}, err
	}
	var stopGrace time.Duration
	if f.StopGrace != nil {
		stopGrace = cmp.Or(time.Duration(*f.StopGrace), -1) // zero would mean the default
	}
	return server.Capability{
		Command: command, Name: f.Name, Description: f.Description, DeclareReadOnly: f.DeclareReadOnly,
		Agent: f.Agent, AllowWrite: f.AllowWrite, Model: f.Model, Instructions: instructions, AgentArgs: f.AgentArg,
		Sandbox: f.Sandbox, SandboxRead: f.SandboxRead, SandboxWrite: f.SandboxWrite, SandboxConnect: f.SandboxConnect,
		Approve: f.Approve, ApprovalTimeout: time.Duration(f.ApprovalTimeout), RedactEnv: f.RedactEnv,
		Dir: f.Dir, Env: f.Env, CleanEnv: f.CleanEnv, ShareStderr: f.ShareStderr, Files: f.Files,
		ExecutionTimeout: time.Duration(f.ExecutionTimeout),
		StopGrace:        stopGrace,
		MaxRequestBytes:  int(f.MaxRequestBytes),
		MaxOutputBytes:   int(f.MaxOutputBytes),
		MaxConcurrency:   int(f.MaxConcurrency),
		Prestart:         int(f.Prestart),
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

func (f *capabilityFlags) instructions() (string, error) {
	if f.Instructions == "" {
		return "", nil
	}
	saved, err := text.ReadFile(f.Instructions)
	if err != nil {
		return "", api.LocalError.Errorf("cannot read the instructions: %v", err).WithHint("--instructions takes the path of a text file")
	}
	return strings.TrimSpace(strings.ReplaceAll(saved, "\r\n", "\n")), nil
}
