package agents_test

import (
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
)

func TestOpencodeRecoversAndKeepsThreadsApart(t *testing.T) {
	t.Parallel()
	lab := agentlab.Opencode(t)
	relay := lab.Serve(t, "--agent", "opencode")
	lab.Model.Script(mockmodel.Fail(http.StatusTooManyRequests, "slow down").Once(), mockmodel.Fail(http.StatusBadRequest, "prompt is too long").Once(),
		mockmodel.Say("A summary of the caller's apples."), mockmodel.Say("Steps 1 2 3, ").Cut())
	result := relay.Call(t, "ask", "--json", "--stream", "--new-conversation", "apples")
	for _, want := range []string{"trying the model again: slow down", `"result":"Steps 1 2 3, "`, `"answer_truncated":true`, `"draft"`} {
		if !strings.Contains(result.Stdout, want) || strings.Contains(result.Stdout, "summary") || strings.Contains(result.Stdout, "Continue if") {
			t.Fatalf("want %s, and nothing of the summary: %+v\n%s", want, result, relay.Stderr)
		}
	}
	_, id, _ := strings.Cut(result.Stdout, `"conversation_id":"`)
	id, _, _ = strings.Cut(id, `"`)

	lab.Model.Script(mockmodel.Say("Mine."))
	own := lab.Enter(exec.Command("opencode", "run", "--continue", "--title=mine"))
	own.Stdin = strings.NewReader("the publisher's pears")
	if result := testkit.Run(t, own); result.Code != 0 || strings.Contains(lab.Model.Last(t).Body, "apples") {
		t.Errorf("the publisher's own turn failed, or went on with the caller's: %+v", result)
	}

	lab.Model.Script(opencodeRead("."), mockmodel.Fail(http.StatusUnauthorized, "invalid key"))
	result = relay.Call(t, "ask", "--json", "--conversation", id, "more")
	if failure := result.Failure(t, 1, "EXECUTION_FAILED"); !strings.Contains(failure.Text("message"), "must log in: invalid key") || !strings.Contains(result.Stdout+result.Stderr, `"input_tokens":100`) {
		t.Errorf("want the cause and the usage, got %+v", result)
	}
	if seen := lab.Model.Last(t).Body; !strings.Contains(seen, "Steps 1 2 3") || strings.Contains(seen, "publisher's pears") {
		t.Error("want the caller's thread, and none of the publisher's")
	}
}

func TestOpencodeWorksInTheSandboxAsAdvised(t *testing.T) {
	t.Parallel()
	testkit.NeedSandbox(t)
	lab := agentlab.Opencode(t)
	lab.Unsetenv("ANTHROPIC_API_KEY")
	if doctor := testkit.Run(t, lab.Enter(testkit.Command(t, "doctor", "--port", "0", "--agent", "opencode"))); !strings.Contains(doctor.Stdout, "not logged in") {
		t.Errorf("with no key, doctor says: %s", doctor.Stdout)
	}
	agentlab.WriteFile(t, filepath.Join(lab.Home, ".local/share/opencode/auth.json"), `{"anthropic":{"type":"api","key":"made-up-saved-key"}}`)
	agentlab.WriteFile(t, filepath.Join(lab.Home, ".opencode/opencode.json"), `{"permission":{"read":{"private.txt":"deny"}}}`)
	flags := []string{"--agent", "opencode", "--sandbox"}
	refusal := testkit.Run(t, lab.Enter(testkit.Command(t, append([]string{"serve", "--port", "0"}, flags...)...)))
	_, advice, found := strings.Cut(refusal.Stderr, "sandbox: add ")
	if advice, _, _ = strings.Cut(advice, "\n"); !found {
		t.Fatalf("want the flags to add, got %+v", refusal)
	}
	ask := asker(t, lab, lab.Serve(t, append(flags, strings.Fields(advice)...)...))
	ask("look", fresh, opencodeRead(lab.Write(t, "notes.txt", "open text")), opencodeRead(lab.Write(t, "private.txt", "private text")))
	if seen := lab.Model.Last(t); !strings.Contains(seen.Body, "open text") || strings.Contains(seen.Body, "private text") || seen.Header.Get("X-Api-Key") != "made-up-saved-key" {
		t.Errorf("want the saved key and the publisher's rule, got: %s", seen.Text(mockmodel.Tool))
	}
}
