package run

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"relay/conversation"
	"relay/internal/process"
	"relay/internal/redact"
	"relay/internal/text"
	"relay/internal/wire"
)

// tailBytes is how much of the end of stdout or stderr is shown.
const tailBytes = 4096

// work takes an admitted run to its outcome.
func (e *Engine) work(r *Run) {
	stderr := &stderrWriter{TailBuffer: text.TailBuffer{Limit: tailBytes}}
	var reply *wire.Reply
	err := e.awaitSlot(r)
	if err == nil {
		reply, err = e.execute(r, stderr)
	}
	outcome := e.conclude(r, reply, err, stderr)
	e.log(r, &outcome, stderr)
	e.retire(r, outcome)
}

func (e *Engine) awaitSlot(r *Run) error {
	select {
	case <-r.granted:
	case <-r.ctx.Done():
	case <-time.After(e.config.QueueTimeout):
		r.stop(wire.QueueTimeout.Errorf("the run waited for the limit of %g seconds without starting (--queue-timeout)", e.config.QueueTimeout.Seconds()))
	}
	return context.Cause(r.ctx)
}

// execute returns the reply, less its result.
func (e *Engine) execute(r *Run, stderr *stderrWriter) (*wire.Reply, error) {
	reply := &wire.Reply{Capability: e.config.Name, RunID: r.ID()}
	output := &outputWriter{run: r, limit: e.config.MaxOutputBytes}
	if e.config.ShareStderr {
		stderr.report = r.progress
	}
	maskedOutput, maskedStderr := redact.NewWriter(output, e.config.Secrets), redact.NewWriter(stderr, e.config.Secrets)
	job := &Job{RunID: r.ID(), Input: r.request.Input, Folder: r.request.Folder, Output: maskedOutput, Stderr: maskedStderr}
	if r.claim != nil {
		job.History = r.claim.History()
		reply.ConversationID, reply.HistoryTruncated = r.claim.ID(), job.History.Truncated
	}

	stopWatching := e.watchLimits(r)
	err := e.config.Executor.Execute(r.ctx, job)
	stopWatching()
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
		return nil, failureOf(err)
	}
	return reply, nil
}

// watchLimits stops a run that lasts too long or fills its output folder.
func (e *Engine) watchLimits(r *Run) (stop func() bool) {
	timeLimit := time.AfterFunc(e.config.Timeout, func() {
		r.stop(wire.ExecutionTimeout.Errorf("the command ran past the time limit of %g seconds (--execution-timeout)", e.config.Timeout.Seconds()))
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
func failureOf(err error) *wire.Error {
	if exit, ok := errors.AsType[*process.ExitError](err); ok {
		failure := wire.ExecutionFailed.Errorf("the command failed (%v)", exit)
		if exit.Code >= 0 {
			failure.ExitCode = &exit.Code
		}
		return failure
	}
	if start, ok := errors.AsType[*fs.PathError](err); ok {
		// The path stays with the publisher.
		return wire.ExecutionFailed.Errorf("the command could not be started: %v", start.Err).WithHint("tell the publisher")
	}
	failure := wire.AsError(err, wire.ExecutionFailed)
	failure.Retryable = false
	return failure
}

// conclude saves the outcome, and records the turn only once that has worked.
func (e *Engine) conclude(r *Run, reply *wire.Reply, err error, stderr *stderrWriter) (outcome record) {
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
		reply.Stderr = sharedStderr
		if err = e.saveSuccess(r, &outcome, reply); err == nil {
			return outcome
		}
	}
	r.request.Folder.Remove()
	outcome.Reply, outcome.Folder = nil, ""
	var snapshot *conversation.Snapshot
	if r.claim != nil && r.turnIsDue() {
		snapshot = r.claim.Snapshot()
	}
	fail := func(err error) {
		outcome.Failure = wire.AsError(err, wire.Cancelled)
		outcome.Failure.RunID, outcome.Failure.Stderr = r.ID(), sharedStderr
		outcome.Failure.Output = string(text.Tail(outcome.Log.Output, tailBytes))
	}
	fail(err)
	if err := e.journal.save(&outcome, snapshot); err != nil {
		fail(failureOf(wire.Storage(err)))
	}
	return outcome
}

func (e *Engine) saveSuccess(r *Run, outcome *record, reply *wire.Reply) error {
	outcome.Reply = reply
	if folder := r.request.Folder; len(reply.Files) > 0 {
		folder.Finish()
		outcome.Folder = folder.Name
	} else {
		folder.Remove()
	}
	var turn conversation.Turn
	var snapshot *conversation.Snapshot
	if r.claim != nil {
		turn = conversation.Turn{User: string(r.request.Input), Assistant: resultOf(outcome.Log.Output)}
		snapshot = r.claim.Snapshot(turn)
	}
	if err := e.journal.save(outcome, snapshot); err != nil {
		return failureOf(wire.Storage(err))
	}
	if r.claim != nil {
		r.claim.Record(turn)
	}
	return nil
}

// retire frees the slot in the same step as it shows the outcome, so a caller
// who has the one can count on the other.
func (e *Engine) retire(r *Run, outcome record) {
	e.mu.Lock()
	defer e.mu.Unlock()
	r.stop(nil)
	r.releaseTurn()
	e.queue.remove(r)
	r.update(func(record *record) {
		record.Finished, record.Reply, record.Failure, record.Folder = outcome.Finished, outcome.Reply, outcome.Failure, outcome.Folder
	})
	r.request, r.claim = Request{}, nil
	e.shelve(r, false)
	close(r.done)
}
