//go:build unix

package main_test

import (
	"os"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

func TestAPauseHoldsTheQueueAndSurvivesARestart(t *testing.T) {
	t.Parallel()
	flags := []string{"--state-dir", t.TempDir(), "--max-concurrency", "1", "--max-queue", "1", "--queue-timeout", "3s"}
	relay, dir := testkit.ServeScript(t, testkit.Hold+"; cat", flags...)
	running := relay.Call(t, "ask", "--json", "--detach", "--idempotency-key", "k", "one").Reply(t).Text("run_id")
	queued := relay.Call(t, "ask", "--json", "--detach", "two").Reply(t).Text("run_id")
	relay.Own(t, "pause", "--message", "back after\nlunch").Reply(t)
	refusal := relay.Call(t, "ask", "--json", "three").Failure(t, 1, "PAUSED")
	wantFields(t, refusal, testkit.Object{"status": 503.0, "retryable": true, "message": "the publisher has paused this relay: back after lunch"})
	dir.Release(t)
	wantFields(t, relay.Call(t, "ask", "--json", "--idempotency-key", "k", "one").Reply(t), testkit.Object{"run_id": running, "result": "one"})
	if held := relay.Call(t, "result", "--json", "--wait", "4s", queued); held.Code != 3 {
		t.Errorf("the queued run was not held: %+v", held)
	}
	relay.Own(t, "resume").Reply(t)
	wantOutput(t, relay.Call(t, "result", queued), "two\n")

	relay.Own(t, "pause", "--for", "1h").Reply(t)
	relay.Signal(t, os.Kill)
	relay.Wait(t)
	relay = testkit.Serve(t, append(flags, "cat")...)
	if wait, _ := relay.Call(t, "ask", "--json", "x").Failure(t, 1, "PAUSED")["retry_after_seconds"].(float64); wait < 3000 {
		t.Errorf("the wait is %v seconds", wait)
	}
	relay.Own(t, "pause", "--for", "0.5s").Reply(t)
	wantOutput(t, relay.Call(t, "ask", "--retry", "50s", "x"), "x\n")
}

func TestServesHelpIsOneScreen(t *testing.T) {
	t.Parallel()
	if help := run(t, "serve", "--help").Stdout; strings.Count(help, "\n") > 24 || !strings.Contains(help, "relay serve -- ") {
		t.Errorf("got:\n%s", help)
	}
}
