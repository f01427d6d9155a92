package main_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

// asCaller runs commands under --json and one caller ID.
func asCaller(t *testing.T, r *testkit.Relay, id string) func(command string, args ...string) testkit.Result {
	return func(command string, args ...string) testkit.Result {
		return r.Call(t, append([]string{command, "--json", "--caller-id", id}, args...)...)
	}
}

const echoUnlessFailing = `all=$(cat); case $all in *fail) exit 1;; *slow) ` + testkit.Hold + `;; esac; echo "[$all]"`

func TestContinueFollowsTheLatestRequest(t *testing.T) {
	t.Parallel()
	r, _ := testkit.ServeScript(t, echoUnlessFailing)
	ann, bob := asCaller(t, r, "ann"), asCaller(t, r, "bob")
	older := ann("ask", "--new-conversation", "older").Reply(t).Text("conversation_id")
	lone := ann("ask", "one").Reply(t).Text("run_id")
	bob("ask", "--continue", "two").Failure(t, 1, "CONVERSATION_NOT_FOUND")
	ann("ask", "--continue", "fail").Failure(t, 1, "EXECUTION_FAILED")
	second := ann("ask", "--continue", "--idempotency-key", "k", "two").Reply(t)
	wantContains(t, second.Text("result"), "[one]", "two")
	wantAbsent(t, second.Text("result"), "older", "fail")
	id := second.Text("conversation_id")
	wantFields(t, ann("ask", "--continue", "--idempotency-key", "k", "two").Reply(t), second)
	ann("ask", "--continue", "fail").Failure(t, 1, "EXECUTION_FAILED")
	wantFields(t, ann("runs").Reply(t).List("runs")[0], testkit.Object{"status": "failed", "conversation_id": id})
	wantFields(t, ann("ask", "--continue", "three\x1b").Reply(t), testkit.Object{"conversation_id": id})

	listed := ann("conversations").Reply(t).List("conversations")
	if len(listed) != 2 {
		t.Fatalf("got %v", listed)
	}
	wantFields(t, listed[0], testkit.Object{"conversation_id": id, "title": "one", "turns": 3.0})
	wantFields(t, listed[1], testkit.Object{"conversation_id": older, "turns": 1.0})
	wantFields(t, ann("conversations", id).Reply(t).List("turns")[0], testkit.Object{"run_id": lone, "input": "one", "result": "[one]"})
	shown := r.Call(t, "conversations", "--caller-id", "ann", id).Stdout
	wantContains(t, shown, "> one\n[one]\n", "> three")
	wantAbsent(t, shown, "\x1b")
	wantOutput(t, bob("conversations"), `{"conversations":[]}`+"\n")
	bob("conversations", id).Failure(t, 1, "CONVERSATION_FORBIDDEN")

	ann("ask", "fail").Failure(t, 1, "EXECUTION_FAILED")
	wantContains(t, ann("ask", "--continue", "x").Failure(t, 1, "CONVERSATION_NOT_FOUND").Text("message"), "without an answer")
	ann("forget", id).Reply(t)
	ann("result", lone).Failure(t, 1, "RUN_NOT_FOUND")
}

func TestAConversationIsListedDuringItsFirstTurn(t *testing.T) {
	t.Parallel()
	r, dir := testkit.ServeScript(t, echoUnlessFailing, "--max-concurrency", "2")
	ann := asCaller(t, r, "ann")
	id := ann("ask", "--new-conversation", "--detach", "slow").Reply(t).Text("conversation_id")
	wantFields(t, ann("runs").Reply(t).List("runs")[0], testkit.Object{"status": "running", "conversation_id": id})
	wantFields(t, ann("conversations").Reply(t).List("conversations")[0], testkit.Object{"conversation_id": id, "turns": 1.0, "running": true})
	wantFields(t, ann("conversations", id).Reply(t).List("turns")[0], testkit.Object{"status": "running", "input": "slow"})
	ann("ask", "--continue", "next").Failure(t, 1, "BUSY")
	ann("ask", "--conversation", id, "next").Failure(t, 1, "BUSY")
	dir.Release(t)
	wantFields(t, ann("ask", "--continue", "--retry", "30s", "next").Reply(t), testkit.Object{"conversation_id": id})
}

func TestContinueOutlivesTheRunAndACrash(t *testing.T) {
	t.Parallel()
	args := []string{"--state-dir", filepath.Join(t.TempDir(), "state"), "--max-history-bytes", "2000000", "--", "tail", "-c", "3"}
	r := testkit.Serve(t, args...)
	ann := asCaller(t, r, "ann")
	ann("ask", "older").Reply(t)
	large := strings.Repeat(`é"`, 30_000)
	first := ann("ask", "--new-conversation", large).Reply(t)
	id, runs := first.Text("conversation_id"), []string{first.Text("run_id")}
	for range 3 { // more than one page
		runs = append(runs, ann("ask", "--continue", large).Reply(t).Text("run_id"))
	}
	ann("forget", runs...).Reply(t)
	r.Signal(t, os.Kill)
	r.Wait(t)

	ann = asCaller(t, testkit.Serve(t, args...), "ann")
	wantFields(t, ann("ask", "--continue", "end").Reply(t), testkit.Object{"conversation_id": id})
	turns := ann("conversations", id).Reply(t).List("turns")
	if len(turns) != 5 || turns[3].Text("input") != large || turns[4].Text("input") != "end" {
		t.Errorf("got %d turns, or other text", len(turns))
	}
}

func TestConversationsAreUnsupportedByAnOlderServer(t *testing.T) {
	t.Parallel()
	old := (&testkit.Legacy{}).Start(t)
	for _, args := range [][]string{{"conversations"}, {"conversations", "conv_a"}, {"ask", "--continue", "hi"}} {
		run(t, append(args, "--json", "--target", old.URL, "--access-key", testkit.Key)...).Failure(t, 1, "UNSUPPORTED")
	}
}

func TestTheReleasedCallerStillReadsAFailedTurn(t *testing.T) {
	t.Parallel()
	r, _ := testkit.ServeScript(t, echoUnlessFailing)
	for _, stream := range []string{"--stream=false", "--stream"} {
		ask := r.Caller(t, "ask", "--json", "--caller-id", "ann", "--new-conversation", stream, "fail")
		wantContains(t, testkit.Run(t, testkit.AsReleased(t, ask)).Stderr, "EXECUTION_FAILED")
	}
}
