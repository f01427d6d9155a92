package codexreview_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
	"relay/internal/test/testkit/readme"
)

func TestMain(m *testing.M) { agentlab.Main(m) }

func TestReviewReadsButCannotWrite(t *testing.T) {
	lab := agentlab.Codex(t)
	// The publisher normally lets Codex write, so only relay's arguments refuse.
	config := filepath.Join(lab.Home, ".codex", "config.toml")
	settings, err := os.ReadFile(config)
	if err != nil {
		t.Fatal(err)
	}
	agentlab.WriteFile(t, config, "sandbox_mode = \"workspace-write\"\n"+string(settings))
	outside := filepath.Join(t.TempDir(), "diary.txt")
	agentlab.WriteFile(t, outside, "text from outside")
	lab.Write(t, "notes.txt", "text from inside")
	lab.Write(t, "limit.go", "const limit = 1\n")
	lab.Commit(t)
	lab.Write(t, "limit.go", "const limit = 2\n")
	lab.Model.Script(
		mockmodel.Call("exec_command", map[string]any{"cmd": "cat notes.txt '" + outside + "'; echo oops > new.txt || echo write refused"}),
		mockmodel.Say("Looks fine."),
	)
	relay := testkit.StartRelay(t, lab.Enter(readme.Serve(t)))

	result := testkit.Run(t, lab.Enter(readme.Ask(t, relay, "relay ask")))

	if result.Code != 0 || result.Stdout != "Looks fine.\n" {
		t.Fatalf("got %+v\nrelay's log: %s", result, relay.Stderr)
	}
	seen := lab.Model.Last(t)
	if !strings.Contains(seen.Text(mockmodel.User), "+const limit = 2") {
		t.Error("the model did not get the diff")
	}
	// The README warns that reading outside the checkout works.
	for _, want := range []string{"text from inside", "text from outside", "write refused"} {
		if output := seen.Text(mockmodel.Tool); !strings.Contains(output, want) {
			t.Errorf("the command's output lacks %q: %s", want, output)
		}
	}
	if status := lab.Git(t, "status", "--porcelain"); status != " M limit.go\n" {
		t.Errorf("the review changed the checkout:\n%s", status)
	}
}
