// Package capability describes a published command and keeps it at work.
//
// A new option is a field of [Spec], whose tags make it a flag and a TOML key,
// and the same field in server.Capability, without which nothing compiles.
package capability

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"time"
	"unicode"

	"relay/internal/engine"
	"relay/internal/exec/agent"
	"relay/internal/params"
)

const maxPrestart = 64

// Spec describes one published command. Zero values stand for the defaults.
// A type tag names one of option.Types.
type Spec struct {
	Name            string   `toml:"-" group:"The command" help:"Name that callers see (default: the command's base name)."`
	Description     string   `toml:"description" placeholder:"TEXT" group:"The command" help:"What it does, for the card and the page."`
	Dir             string   `toml:"dir" placeholder:"DIR" group:"The command" help:"Where it runs (default: here)."`
	Env             []string `toml:"env" sep:"none" placeholder:"NAME[=VALUE]" group:"The command" help:"Set a variable for it, or keep one under --clean-env. Repeatable."`
	CleanEnv        bool     `toml:"clean_env" group:"The command" help:"Pass on only PATH, HOME, the locale and what --env names."`
	ShareStderr     bool     `toml:"share_stderr" group:"The command" help:"Let callers see its stderr: as progress, and its last 4 KiB in replies and errors."`
	Files           bool     `toml:"files" group:"The command" help:"Take files in $RELAY_INPUT_DIR, and return those in $RELAY_OUTPUT_DIR."`
	DeclareReadOnly bool     `toml:"declare_read_only" group:"The command" help:"Tell callers that it changes nothing. relay does not check."`

	Agent        string   `toml:"agent" predictor:"agent" placeholder:"NAME" group:"A coding agent" help:"Publish codex, claude, gemini or opencode, read-only, in place of a command; or grok, hermes, qwen, or acp with a command that speaks ACP."`
	AllowWrite   bool     `toml:"allow_write" group:"A coding agent" help:"Let it change files in --dir."`
	Model        string   `toml:"model" placeholder:"NAME" group:"A coding agent" help:"Its model (default: its own)."`
	Instructions string   `toml:"instructions" placeholder:"FILE" group:"A coding agent" help:"Your standing instructions to it."`
	AgentArgs    []string `toml:"agent_arg" name:"agent-arg" sep:"none" placeholder:"ARG" group:"A coding agent" help:"One more argument for it; relay then no longer claims read-only. Repeatable."`

	Worktree     bool     `toml:"worktree" group:"A checkout for each conversation" help:"Run in a private git checkout of --dir, and return changes as a patch."`
	Ref          string   `toml:"ref" placeholder:"REF" group:"A checkout for each conversation" help:"What is checked out (default: the branch that --dir is on at start)."`
	Setup        []string `toml:"setup" type:"shell" sep:"none" placeholder:"COMMAND" group:"A checkout for each conversation" help:"A shell line to run once in each new checkout."`
	MaxWorktrees int      `toml:"max_worktrees" type:"limit" placeholder:"32" group:"A checkout for each conversation" help:"Checkouts kept on disk."`

	Sandbox         bool          `toml:"sandbox" group:"Safeguards" help:"On Linux, let it read only the system, its installation and --dir, write only its run's folders, and use no network."`
	SandboxRead     []string      `toml:"sandbox_read" sep:"none" placeholder:"PATH" group:"Safeguards" help:"Also let it read this. Repeatable."`
	SandboxWrite    []string      `toml:"sandbox_write" sep:"none" placeholder:"PATH" group:"Safeguards" help:"Also let it read and write this. Repeatable."`
	SandboxConnect  []uint16      `toml:"sandbox_connect" placeholder:"PORT" group:"Safeguards" help:"Also let it connect to this TCP port, on any host; 53 opens DNS. Repeatable."`
	Approve         bool          `toml:"approve" group:"Safeguards" help:"Hold each run until relay approve or relay deny. Needs --state-dir."`
	ApprovalTimeout time.Duration `toml:"approval_timeout" type:"timelimit" placeholder:"30m" group:"Safeguards" help:"How long a run waits for that."`
	RedactEnv       []string      `toml:"redact_env" placeholder:"NAME" group:"Safeguards" help:"Mask this variable's value in what it writes. Repeatable."`

	ExecutionTimeout time.Duration `toml:"execution_timeout" type:"timelimit" placeholder:"600" group:"Limits" help:"Time limit of a run: seconds, or as in 90s or 10m."`
	StopGrace        time.Duration `toml:"stop_grace" type:"grace" placeholder:"5s" group:"Limits" help:"Time between SIGTERM and SIGKILL."`
	MaxRequestBytes  int           `toml:"max_request_bytes" type:"limit" placeholder:"1048576" group:"Limits" help:"Largest request body."`
	MaxOutputBytes   int           `toml:"max_output_bytes" type:"limit" placeholder:"1048576" group:"Limits" help:"Most stdout of a run. stderr does not count."`
	MaxConcurrency   int           `toml:"max_concurrency" type:"limit" placeholder:"4" group:"Limits" help:"Runs at once; further ones queue or get BUSY."`
	Prestart         int           `toml:"prestart" type:"count" placeholder:"N" group:"Limits" help:"Start this many processes ahead of time, to wait on stdin (default: none)."`
	RateLimit        int           `toml:"rate_limit" type:"count" placeholder:"N" group:"Limits" help:"Runs a minute for each caller (default: no limit)."`
	Budgets          []string      `toml:"budget" name:"budget" placeholder:"KIND=N/PERIOD" group:"Limits" help:"The most that all callers together may use, as in runs=50/day, tokens=500k/week or usd=20/month. Repeatable."`
	MaxQueue         int           `toml:"max_queue" type:"count" placeholder:"N" group:"Limits" help:"Runs that may wait for a slot (default: none)."`
	QueueTimeout     time.Duration `toml:"queue_timeout" type:"timelimit" placeholder:"30m" group:"Limits" help:"How long a run may wait to start."`
	MaxFileBytes     int           `toml:"max_file_bytes" type:"limit" placeholder:"268435456" group:"Limits" help:"Files of a run, each way."`
	RunTTL           time.Duration `toml:"run_ttl" type:"timelimit" placeholder:"1h" group:"Limits" help:"How long a finished run is kept."`
	MaxKeptRuns      int           `toml:"max_kept_runs" type:"limit" placeholder:"N" group:"Limits" help:"Runs kept (default: 1000, or twice the slots and queue if that is more)."`
	MaxKeptBytes     int           `toml:"max_kept_bytes" type:"limit" placeholder:"N" group:"Limits" help:"Output kept (default: 32 MiB, or 8 times --max-output-bytes if that is more)."`
	ConversationTTL  time.Duration `toml:"conversation_ttl" type:"timelimit" placeholder:"3600" group:"Limits" help:"How long a conversation outlives its last use."`
	MaxConversations int           `toml:"max_conversations" type:"limit" placeholder:"1000" group:"Limits" help:"Conversations kept; the least recently used goes first."`
	MaxHistoryBytes  int           `toml:"max_history_bytes" type:"limit" placeholder:"262144" group:"Limits" help:"History kept for each conversation."`

	// Params has no flag, and decode reads its table.
	Params  []params.Param `toml:"-" kong:"-"`
	Command []string       `toml:"command" arg:"" optional:"" passthrough:"partial" help:"The program and its arguments, after --."`
}

// WithDefaults fills in what is zero. Apply it once: afterwards a StopGrace of zero means none.
func (s Spec) WithDefaults() Spec {
	if program := s.Argv(); s.Name == "" && len(program) > 0 {
		s.Name = filepath.Base(program[0])
	}
	s.ExecutionTimeout = cmp.Or(s.ExecutionTimeout, 10*time.Minute)
	s.StopGrace = max(0, cmp.Or(s.StopGrace, 5*time.Second))
	s.MaxRequestBytes = cmp.Or(s.MaxRequestBytes, 1<<20)
	s.MaxOutputBytes = cmp.Or(s.MaxOutputBytes, 1<<20)
	s.MaxConcurrency = cmp.Or(s.MaxConcurrency, 4)
	s.QueueTimeout = cmp.Or(s.QueueTimeout, 30*time.Minute)
	s.ApprovalTimeout = cmp.Or(s.ApprovalTimeout, 30*time.Minute)
	s.MaxFileBytes = cmp.Or(s.MaxFileBytes, 256<<20)
	s.MaxWorktrees = cmp.Or(s.MaxWorktrees, 32)
	s.RunTTL = cmp.Or(s.RunTTL, time.Hour)
	s.MaxKeptRuns = cmp.Or(s.MaxKeptRuns, max(1000, 2*(s.MaxConcurrency+s.MaxQueue)))
	s.MaxKeptBytes = cmp.Or(s.MaxKeptBytes, max(32<<20, 8*s.MaxOutputBytes))
	return s
}

// Argv returns the program and its arguments.
func (s Spec) Argv() []string {
	if s.Agent != "" && s.Agent != agent.ACP {
		return []string{s.Agent}
	}
	return s.Command
}

// Check refuses options that contradict each other or are out of range.
func (s Spec) Check() error {
	switch _, unknown := agent.Lookup(s.Agent); {
	case s.Agent == agent.ACP && len(s.Command) == 0:
		return errors.New("--agent acp needs the command that starts the agent, as in: --agent acp -- gemini --acp")
	case s.Agent != "" && s.Agent != agent.ACP && len(s.Command) > 0:
		return errors.New("there is both an agent and a command: keep one, and give an agent more arguments with --agent-arg")
	case s.Agent != "" && unknown != nil:
		return unknown
	case s.Agent == "" && (s.AllowWrite || s.Model != "" || s.Instructions != "" || len(s.AgentArgs) > 0):
		return errors.New("--allow-write, --model, --instructions and --agent-arg need --agent; a plain command takes its own arguments")
	case s.DeclareReadOnly && s.AllowWrite:
		return errors.New("--declare-read-only is not true of an agent with --allow-write: keep one of them")
	case s.Prestart > 0 && (s.Agent != "" || s.Files):
		return errors.New("--prestart starts the command before the request is known, and --agent and --files set it up for each request: leave one out")
	case !s.Worktree && (s.Ref != "" || len(s.Setup) > 0):
		return errors.New("--ref and --setup are for private checkouts: add --worktree")
	case s.Worktree && s.Prestart > 0:
		return errors.New("--prestart starts the command before its checkout is known: leave out that or --worktree")
	case s.Prestart < 0 || s.Prestart > maxPrestart:
		return fmt.Errorf("--prestart takes 0 to %d processes", maxPrestart)
	case !s.Sandbox && len(s.SandboxRead)+len(s.SandboxWrite)+len(s.SandboxConnect) > 0:
		return errors.New("--sandbox-read, --sandbox-write and --sandbox-connect widen a sandbox, and there is none: add --sandbox")
	}
	if strings.ContainsFunc(s.Name, unicode.IsControl) {
		return fmt.Errorf("the name %q must be one line of text", s.Name)
	}
	if _, err := s.budgets(); err != nil {
		return err
	}
	if err := s.checkParams(); err != nil {
		return err
	}
	for field, value := range reflect.ValueOf(s).Fields() {
		if value.CanInt() && value.Int() < 0 && field.Tag.Get("type") != "grace" {
			return fmt.Errorf("a limit of %s is negative: leave it at zero for the default", s.Name)
		}
	}
	return nil
}

// Limits returns the fields that the engine has under the same names.
func (s Spec) Limits() (limits engine.Limits) {
	copyFields(reflect.ValueOf(&limits).Elem(), reflect.ValueOf(s))
	return limits
}

// copyFields sets each field of a struct from its namesake in another.
func copyFields(to, from reflect.Value) {
	for field, value := range to.Fields() {
		value.Set(from.FieldByName(field.Name).Convert(field.Type))
	}
}
