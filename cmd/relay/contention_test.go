//go:build unix

package main_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"relay/internal/test/testkit"
)

func TestUnreadLogHoldsUpNothing(t *testing.T) {
	t.Parallel()
	unread, log, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer unread.Close()
	defer log.Close()
	cmd := testkit.Command(t, "serve", "--port", "0", "--", "sh", "-c", "head -c 4000 /dev/zero >&2; exit 1")
	cmd.Stderr = log
	relay := testkit.StartRelay(t, cmd)
	for range 10 { // each line takes 16 KB once escaped
		relay.Call(t, "ask", "--json", "x").Failure(t, 1, "EXECUTION_FAILED")
	}
	relay.Signal(t, syscall.SIGTERM)
	if code := relay.Wait(t).Code; code != 0 {
		t.Errorf("exit %d", code)
	}
}

func TestWaitingTurnsKeepTheSlotFromNewcomers(t *testing.T) {
	t.Parallel()
	relay, _ := testkit.ServeScript(t, "sleep 0.02; echo x", "--max-concurrency", "1")
	id := relay.Call(t, "ask", "--json", "--new-conversation", "x").Reply(t).Text("conversation_id")
	var turns, newcomers []*testkit.Process
	for range 12 {
		turns = append(turns, testkit.Start(t, relay.Caller(t, "ask", "--json", "--conversation", id, "x")))
		newcomers = append(newcomers, testkit.Start(t, relay.Caller(t, "ask", "--json", "x")))
	}
	for _, p := range append(turns, newcomers...) {
		// A refusal has no run ID: only a run that was accepted has one.
		if result := p.Wait(t); result.Code != 0 && result.Failure(t, 1, "BUSY").Text("run_id") != "" {
			t.Errorf("accepted, then refused: %s", result.Stderr)
		}
	}
}

func TestOverflowOnTheWayOutStillStopsTheTree(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "setsid")
	const runs = 15
	relay, dir := testkit.ServeScript(t, "setsid sleep 300 & echo $! >>pids; sleep 0.02; echo 123456789012345", "--max-output-bytes", "10")
	for range runs {
		relay.Call(t, "ask", "--json", "x").Failure(t, 1, "OUTPUT_TOO_LARGE")
	}
	testkit.Gone(t, dir.Pids(t, runs)...)
}

func TestEmptyConversationFlagWarnsAndStderrIsSharedOnSuccess(t *testing.T) {
	t.Parallel()
	relay, _ := testkit.ServeScript(t, "echo careful >&2; cat", "--share-stderr")
	result := relay.Call(t, "ask", "--json", "--conversation", "", "x")
	if result.Reply(t).Text("stderr") != "careful\n" || !strings.Contains(result.Stdout, "--conversation was empty") {
		t.Errorf("got %s", result.Stdout)
	}
}
