package engine

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"relay/caller/api"
	"relay/conversation"
	"relay/internal/exec/process"
	"relay/internal/redact"
	"relay/internal/text"
	"relay/internal/wire"
)

// tailBytes is how much of the end of stdout or stderr is shown.
const tailBytes = 4096

// work takes an admitted run to its outcome.
func (e *Engine) work(r *run) {
	if named := r.request.Caller.Principal; named != nil {
		defer context.AfterFunc(named.Context, func() { r.cancel("the caller's key was revoked, or expired") })()
	}
	stderr := &stderrWriter{TailBuffer: text.TailBuffer{Limit: tailBytes}}
	var answer answer
	err := e.awaitSlot(r)
	if err == nil {
		answer, err = e.execute(r, stderr)
	}
	outcome := e.conclude(r, answer, err, stderr)
	e.log(r, &outcome, stderr)
	e.retire(r, outcome)
}

func (e *Engine) awaitSlot(r *run) error {
	if r.approved != nil {
		e.awaitApproval(r)
	}
	select {
	case <-r.granted:
		return context.Cause(r.ctx) // the usual case needs no timer
	default:
	}
	select {
	case <-r.granted:
	case <-r.ctx.Done():
	case <-time.After(e.config.QueueTimeout):
		r.stop(api.QueueTimeout.Errorf("the run waited for the limit of %g seconds without starting (--queue-timeout)", e.config.QueueTimeout.Seconds()))
	}
	return context.Cause(r.ctx)
}

// answer is what a command gave, less the result, which the run's log holds.
type answer struct {
	reply     *api.Reply
	thread    string
	untouched bool
	usage     *api.Usage
}

func (e *Engine) execute(r *run, stderr *stderrWriter) (answer, error) {
	reply := &api.Reply{Capability: e.config.Name, RunID: r.ID()}
	output := &outputWriter{run: r, limit: e.config.MaxOutputBytes}
	if e.config.ShareStderr {
		stderr.report = r.progress
	}
	maskedOutput, maskedStderr := redact.NewWriter(output, e.config.Secrets), redact.NewWriter(stderr, e.config.Secrets)
	job := &Job{RunID: r.ID(), Caller: r.request.Caller, Input: r.request.Input, Folder: r.request.Folder, Output: maskedOutput, Stderr: maskedStderr}
	job.Drafts = redact.NewWriter(draftWriter{r}, e.config.Secrets)
	job.Progress = func(line string) { r.progress(redact.String(line, e.config.Secrets)) }
	if turn := r.turn; turn != nil {
		turn.history = turn.source.History()
		job.History, reply.ConversationID = turn.history, turn.claim.ID()
		if turn.forks() {
			job.Branched = func() { e.releaseSource(turn) }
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
	if err == nil && job.Folder != nil {
		reply.Files, err = job.Folder.Collect()
	}
	if err != nil {
		failure := failureOf(err)
		failure.Message = text.Head(redact.String(failure.Message, e.config.Secrets), tailBytes)
		return answer{untouched: job.Untouched, usage: job.Usage}, failure
	}
	reply.HistoryTruncated, reply.ThreadRestarted, reply.Usage = job.History.Truncated && !job.Resumed, job.Restarted, job.Usage
	reply.AnswerTruncated = job.Truncated
	return answer{reply: reply, thread: job.Thread, usage: job.Usage}, nil
}

// attempt keeps a panic to the run that caused it.
func (e *Engine) attempt(r *run, job *Job) (err error) {
	defer func() {
		if fault, ok := errors.AsType[*panicError](err); ok {
			e.config.Log.Error("a fault in relay ended a run", "run_id", r.ID(), "error", redact.String(fault.Error(), e.config.Secrets), "stack", string(fault.stack))
			err = api.ExecutionFailed.Errorf("a fault in relay ended the run").WithHint("tell the publisher, whose log has the details under run_id")
		}
	}()
	defer Recover(func(fault error) { err = fault })
	return e.config.Executor.Execute(r.ctx, job)
}

// watchLimits stops a run that lasts too long or fills its output folder.
func (e *Engine) watchLimits(r *run) (stop func() bool) {
	timeLimit := time.AfterFunc(e.config.ExecutionTimeout, func() {
		r.stop(api.ExecutionTimeout.Errorf("the command ran past the time limit of %g seconds (--execution-timeout)", e.config.ExecutionTimeout.Seconds()))
	})
	if folder := r.request.Folder; folder != nil {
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

// conclude saves the outcome, and records the turn only once that has worked.
func (e *Engine) conclude(r *run, answer answer, err error, stderr *stderrWriter) (outcome record) {
	r.update(func(record *record) {
		record.Log.publish(len(record.Log.Output))
		record.Log.seen = len(record.Log.Entries)
		outcome = *record
	})
	outcome.Finished = time.Now()
	sharedStderr := ""
	if e.config.ShareStderr {
		sharedStderr = stderr.String()
	}
	if err == nil {
		answer.reply.Stderr = sharedStderr
		if err = e.saveSuccess(r, &outcome, answer); err == nil {
			return outcome
		}
	}
	r.request.Folder.Remove()
	outcome.Reply, outcome.Folder = nil, ""
	snapshot := r.turn.abandon(!outcome.Started.IsZero() && !answer.untouched)
	fail := func(err error) {
		outcome.Failure = wire.AsError(err, api.Cancelled)
		outcome.Failure.RunID, outcome.Failure.Stderr, outcome.Failure.Usage = r.ID(), sharedStderr, answer.usage
		outcome.Failure.Output = string(text.Tail(outcome.Log.Output, tailBytes))
	}
	fail(err)
	if err := e.journal.save(&outcome, snapshot); err != nil {
		fail(failureOf(wire.Storage(err)))
	}
	return outcome
}

func (e *Engine) saveSuccess(r *run, outcome *record, answer answer) error {
	outcome.Reply = answer.reply
	if folder := r.request.Folder; len(answer.reply.Files) > 0 {
		folder.Finish()
		outcome.Folder = folder.Name
	} else {
		folder.Remove()
	}
	var turn conversation.Turn
	var snapshot *conversation.Snapshot
	if r.turn != nil {
		turn = conversation.Turn{User: string(r.request.Input), Assistant: resultOf(outcome.Log.Output), Thread: answer.thread}
		r.turn.claim.SetHistory(r.turn.history)
		snapshot = r.turn.claim.Snapshot(turn)
	}
	if err := e.journal.save(outcome, snapshot); err != nil {
		return failureOf(wire.Storage(err))
	}
	if r.turn != nil {
		r.turn.claim.Record(turn)
	}
	return nil
}

// retire frees the slot in the same step as it shows the outcome, so a caller
// who has the one can count on the other.
func (e *Engine) retire(r *run, outcome record) {
	e.mu.Lock()
	defer e.mu.Unlock()
	r.stop(nil)
	r.turn.release()
	e.queue.remove(r)
	delete(e.pending, r)
	r.request.Caller.Principal.Finished()
	r.update(func(record *record) {
		record.Finished, record.Reply, record.Failure, record.Folder = outcome.Finished, outcome.Reply, outcome.Failure, outcome.Folder
	})
	r.request, r.turn = Request{}, nil
	e.shelve(r, false)
	close(r.done)
}
