package agent

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"relay/internal/process"
	"relay/internal/redact"
	"relay/internal/run"
	"relay/internal/wire"
)

// Config is how a publisher wants an agent run.
type Config struct {
	Name         string
	AllowWrite   bool
	Model        string
	Instructions string
	Args         []string
	// Sandboxed says that relay's own sandbox is around it.
	Sandboxed bool
	// MaxAnswerBytes bounds what is kept of an answer.
	MaxAnswerBytes int
}

// Executor runs each request as one turn of an agent.
type Executor struct {
	config  Config
	adapter adapter
	command process.Command
	runner  process.Runner
}

// New returns an executor for command, which is the agent's bare program, and
// which runner starts.
func New(config Config, command process.Command, runner process.Runner) (*Executor, error) {
	facts, err := Lookup(config.Name)
	if err != nil {
		return nil, err
	}
	if !facts.ReadOnly && !config.AllowWrite {
		return nil, fmt.Errorf("relay cannot keep %s read-only: pass --allow-write to publish it anyway", config.Name)
	}
	e := &Executor{config: config, adapter: adapters[config.Name], command: command, runner: runner}
	_, err = e.adapter.invoke(e.turn(&run.Job{}))
	return e, err
}

var errThreadGone = errors.New("the thread is gone")

// Execute implements run.Executor.
func (e *Executor) Execute(ctx context.Context, job *run.Job) error {
	facts, forking := e.adapter.facts(), job.Branched != nil
	native := len(job.History.Turns) > 0 && facts.Resume && (facts.Fork || !forking)
	if earlier, found := e.parseThread(job.History.Thread()); native && found {
		if err := e.attempt(ctx, job, earlier); !errors.Is(err, errThreadGone) {
			job.Resumed = true
			return err
		}
	}
	if job.Restarted = native; forking {
		job.Branched()
	}
	return e.attempt(ctx, job, thread{})
}

// attempt starts the CLI once: on the earlier thread, or else on the transcript.
func (e *Executor) attempt(ctx context.Context, job *run.Job, earlier thread) error {
	t := e.turn(job)
	t.thread, t.fork = earlier.ID, earlier.ID != "" && job.Branched != nil
	attempt, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	said := &report{maxAnswer: e.config.MaxAnswerBytes, progress: job.Progress, onThread: func(id string) {
		if t.fork {
			job.Branched()
		} else if t.thread != "" && id != t.thread {
			abandon(errThreadGone) // it has started afresh without saying so
		}
	}}
	err := e.start(attempt, job, t, said)
	_, exited := errors.AsType[*process.ExitError](err)
	job.Untouched = exited && said.thread == ""
	if said.thread != "" {
		said.failure = strings.ReplaceAll(said.failure, said.thread, redact.Mask)
	}
	switch {
	case err != nil && !exited:
		return err
	case t.thread != "" && said.thread == "":
		return errThreadGone
	case said.failure != "":
		return wire.ExecutionFailed.Errorf("%s failed: %s", e.config.Name, said.failure).
			WithHint("if the message is about an account, a quota or a model, tell the publisher; otherwise ask again")
	case err != nil:
		return err
	case said.lostLine:
		return wire.OutputTooLarge.Errorf("the answer is longer than the limit of %d bytes (--max-output-bytes)", e.config.MaxAnswerBytes)
	case !said.finished:
		return wire.ExecutionFailed.Errorf("%s ended without an answer", e.config.Name).WithHint("ask the publisher to run relay doctor, and to read the log under run_id")
	}
	_, _ = job.Output.Write(said.answer)
	job.Thread, job.Usage = e.threadAfter(said), e.usageOfTurn(said.usage, earlier.Reported)
	return nil
}

func (e *Executor) turn(job *run.Job) turn {
	t := turn{sandboxed: e.config.Sandboxed, allowWrite: e.config.AllowWrite, model: e.config.Model, extraArgs: e.config.Args, getenv: e.command.Getenv}
	if job.Folder != nil && len(job.Folder.Inputs) > 0 {
		t.folders = append(t.folders, job.Folder.InputDir())
	}
	if job.Folder != nil && t.allowWrite {
		t.folders = append(t.folders, job.Folder.OutputDir())
	}
	return t
}

func (e *Executor) start(ctx context.Context, job *run.Job, t turn, said *report) error {
	how, err := e.adapter.invoke(t)
	if err != nil {
		return err
	}
	events := &eventWriter{adapter: e.adapter, report: said}
	defer events.endLine()
	started := job.Process(e.prompt(job, t.thread == ""), events)
	started.Args, started.Env = how.args, append(started.Env, how.env...)
	if t.thread != "" {
		masked := redact.NewWriter(started.Stderr, []string{t.thread})
		defer masked.Flush()
		started.Stderr = masked
	}
	if how.settings != "" {
		// Written for each run: a cleaner of old temporary files would silently lift it.
		path, err := saveSettings(how.settings)
		if err != nil {
			return wire.Storage(err)
		}
		defer os.Remove(path)
		started.Args, started.Reads = append(started.Args, how.settingsFlag+"="+path), append(started.Reads, path)
	}
	return e.runner.Run(ctx, started)
}

func saveSettings(settings string) (path string, err error) {
	file, err := os.CreateTemp("", "relay-agent-*.toml")
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(settings)
	return file.Name(), errors.Join(err, file.Close())
}
