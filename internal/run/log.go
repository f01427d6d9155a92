package run

import (
	"context"
	"log/slog"
)

func (e *Engine) log(r *Run, outcome *record, stderr *stderrWriter) {
	level, word := slog.LevelInfo, "ok"
	if outcome.Failure != nil {
		level, word = slog.LevelWarn, string(outcome.Failure.Code)
	}
	attrs := []slog.Attr{
		slog.String("run_id", outcome.ID),
		slog.String("caller", r.request.Caller.Label),
		slog.String("address", r.request.Caller.Address),
		slog.String("outcome", word),
		slog.Int64("duration_ms", outcome.Finished.Sub(outcome.Created).Milliseconds()),
		slog.Int("input_bytes", len(r.request.Input)),
		slog.Int("output_bytes", len(outcome.Log.Output)),
		slog.Int64("stderr_bytes", stderr.Total),
	}
	if outcome.Failure != nil {
		attrs = append(attrs, slog.String("error", outcome.Failure.Message), slog.String("stderr", stderr.String()))
	}
	e.config.Log.LogAttrs(context.Background(), level, "run", attrs...)
}
