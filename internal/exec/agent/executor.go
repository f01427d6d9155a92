package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/exec/process"
	"relay/internal/exec/sandbox"
	"relay/internal/files"
	"relay/internal/redact"
	"relay/internal/wire"
)

// Config is how a publisher wants an agent run.
type Config struct {
	Name         string
	AllowWrite   bool
	Worktree     bool
	Model        string
	Instructions string
	Args         []string
	// Sandbox is set if relay's own sandbox is around it.
	Sandbox *sandbox.Config
	// Homes is the engine's, and Scratch a folder that goes with the relay.
	Homes, Scratch string
	// MaxAnswerBytes bounds what is kept of an answer.
	MaxAnswerBytes int
	// OnCaveat hears of each caveat once: at start, or when a change of settings brings it about.
	OnCaveat func(Caveat)
}

// Executor runs each request as one turn of an agent.
type Executor struct {
	config  Config
	adapter adapter
	command process.Command
	runner  process.Runner
	reviews reviews
	noUsage sync.Once
}

// New returns an executor for command, which is the agent's bare program, and
// which runner starts.
func New(config Config, command process.Command, runner process.Runner) (*Executor, error) {
	facts, err := Lookup(config.Name)
	if err != nil {
		return nil, err
	}
	if !facts.ReadOnly && !config.AllowWrite && config.Sandbox == nil {
		return nil, fmt.Errorf("relay cannot keep --agent %s read-only: pass --sandbox to confine it, or --allow-write to let it change files", config.Name)
	}
	e := &Executor{config: config, adapter: adapters[config.Name], command: command, runner: runner}
	if _, err := e.review(); err != nil {
		return nil, err
	}
	return e, e.checkSandbox()
}

var (
	errThreadGone = errors.New("the thread is gone")
	errRefused    = errors.New("the model refuses the login")
)

// Execute implements engine.Executor.
func (e *Executor) Execute(ctx context.Context, job *engine.Job) error {
	_, _ = e.review() // for the log; invoke fails on what matters
	if job.Home == "" {
		job.Home = filepath.Join(e.config.Homes, job.RunID)
		defer files.RemoveAll(job.Home)
	}
	facts, forking := e.adapter.facts(), job.Branched != nil
	canFork := facts.Fork && (job.Dir == "" || !facts.forksInPlace)
	native := len(job.History.Turns) > 0 && facts.Resume && (canFork || !forking)
	if earlier, found := e.parseThread(job.History.Thread()); native && found && (earlier.Dir == job.Dir || forking && earlier.Dir != "" && job.Dir != "") {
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
func (e *Executor) attempt(ctx context.Context, job *engine.Job, earlier thread) error {
	t := e.turn(ctx, job)
	t.thread, t.fork = earlier.ID, earlier.ID != "" && job.Branched != nil
	attempt, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	said := &report{maxAnswer: e.config.MaxAnswerBytes, progress: job.Progress, drafts: job.Drafts, onRefused: func() { abandon(errRefused) }}
	said.onThread = func(id string) {
		if t.fork {
			job.Branched()
		} else if t.thread != "" && id != t.thread {
			abandon(errThreadGone) // it has started afresh without saying so
		}
	}
	err := e.start(attempt, job, t, said)
	job.Usage = e.usageOfTurn(said.usage, earlier.Reported)
	_, exited := errors.AsType[*process.ExitError](err)
	// Only a CLI that shows no sign of having begun may be started again.
	idle := !said.heard && !said.garbled && !said.finished && said.cause == ""
	job.Untouched = exited && idle && said.thread == ""
	if t.thread != "" && (job.Untouched || idle && errors.Is(err, errThreadGone)) {
		return errThreadGone
	}
	if failure := e.failureOf(said, err); failure != nil {
		for _, id := range []string{said.thread, t.thread} {
			if coded, ok := errors.AsType[*api.Error](failure); ok && id != "" && strings.Contains(coded.Message, id) {
				coded.Message = strings.ReplaceAll(coded.Message, id, redact.Mask)
			}
		}
		return failure
	}
	_, _ = job.Output.Write(said.answer)
	job.Thread, job.Truncated = e.threadAfter(said, job.Dir), said.truncated
	return nil
}

// failureOf returns why a turn that ended with err has no answer, or nil if it has one.
func (e *Executor) failureOf(said *report, err error) error {
	const accountHint = "if the message is about an account, a quota or a model, tell the publisher; otherwise ask again"
	name, lastCause := e.config.Name, ""
	if said.cause != "" && !strings.Contains(said.failure, said.cause) {
		lastCause = "; the last call to the model failed with: " + said.cause
	}
	_, exited := errors.AsType[*process.ExitError](err)
	switch {
	case errors.Is(err, errRefused), exited && said.refusals > 0:
		return api.ExecutionFailed.Errorf("the model refuses %s's login, so the publisher must log in: %s", name, cmp.Or(said.failure, said.cause)).
			WithHint("tell the publisher to log in to %s again, and to check it with relay doctor", name)
	case errors.Is(err, api.ExecutionTimeout) && !said.heard:
		return api.ExecutionTimeout.Errorf("the model never answered, and %v%s", err, lastCause).WithHint("try again later, or tell the publisher that %s gets no answer from its model", name)
	case errors.Is(err, api.ExecutionTimeout) && said.cause != "":
		return api.ExecutionTimeout.Errorf("%v%s", err, lastCause).WithHint(accountHint)
	case errors.Is(err, api.Cancelled) && said.cause != "":
		return api.Cancelled.Errorf("%v%s", err, lastCause)
	case errors.Is(err, errThreadGone):
		return api.ExecutionFailed.Errorf("%s began without the conversation's earlier turns, and was stopped", name).WithHint("ask again, and it goes on from relay's transcript")
	case err != nil && !exited:
		return err
	case said.failure != "":
		return api.ExecutionFailed.Errorf("%s failed: %s%s", name, said.failure, lastCause).WithHint(accountHint)
	case exited && said.cause != "":
		return api.ExecutionFailed.Errorf("%s failed (%v)%s", name, err, lastCause).WithHint(accountHint)
	case exited && !said.recovered:
		return err
	case said.lost == overlong:
		return api.OutputTooLarge.Errorf("the answer is longer than the limit of %d bytes (--max-output-bytes)", e.config.MaxAnswerBytes)
	case said.lost == unreadable:
		return api.ExecutionFailed.Errorf("%s's last message could not be read", name).WithHint("ask again; if it happens twice, ask the publisher to run relay doctor")
	case !said.finished || len(said.answer) == 0:
		return api.ExecutionFailed.Errorf("%s ended without an answer%s", name, lastCause).WithHint("ask again; if it happens twice, ask the publisher to run relay doctor, and to read the log under run_id")
	}
	return nil
}

func (e *Executor) turn(ctx context.Context, job *engine.Job) turn {
	t := turn{setup: e.setup(ctx), schema: job.OutputSchema, images: attachedImages(job)}
	if t.home = job.Home; job.Dir != "" {
		t.checkout = newCheckout(t.dir, job)
	}
	if job.Folder != nil && len(job.Folder.Inputs) > 0 {
		t.folders = append(t.folders, job.Folder.InputDir())
	}
	if job.Folder != nil && t.allowWrite {
		t.folders = append(t.folders, job.Folder.OutputDir())
	}
	return t
}

func (e *Executor) start(ctx context.Context, job *engine.Job, t turn, said *report) (err error) {
	if t.checkout != nil {
		if err := t.checkout.checkLinks(job.ChangesFile, e.adapter.facts().rulesGoByName); err != nil {
			return err
		}
	}
	// Made for each turn: a cleaner of old temporary files would silently lift what they hold.
	if err := files.EnsureScratch(e.config.Scratch); err != nil {
		return wire.Storage(err)
	}
	if err = os.MkdirAll(t.home, 0o700); err == nil {
		t.scratch, err = os.MkdirTemp(e.config.Scratch, "turn-")
	}
	if err != nil {
		return wire.Storage(err)
	}
	defer files.RemoveAll(t.scratch)
	how, err := e.adapter.invoke(t)
	if errors.Is(err, errThreadGone) {
		return err
	} else if err != nil {
		fmt.Fprintln(job.Stderr, err) // it names the publisher's files
		return api.ExecutionFailed.Errorf("%s was not started, as relay cannot use the publisher's settings for it", e.config.Name).WithHint("ask the publisher to run relay doctor")
	}
	reader := e.adapter.newReader()
	events, log := eventsOf(reader, said), logOf(reader, said)
	var reading sync.Mutex // on Windows, each output has a goroutine
	events.lock, log.lock = &reading, &reading
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var panicked error
	events.onPanic = func(err error) {
		panicked = err
		stop(err)
	}
	log.onPanic = events.onPanic
	stderr := redact.NewWriter(job.Stderr, slices.DeleteFunc([]string{t.thread}, func(id string) bool { return id == "" }))
	prompt := e.prompt(job, t.thread == "")
	if how.adapt != nil {
		prompt = []byte(how.adapt(string(prompt)))
	}
	started := job.Process(prompt, events)
	started.Args, started.Env, started.Stderr = how.args, append(started.Env, how.env...), io.MultiWriter(stderr, log)
	started.Reads, started.Writes = slices.Concat(started.Reads, how.reads, []string{t.scratch}), append(started.Writes, how.writes...)
	if twoWay, speaksACP := reader.(*acpReader); speaksACP {
		err = e.converse(ctx, job, t, started, &acpClient{mu: &reading, reader: twoWay, said: said})
	} else {
		err = e.runner.Run(ctx, started)
	}
	events.endLine()
	log.endLine()
	stderr.Flush()
	if last, settles := reader.(finisher); settles {
		last.finish(t, said)
	}
	return cmp.Or(panicked, err)
}
