package agents_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/browser"
	"relay/internal/test/testkit/mockmodel"
)

// largeDiff edits the checkout and returns a diff that is too long for one
// argument, with text that careless quoting or encoding would alter.
func largeDiff(t *testing.T, lab *agentlab.Lab) string {
	t.Helper()
	write := func(operator string) {
		var source strings.Builder
		for i := range 1600 {
			fmt.Fprintf(&source, "\tif total %s %d { log(\"größe <%d> & 合計 \\n $HOME 🙂\") }\n", operator, i, i)
		}
		lab.Write(t, "totals.go", source.String())
	}
	write("<")
	lab.Commit(t)
	write("<=")
	diff := lab.Git(t, "diff")
	if len(diff) < 200<<10 {
		t.Fatalf("the diff has only %d bytes", len(diff))
	}
	return diff
}

// review runs `git diff | relay ask --json FLAGS "review this" -`.
func review(t *testing.T, relay *testkit.Relay, diff string, flags ...string) testkit.Object {
	t.Helper()
	ask := relay.Caller(t, append(append([]string{"ask", "--json"}, flags...), "review this", "-")...)
	ask.Stdin = strings.NewReader(diff)
	return testkit.Run(t, ask).Reply(t)
}

func TestCodexReviewsALargeDiff(t *testing.T) {
	lab := agentlab.Codex(t)
	diff := largeDiff(t, lab)
	relay := lab.Serve(t, "--", "codex", "exec")
	const answer = "Two findings:\n\n  1. `<=` is off by one.\n  2. größe is never read."
	lab.Model.Script(mockmodel.Say(answer))

	reply := review(t, relay, diff)

	if reply.Text("result") != answer || reply.Text("capability") != "codex" {
		t.Errorf("want the model's answer alone, from codex; got %.2000v", reply)
	}
	if seen := lab.Model.Last(t).Text(mockmodel.User); !strings.Contains(seen, "review this\n\n"+diff) {
		t.Errorf("the model did not get the prompt and all %d bytes of the diff; it got %d bytes", len(diff), len(seen))
	}
}

func TestCodexAnswersAFollowUp(t *testing.T) {
	lab := agentlab.Codex(t)
	diff := largeDiff(t, lab)
	relay := lab.Serve(t, "--", "codex", "exec")
	lab.Model.Script(mockmodel.Say("The bound is off by one."), mockmodel.Say("Use < again."))
	id := review(t, relay, diff, "--new-conversation").Text("conversation_id")

	reply := relay.Call(t, "ask", "--json", "--conversation", id, "how do I fix it?").Reply(t)

	if reply.Text("result") != "Use < again." || reply.Text("conversation_id") != id || reply["history_truncated"] == true {
		t.Errorf("want the second answer in %s with nothing left out, got %.2000v", id, reply)
	}
	rest := lab.Model.Last(t).Text(mockmodel.User)
	for _, part := range []string{"User: review this\n\n" + diff, "Assistant: The bound is off by one.", "User: how do I fix it?"} {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("the model did not see, in its place: %.100q", part)
		}
	}
}

func TestCodexAnswersFromTheBrowser(t *testing.T) {
	lab := agentlab.Codex(t)
	relay := lab.Serve(t, "--", "codex", "exec")
	const prompt, answer = "what does größe mean?", "It means <b>size</b>."
	lab.Model.Script(mockmodel.Say(answer))

	if shown := browser.Ask(t, relay.URL, testkit.Key, prompt); shown != answer {
		t.Errorf("the page shows %q, want %q", shown, answer)
	}
	if !strings.Contains(lab.Model.Last(t).Text(mockmodel.User), prompt) {
		t.Errorf("the model did not get %q", prompt)
	}
}

func TestCodexModelErrorFailsTheRun(t *testing.T) {
	lab := agentlab.Codex(t)
	relay := lab.Serve(t, "--", "codex", "exec")
	const cause = "the model is out of order"
	lab.Model.Script(mockmodel.Fail(http.StatusBadRequest, cause))

	result := relay.Call(t, "ask", "--json", "review this")

	failure := result.Failure(t, 1, "EXECUTION_FAILED")
	if failure["exit_code"] != 1.0 || failure.Text("run_id") == "" {
		t.Errorf("want exit_code 1 and a run_id, got %v", failure)
	}
	// Codex explains itself on stderr, which is for the publisher alone.
	if strings.Contains(result.Stderr, cause) {
		t.Errorf("the caller saw Codex's stderr: %s", result.Stderr)
	}
	testkit.Eventually(t, "the publisher's log has the cause", func() bool {
		return strings.Contains(relay.Stderr.String(), cause)
	})
}
