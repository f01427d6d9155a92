package agents_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
)

func TestGeminiKeepsThreadsApart(t *testing.T) {
	t.Parallel()
	lab := agentlab.Gemini(t)
	geminiFiles(t, lab, map[string]string{"~/diary.txt": "dear diary"})
	ask := asker(t, lab, lab.Serve(t, "--agent", "gemini"))
	first := ask("apples and @"+lab.Home+"/diary.txt", fresh)
	seen := lab.Model.Last(t).Body
	if strings.Contains(seen, "dear diary") {
		t.Error("a file outside the workspace was sent")
	}
	threads := regexp.MustCompile(`/[\w/.-]+/\.gemini/tmp/[\w-]+`).FindString(seen)
	chats, _ := filepath.Glob(filepath.Join(threads, "chats", "*"))
	if len(chats) != 1 {
		t.Fatalf("want one thread in %q, got %q", threads, chats)
	}
	if ask("pears", fresh, geminiReads(chats...)...); strings.Contains(lab.Model.Last(t).Body, "apples") {
		t.Error("one caller read another's thread")
	}

	lab.Model.Script(mockmodel.Say("Noted."))
	own := lab.Enter(exec.Command("gemini", "--skip-trust", "--resume", "latest"))
	own.Stdin = strings.NewReader("quinces")
	if result := testkit.Run(t, own); result.Code != 0 || strings.Contains(lab.Model.Last(t).Body, "pears") {
		t.Errorf("the publisher landed in a caller's thread, or failed: %+v", result)
	}
	if again := ask("cider", in(first)); again["thread_restarted"] != nil || strings.Contains(lab.Model.Last(t).Body, "quinces") {
		t.Errorf("want the caller's own thread, got %v", again)
	}
}

func TestGeminiReportsCutAnswersRetriesAndSpending(t *testing.T) {
	t.Parallel()
	lab := agentlab.Gemini(t)
	relay, look := lab.Serve(t, "--agent", "gemini"), mockmodel.Call("list_directory", object{"dir_path": "."}).After("Let me look.")

	lab.Model.Script(mockmodel.Fail(http.StatusTooManyRequests, "slow down").Once(), look, mockmodel.Say("Steps 1 2 3, ").Cut())
	streamed := relay.Call(t, "ask", "--json", "--stream", "list the steps").Stdout
	for _, want := range []string{"trying the model again: 429", "slow down", `"text":"Let me look.`, `"result":"Steps 1 2 3, "`, `"answer_truncated":true`} {
		if !strings.Contains(streamed, want) {
			t.Errorf("want %s in %s\n%s", want, streamed, relay.Stderr)
		}
	}

	lab.Model.Script(look, mockmodel.Fail(http.StatusUnauthorized, "the key has expired"))
	if failed := relay.Call(t, "ask", "--json", "again"); !strings.Contains(failed.Stdout+failed.Stderr, "the publisher must log in") || !strings.Contains(failed.Stdout+failed.Stderr, `"input_tokens":100`) {
		t.Errorf("want the cause and the usage, got %+v\n%s", failed, relay.Stderr)
	}

	lab.Model.Script(look, mockmodel.Stall())
	asked, id := len(lab.Model.Requests()), relay.Call(t, "ask", "--json", "--detach", "think hard").Reply(t).Text("run_id")
	testkit.Eventually(t, "the model stalls", func() bool { return len(lab.Model.Requests()) == asked+2 })
	relay.Call(t, "cancel", id)
	if cancelled := relay.Call(t, "result", "--json", id); !strings.Contains(cancelled.Stdout+cancelled.Stderr, `"input_tokens":100`) {
		t.Errorf("want the usage, got %+v", cancelled)
	}
}

func TestGeminiGivesNoAnswerAfterRejectingARule(t *testing.T) {
	t.Parallel()
	lab := agentlab.Gemini(t)
	geminiFiles(t, lab, map[string]string{"~/.gemini/policies/mine.toml": geminiRule("read_file", "deny", "private") + `interactive = "no"`, "private.txt": "secret"})
	lab.Model.Script(append(geminiReads("private.txt"), mockmodel.Say("Done."))...)
	failure := lab.Serve(t, "--agent", "gemini").Call(t, "ask", "--json", "look").Failure(t, 1, "EXECUTION_FAILED")
	if seen := lab.Model.Last(t).Text(mockmodel.Tool); strings.Contains(seen, "secret") || !strings.Contains(failure.Text("message"), "rejects a rule") {
		t.Errorf("got %v after %s", failure, seen)
	}
}

func TestGeminiSaysThatNothingListens(t *testing.T) {
	t.Parallel()
	lab := agentlab.Gemini(t)
	lab.Setenv("GOOGLE_GEMINI_BASE_URL=http://127.0.0.1:2") // in the tests' own network
	settings := filepath.Join(lab.Home, ".gemini", "settings.json")
	saved, _ := os.ReadFile(settings)
	agentlab.WriteFile(t, settings, `{"general":{"maxAttempts":2},`+string(saved[1:]))
	result := lab.Serve(t, "--agent", "gemini").Call(t, "ask", "--json", "--stream", "hello")
	if !regexp.MustCompile(`trying the model again: [^\n]*fetch failed`).MatchString(result.Stdout) {
		t.Errorf("got %+v", result)
	}
}

func TestGeminiWorksInTheSandboxAsAdvised(t *testing.T) {
	t.Parallel()
	lab := agentlab.Gemini(t)
	testkit.NeedSandbox(t)
	geminiFiles(t, lab, map[string]string{"~/.gemini/policies/mine.toml": geminiRule("read_file", "deny", "private"), "private.txt": "secret", "open.txt": "for everyone"})
	refused := testkit.Run(t, lab.Enter(testkit.Command(t, "serve", "--port", "0", "--agent", "gemini", "--sandbox")))
	advice := regexp.MustCompile(`--sandbox-connect \d+`).FindString(refused.Stderr)
	if refused.Code == 0 || advice == "" {
		t.Fatalf("got %+v", refused)
	}
	ask := asker(t, lab, lab.Serve(t, append([]string{"--agent", "gemini", "--sandbox"}, strings.Fields(advice)...)...))
	second := ask("again", in(ask("look", fresh)), geminiReads("private.txt", "open.txt")...)
	if seen := lab.Model.Last(t).Text(mockmodel.Tool); second["thread_restarted"] != nil || strings.Contains(seen, "secret") || !strings.Contains(seen, "for everyone") {
		t.Errorf("got %v after %s", second, seen)
	}
}

func TestDoctorAndGeminiAgreeThatAKeyIsMissing(t *testing.T) {
	t.Parallel()
	lab := agentlab.Gemini(t)
	lab.Unsetenv("GEMINI_API_KEY")
	const notLoggedIn = 41
	own, doctor := testkit.Run(t, lab.Enter(exec.Command("gemini", "--skip-trust", "-p", "hello"))), testkit.Run(t, lab.Enter(testkit.Command(t, "doctor", "--port", "0", "--agent", "gemini")))
	if own.Code != notLoggedIn || doctor.Code == 0 || !strings.Contains(doctor.Stdout, "GEMINI_API_KEY") {
		t.Errorf("gemini says %+v, and doctor %+v", own, doctor)
	}
}

func TestGeminiEditsAFileByItsAbsolutePath(t *testing.T) {
	t.Parallel()
	lab := agentlab.Gemini(t)
	path := lab.Write(t, "my.gemini.txt", "before")
	edit := mockmodel.Call("replace", object{"file_path": path, "old_string": "before", "new_string": "after", "instruction": "change it"})
	asker(t, lab, lab.Serve(t, "--agent", "gemini", "--allow-write"))("edit", nil, edit)
	if content, _ := os.ReadFile(path); string(content) != "after" {
		t.Errorf("got %q: %s", content, lab.Model.Last(t).Text(mockmodel.Tool))
	}
}
