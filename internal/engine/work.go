package engine

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"relay/caller/api"
	"relay/internal/exec/process"
	"relay/internal/redact"
	"relay/internal/text"
	"relay/internal/wire"
)

// tailBytes is how much of the end of stdout or stderr is shown.
const tailBytes = 4096

const revokedReason = "the caller's key was revoked, or expired"

// work takes an accepted run to its outcome.
func (e *Engine) work(r *run) {
	if principal := r.request.caller.Principal; principal != nil {
		defer context.AfterFunc(principal.Context, func() { r.cancel(revokedReason) })()
	}
	stderr := &stderrWriter{TailBuffer: text.TailBuffer{Limit: tailBytes}}
	var answer answer
	if r.place.approved != nil {
		e.awaitApproval(r)
	}
	err := e.awaitSlot(r)
	if err == nil {
		err = r.ticket.Start(e.config().Meter)
	}
	if err == nil {
		err = e.prepareAgain(r)
	}
	if err == nil {
		err = e.noteStart(r)
	}
	if err == nil {
		answer, err = e.execute(r, stderr)
		answer.started = true
		// The next run's budget check must see this, so it comes before the slot is free.
		r.ticket.Charge(time.Since(r.snapshot().Started), answer.usage)
	}
	e.mu.Lock()
	r.stop(nil)
	e.queue.remove(r) // the next run need not wait for this one's outcome to be saved
	e.mu.Unlock()
	end := e.conclude(r, answer, err, stderr)
	e.log(r, &end.record, stderr)
	e.retire(r, end)
}

func (e *Engine) awaitSlot(r *run) error {
	select {
	case <-r.place.granted:
		return context.Cause(r.ctx) // the usual case needs no timer
	default:
	}
	began := time.Now()
	select {
	case <-r.place.granted:
	case <-r.ctx.Done():
	case <-time.After(e.config().QueueTimeout):
		if e.queue.pause.since(began) != nil {
			return e.awaitSlot(r) // a pause holds the queue, so it does not count
		}
		r.stop(api.QueueTimeout.Errorf("the run waited for the limit of %g seconds without starting (--queue-timeout)", e.config().QueueTimeout.Seconds()))
	}
	return context.Cause(r.ctx)
}

// noteStart saves that a run has stopped waiting, as after a crash one that waited counts as never run.
func (e *Engine) noteStart(r *run) error {
	if r.savedAs == running {
		return nil
	} else if err := e.journal.accept(new(r.snapshot()), nil); err != nil {
		return wire.Storage(err)
	}
	return context.Cause(r.ctx)
}

// answer is what a command gave, less the result, which the run's log holds.
type answer struct {
	reply         *api.Reply
	thread, saved string
	// json is the result as a value, if the request had a schema.
	json string
	// started says that the executor was called, and untouched that it opened no thread.
	started, untouched bool
	usage              *api.Usage
}

func (e *Engine) execute(r *run, stderr *stderrWriter) (answer, error) {
	reply := &api.Reply{Capability: r.config.Name, RunID: r.record.ID}
	output := &outputWriter{run: r, limit: r.config.MaxOutputBytes}
	if r.config.ShareStderr {
		stderr.report = r.progress
	}
	maskedOutput, maskedStderr := redact.NewWriter(output, r.config.Secrets), redact.NewWriter(stderr, r.config.Secrets)
	job := &Job{RunID: r.record.ID, Caller: r.request.caller, Input: r.request.Input, Output: maskedOutput, Stderr: maskedStderr}
	job.Params, job.OutputSchema = r.request.Params, r.request.OutputSchema
	folder := r.request.Folder
	if job.Base, job.ChangesFile, job.Attach = r.request.Base, folder.ChangesFile(), folder.Attach; r.config.TakesFiles {
		job.Folder = folder
	}
	job.Began = func(commit, ref string) {
		e.mu.Lock()
		defer e.mu.Unlock()
		r.update(func() { r.record.Commit, r.record.Ref, reply.Commit, reply.Ref = commit, ref, commit, ref })
	}
	job.Drafts = redact.NewWriter(draftWriter{r}, r.config.Secrets)
	job.Progress = func(line string) { r.progress(redact.String(line, r.config.Secrets)) }
	if turn := r.turn; turn != nil {
		e.loadHistory(turn)
		if turn.seed != nil {
			job.Base, job.EarlierChanges = turn.seed.commit, turn.seed.changes
		}
		job.History, job.Home, reply.ConversationID = turn.history, e.homeOf(turn.target), turn.target.ID
		if job.ConversationID, job.Saved = turn.target.ID, turn.source.Saved; turn.forks() {
			job.Branched = func() { e.releaseSource(r) }
		}
	}

	stopWatching := e.watchLimits(r)
	err := e.attempt(r, job)
	stopWatching()
	job.Drafts.Flush()
	maskedOutput.Flush()
	maskedStderr.Flush()
	stderr.endLine()

	if err == nil {
		err = output.overflow
	}
	var value string
	if err == nil && job.OutputSchema != nil {
		value, err = valueOf(r, job.Truncated)
	}
	if err == nil && folder != nil {
		reply.Files, err = folder.Collect()
	}
	if err != nil {
		failure := failureOf(err)
		failure.Message = text.Head(redact.String(failure.Message, r.config.Secrets), tailBytes)
		return answer{untouched: job.Untouched, usage: job.Usage}, failure
	}
	reply.HistoryTruncated, reply.ThreadRestarted, reply.Usage = job.History.Truncated && !job.Resumed, job.Restarted, job.Usage
	reply.AnswerTruncated, reply.Changes = job.Truncated, job.Changes
	return answer{reply: reply, thread: job.Thread, saved: job.Saved, json: value, usage: job.Usage}, nil
}

// attempt keeps a panic to the run that caused it.
func (e *Engine) attempt(r *run, job *Job) (err error) {
	defer func() {
		if fault, ok := errors.AsType[*panicError](err); ok {
			r.config.Log.Error("a fault in relay ended a run", "run_id", r.record.ID, "error", redact.String(fault.Error(), r.config.Secrets), "stack", string(fault.stack))
			err = api.ExecutionFailed.Errorf("a fault in relay ended the run").WithHint("tell the publisher, whose log has the details under run_id")
		}
	}()
	defer Recover(func(fault error) { err = fault })
	return r.config.Executor.Execute(r.ctx, job)
}

// watchLimits stops a run that lasts too long or fills its output folder.
func (e *Engine) watchLimits(r *run) (stop func() bool) {
	timeLimit := time.AfterFunc(r.config.ExecutionTimeout, func() {
		r.stop(api.ExecutionTimeout.Errorf("the command ran past the time limit of %g seconds (--execution-timeout)", r.config.ExecutionTimeout.Seconds()))
	})
	if folder := r.request.Folder; r.config.TakesFiles {
		go func() {
			for tick := time.Tick(250 * time.Millisecond); ; {
				select {
				case <-r.ctx.Done():
					return
				case <-tick:
					if err := folder.CheckOutput(); err != nil {
						r.stop(err)
					}
				}
			}
		}()
	}
	return timeLimit.Stop
}

// failureOf words for the caller why a command that was started gave no answer.
func failureOf(err error) *api.Error {
	if exit, ok := errors.AsType[*process.ExitError](err); ok {
		failure := api.ExecutionFailed.Errorf("the command failed (%v)", exit)
		if exit.Code >= 0 {
			failure.ExitCode = &exit.Code
		}
		return failure
	}
	if start, ok := errors.AsType[*fs.PathError](err); ok {
		// The path stays with the publisher.
		return api.ExecutionFailed.Errorf("the command could not be started: %v", start.Err).WithHint("tell the publisher")
	}
	failure := wire.AsError(err, api.ExecutionFailed)
	failure.Retryable = false
	return failure
}
