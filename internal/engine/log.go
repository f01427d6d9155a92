package engine

import (
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"relay/caller/api"
	"relay/internal/auth"
)

// Account is what a finished run came to.
type Account struct {
	RunID, Capability, Caller, Address string
	// Named says that Caller is the name of a key.
	Named bool
	// Outcome is "ok" or an error code.
	Outcome  string
	Duration time.Duration
	// Params and Input are as the caller sent them, secrets and all.
	Params            jsontext.Value
	Input, Output     []byte
	FilesIn, FilesOut []api.File
	Usage             *api.Usage
}

// OK is the outcome of a run that succeeded.
const OK = "ok"

func (e *Engine) account(outcome *record, input, output []byte) Account {
	a := Account{
		RunID: outcome.ID, Capability: e.config().Name, Caller: outcome.Caller, Address: outcome.Address, Named: strings.HasPrefix(outcome.CallerID, auth.KeyPrefix),
		Outcome: OK, Duration: outcome.Finished.Sub(outcome.Created), Params: outcome.Params, Input: input, Output: output, FilesIn: outcome.Attached, FilesOut: outcome.files(),
	}
	if outcome.Failure != nil {
		a.Outcome, a.Usage = string(outcome.Failure.Code), outcome.Failure.Usage
	} else {
		a.Usage = outcome.Reply.Usage
	}
	return a
}

func (e *Engine) log(r *run, outcome *record, stderr *stderrWriter) {
	a, level := e.account(outcome, r.request.Input, r.body.Log.Output), slog.LevelInfo
	r.config.OnFinish(a)
	attrs := []slog.Attr{
		slog.String("run_id", a.RunID),
		slog.String("caller", a.Caller),
		slog.String("address", a.Address),
		slog.String("outcome", a.Outcome),
		slog.Int64("duration_ms", a.Duration.Milliseconds()),
		slog.Int("input_bytes", len(a.Input)),
		slog.Int("output_bytes", len(a.Output)),
		slog.Int64("stderr_bytes", stderr.Total),
	}
	if outcome.Failure != nil {
		level, attrs = slog.LevelWarn, append(attrs, slog.String("error", outcome.Failure.Message), slog.String("stderr", stderr.String()))
	}
	e.config().Log.LogAttrs(context.Background(), level, "run", attrs...)
}
