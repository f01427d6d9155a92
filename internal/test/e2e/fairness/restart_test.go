package fairness_test

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"relay/internal/test/testkit"
)

func TestARunThatAwaitedApprovalInACrashMayBeSentAgain(t *testing.T) {
	t.Parallel()
	relay := testkit.Serve(t, "--state-dir", t.TempDir(), "--approve", "cat")
	ann := invite(t, relay, "ann")
	send := func() string {
		return accepted(t, testkit.Decode(t, ann.send("POST", "/v1/runs", `{"input":"x"}`, "Idempotency-Key", "k")))
	}
	first := send()
	restart(t, relay, os.Kill)
	if failure := ann.call("result", first).Failure(t, 1, "INTERRUPTED"); failure["retryable"] != true || strings.Contains(failure.Text("hint"), "part of its work") {
		t.Errorf("got %v", failure)
	}
	second := send()
	relay.Own(t, "approve", second).Reply(t)
	ann.call("result", second).Reply(t)
}

func TestQuestionsThatWaitForAnAssignedRoleAreAnsweredAfterARestart(t *testing.T) {
	for _, drain := range []string{"0", "1m"} {
		t.Run("drain "+drain, func(t *testing.T) {
			t.Parallel()
			relay, dir := testkit.ServeScript(t, testkit.Hold+"; cat", "--rooms", "--state-dir", t.TempDir(), "--drain-timeout", drain)
			asker := holder{t, relay, testkit.LinkKey(relay.OpenRoom(t, "r", "A", "--assign", "BOT=sh")["A"].URL)}
			for _, question := range []string{"running", "second", "third"} {
				asker.call("room", "ask", "BOT", question, "--wait", "0")
			}
			dir.Pids(t, 1)
			relay.Signal(t, syscall.SIGTERM)
			if drain == "0" {
				relay.Wait(t)
			}
			testkit.Eventually(t, "the relay is stopping", func() bool {
				response, err := asker.open("GET", "/readyz", "")
				return err != nil || response.Body.Close() == nil && response.StatusCode == 503
			})
			dir.Release(t)
			relay.Wait(t)
			restart(t, relay, os.Kill)
			// The inbox, since asking again could make a new question.
			var answers string
			testkit.Eventually(t, "each question has its reply", func() bool {
				for _, message := range asker.call("room", "inbox").Reply(t).List("messages") {
					if message["from"] == "BOT" && message["type"] == "REPLY" {
						answers += "\x00" + message.Text("body")
					}
				}
				return strings.Count(answers, "\x00") == 3
			})
			if replies := strings.Split(answers, "\x00"); !strings.Contains(replies[2], "second") || !strings.Contains(replies[3], "third") {
				t.Errorf("got %q", replies[1:])
			}
		})
	}
}
