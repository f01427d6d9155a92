package run

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"strings"
	"time"
	"unicode/utf8"

	"relay/conversation"
	"relay/internal/process"
	"relay/internal/text"
	"relay/internal/wire"
)

// tailBytes is how much of the end of stdout or stderr a failure shows.
const tailBytes = 4096

// work takes an admitted run to its outcome.
func (e *Engine) work(r *Run) {
	output := &outputBuffer{limit: e.config.MaxOutputBytes, stop: r.Stop}
	stderr := &text.TailBuffer{Limit: tailBytes}
	if err := e.awaitSlot(r); err != nil {
		r.failure = wire.AsError(err, wire.Cancelled)
		r.failure.RunID = r.ID
	} else {
		e.execute(r, output, stderr)
	}
	e.retire(r)
	e.log(r, output, stderr)
	r.Stop(nil)
	close(r.done)
}

func (e *Engine) execute(r *Run, output *outputBuffer, stderr *text.TailBuffer) {
	job := &Job{RunID: r.ID, Input: r.request.Input, Output: output, Stderr: stderr}
	if r.claim != nil {
		job.History = r.claim.History()
	}
	limit := time.AfterFunc(e.config.Timeout, func() {
		r.Stop(wire.ExecutionTimeout.Errorf("the command ran past the time limit of %g seconds (--execution-timeout)", e.config.Timeout.Seconds()))
	})
	err := e.config.Executor.Execute(r.ctx, job)
	limit.Stop()
	if output.overflowed {
		// The command may have ended before the overflow could stop it.
		err = context.Cause(r.ctx)
	}
	if err != nil {
		r.failure = failureOf(err)
		r.failure.RunID = r.ID
		r.failure.Output = e.mask(string(text.Tail(output.kept, tailBytes)))
		if e.config.ShareStderr {
			r.failure.Stderr = e.mask(stderr.String())
		}
		return
	}
	r.reply = &wire.Reply{Capability: e.config.Name, RunID: r.ID, Result: string(bytes.TrimRight(output.kept, "\r\n"))}
	if e.config.ShareStderr {
		r.reply.Stderr = e.mask(stderr.String())
	}
	if r.claim != nil {
		r.claim.Record(conversation.Turn{User: string(job.Input), Assistant: r.reply.Result})
		r.reply.ConversationID, r.reply.HistoryTruncated = r.claim.ID(), job.History.Truncated
	}
	if !utf8.Valid(output.kept) {
		r.reply.Result, r.reply.ResultBase64 = strings.ToValidUTF8(r.reply.Result, "\ufffd"), output.kept
	}
}

// failureOf words an executor's error for the caller.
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
	failure.Retryable = false // the command has run
	return failure
}

func (e *Engine) mask(s string) string {
	for _, secret := range e.config.Secrets {
		s = strings.ReplaceAll(s, secret, "[redacted]")
	}
	return s
}

func (e *Engine) log(r *Run, output *outputBuffer, stderr *text.TailBuffer) {
	level, outcome := slog.LevelInfo, "ok"
	if r.failure != nil {
		level, outcome = slog.LevelWarn, string(r.failure.Code)
	}
	attrs := []slog.Attr{
		slog.String("run_id", r.ID),
		slog.String("caller", r.request.Caller.Label),
		slog.String("address", r.request.Caller.Address),
		slog.String("outcome", outcome),
		slog.Int64("duration_ms", time.Since(r.created).Milliseconds()),
		slog.Int("input_bytes", len(r.request.Input)),
		slog.Int("output_bytes", len(output.kept)),
		slog.Int64("stderr_bytes", stderr.Total),
	}
	if r.failure != nil {
		attrs = append(attrs, slog.String("error", r.failure.Message), slog.String("stderr", e.mask(stderr.String())))
	}
	e.config.Log.LogAttrs(context.Background(), level, "run", attrs...)
}

// outputBuffer keeps stdout up to the limit, and stops the run past it.
type outputBuffer struct {
	limit      int
	stop       func(why error)
	kept       []byte
	overflowed bool
}

func (b *outputBuffer) Write(p []byte) (int, error) {
	if b.overflowed {
		return len(p), nil
	}
	fits := text.Head(p, b.limit-len(b.kept))
	b.kept = append(b.kept, fits...)
	if b.overflowed = len(fits) < len(p); b.overflowed {
		b.stop(wire.OutputTooLarge.Errorf("the command wrote more than the limit of %d bytes (--max-output-bytes)", b.limit))
	}
	return len(p), nil
}
