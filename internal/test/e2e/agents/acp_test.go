package agents_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
)

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func grokWrite(path string) mockmodel.Reply {
	return mockmodel.Call("write", object{"file_path": path, "content": "written\n"})
}

// grokGivesUp insists that the last of the replies is refused, at which grok ends its turn.
func grokGivesUp(t *testing.T, lab *agentlab.Lab, relay *testkit.Relay, replies ...mockmodel.Reply) {
	t.Helper()
	lab.Model.Script(replies...)
	if failure := relay.Call(t, "ask", "--json", "try it").Failure(t, 1, "EXECUTION_FAILED"); !strings.Contains(failure.Text("message"), "refused permission") {
		t.Errorf("got %v", failure)
	}
}

func TestGrokEditsOnlyItsWorkspaceAndKeepsItsSession(t *testing.T) {
	t.Parallel()
	lab := agentlab.Grok(t)
	relay := lab.Serve(t, "--agent", "grok", "--allow-write", "--model", "mock")
	ask, inside, outside := asker(t, lab, relay), filepath.Join(lab.Checkout, "new.txt"), filepath.Join(lab.Home, "new.txt")

	first := ask("apples", fresh, grokWrite(inside).After("Let me write."))
	shell := mockmodel.Call("run_terminal_command", object{"command": "echo written >'" + outside + "'", "description": "write"})
	second := ask("cider", in(first))
	sawAnswers(t, lab, "apples")
	grokGivesUp(t, lab, relay, grokWrite(outside))
	grokGivesUp(t, lab, relay, shell)
	if !exists(inside) || exists(outside) || second["thread_restarted"] != nil {
		t.Errorf("written inside: %v, outside: %v; the follow-up is %v", exists(inside), exists(outside), second)
	}

	if err := os.RemoveAll(filepath.Join(lab.Home, ".grok", "sessions")); err != nil {
		t.Fatal(err)
	}
	if third := ask("perry", in(first)); third["thread_restarted"] != true || !strings.Contains(lab.Model.Last(t).Text(mockmodel.User), "answer to cider") {
		t.Errorf("want a new session with the transcript, got %v", third)
	}

	lab.Model.Script(mockmodel.Fail(http.StatusBadRequest, "no such model"))
	if result := relay.Call(t, "ask", "pears"); result.Code == 0 || !strings.Contains(result.Stderr, "no such model") {
		t.Errorf("want the model's error, got %+v", result)
	}
}

func TestGrokWorksInTheSandbox(t *testing.T) {
	t.Parallel()
	testkit.NeedSandbox(t)
	lab := agentlab.Grok(t)
	relay := lab.Serve(t, "--agent", "grok", "--sandbox", "--sandbox-write", filepath.Join(lab.Home, ".grok"),
		"--sandbox-connect", strings.TrimPrefix(lab.Model.URL, "http://127.0.0.1:"))
	notes, written := lab.Write(t, "notes.txt", "buy milk"), filepath.Join(lab.Checkout, "new.txt")
	grokGivesUp(t, lab, relay, mockmodel.Call("read_file", object{"target_file": notes}), grokWrite(written))
	if seen := lab.Model.Last(t).Text(mockmodel.Tool); !strings.Contains(seen, "buy milk") || exists(written) {
		t.Errorf("want a read and no write, got: %s", seen)
	}
}

func TestGeminiAnswersOverACP(t *testing.T) {
	t.Parallel()
	lab := agentlab.Gemini(t)
	relay := lab.Serve(t, "--agent", "acp", "--allow-write", "--", "gemini", "--acp", "--skip-trust")
	written := filepath.Join(lab.Checkout, "new.txt")
	lab.Model.Script(mockmodel.Call("write_file", object{"file_path": written, "content": "written\n"}), mockmodel.Say("answer to apples"), mockmodel.Say("answer to cider"))
	first := relay.Call(t, "ask", "--json", "--new-conversation", "apples").Reply(t)
	second := relay.Call(t, "ask", "--json", "--conversation", first.Text("conversation_id"), "cider").Reply(t)
	sawAnswers(t, lab, "apples")
	if first.Text("result") != "answer to apples" || second.Text("result") != "answer to cider" || second["thread_restarted"] != nil || !exists(written) {
		t.Errorf("written: %v; the replies are %v and %v", exists(written), first, second)
	}
}
