package server_test

import (
	"context"
	"testing"

	"relay/internal/test/testkit"
	"relay/server"
)

func TestShutdownRefusesWhatHasNotStartedAndLetsTheRestFinish(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{})
	id := r.begin(t, "one")
	held := r.open(t, r.request(next(id, "hold")))
	r.Pids(t, 1)
	_, waiting := fillLine(t, r, id)

	done := background(func() error { return r.server.Shutdown(t.Context()) })
	for range maxWaitingTurns {
		has(t, (<-waiting).fails(t, 503, "SHUTTING_DOWN"), `{"retryable":true}`)
	}
	has(t, r.post(t, ask("late")).fails(t, 503, "SHUTTING_DOWN"), `{"retryable":true}`)
	r.Release(t)
	receive(held).ok(t)
	must(t, <-done)
}

func TestShutdownStopsWhatOutlastsItsContext(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{Command: sh("printf begun; " + testkit.Hold)})
	held := r.open(t, r.request(ask("")))
	command := r.Pids(t, 1)[0]
	// Nor may a caller that never finishes its request hold the shutdown up.
	r.open(t, r.head(invoke, length(10)))

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	must(t, r.server.Shutdown(ctx))
	if command.Alive() {
		t.Error("Shutdown returned while the command ran")
	}
	// The command did run, so repeating it may not be safe.
	has(t, receive(held).fails(t, 503, "SHUTTING_DOWN"), `{"retryable":false,"output":"begun"}`)
}
