package patch_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
	"relay/internal/test/testkit/readme"
)

func TestMain(m *testing.M) { agentlab.Main(m) }

func TestFromQuestionToAppliedPatch(t *testing.T) {
	lab, clone := agentlab.Codex(t), filepath.Join(t.TempDir(), "shop")
	lab.Write(t, "retry.go", "const tries = 1\n")
	lab.Commit(t)
	lab.Git(t, "clone", ".", clone)
	relay, home := testkit.StartRelay(t, lab.Enter(readme.Serve(t))), t.TempDir()
	var conversation string
	ask := func(flag, edit string) string {
		t.Helper()
		lab.Model.Script(mockmodel.Call("exec_command", map[string]any{"cmd": edit}), mockmodel.Say("Done."))
		cmd := readme.Script(t, strings.Replace(readme.Block(t, flag), "conv_...", conversation, 1))
		cmd.Dir, cmd.Env = clone, append(relay.Caller(t).Env, "HOME="+home)
		result := testkit.Run(t, cmd)
		if result.Code != 0 {
			t.Fatalf("got %+v\nrelay's log: %s", result, relay.Stderr)
		}
		conversation = regexp.MustCompile(`conv_\w+`).FindString(result.Stderr)
		return result.Stdout
	}

	if shown := ask("--patch", "echo 'const tries = 3' >retry.go"); !strings.Contains(shown, "1 file changed") {
		t.Errorf("want a patch of one file, got %s", shown)
	}
	shown := ask("--apply", "echo 'Three tries.' >CHANGELOG.md")

	if source, _ := os.ReadFile(filepath.Join(clone, "retry.go")); string(source) != "const tries = 3\n" || !strings.Contains(shown, " CHANGELOG.md") {
		t.Errorf("want both turns' changes in the clone, got %q and %s", source, shown)
	}
	if status := lab.Git(t, "status", "--porcelain"); status != "" {
		t.Errorf("the publisher's folder changed:\n%s", status)
	}
}
