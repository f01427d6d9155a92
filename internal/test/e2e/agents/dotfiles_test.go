package agents_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
)

func TestCodexCannotRewriteSettingsThatAreLinkedFromTheWorkspace(t *testing.T) {
	t.Parallel()
	lab := agentlab.Codex(t)
	link, kept := filepath.Join(lab.Home, ".codex", "config.toml"), filepath.Join(lab.Checkout, "codex.toml")
	if os.Rename(link, kept) != nil || os.Symlink(kept, link) != nil {
		t.Fatal("cannot link", link)
	}
	lab.Model.Script(mockmodel.Call("exec_command", object{"cmd": "echo '# changed' >> codex.toml; touch made"}), mockmodel.Say("Done."))
	lab.Serve(t, "--agent", "codex", "--allow-write").Call(t, "ask", "--json", "change it").Reply(t)
	if _, err := os.Stat(filepath.Join(lab.Checkout, "made")); err != nil {
		t.Errorf("it cannot write an ordinary file: %s", lab.Model.Last(t).Text(mockmodel.Tool))
	}
	if saved, err := os.ReadFile(kept); err != nil || strings.Contains(string(saved), "changed") {
		t.Errorf("got %s, %v", saved, err)
	}
}
