package agents_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
)

func TestCodexAndClaudeWorkInTheSandbox(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, lab *agentlab.Lab) {
		if c.name != "codex" && c.name != "claude" {
			return
		}
		testkit.NeedSandbox(t)
		own := filepath.Join(lab.Home, "."+c.name)
		agentlab.WriteFile(t, filepath.Join(own, "made"), "")
		inside, outside := lab.Write(t, "notes.txt", "in the workspace"), filepath.Join(lab.Home, "diary.txt")
		agentlab.WriteFile(t, outside, "in the home folder")
		flags := []string{"--agent", c.name, "--sandbox", "--sandbox-write", own, "--sandbox-connect", strings.TrimPrefix(lab.Model.URL, "http://127.0.0.1:")}
		if c.name == "claude" {
			// With the home folder open to its tools, only the sandbox is in the way.
			flags = append(flags, "--env", "CLAUDE_CONFIG_DIR="+own, "--agent-arg", "--add-dir="+lab.Home)
		}
		ask := asker(t, lab, lab.Serve(t, flags...))
		first := ask("look", fresh, c.read(inside), c.read(outside))
		if seen := lab.Model.Last(t).Text(mockmodel.Tool); !strings.Contains(seen, "in the workspace") || strings.Contains(seen, "in the home folder") {
			t.Errorf("want only the workspace read, got: %s", seen)
		}
		written := filepath.Join(lab.Checkout, "written")
		second := ask("again", in(first), c.writes(written)...)
		if _, err := os.Stat(written); err == nil {
			t.Error("it wrote in the workspace")
		}
		if second["thread_restarted"] != nil {
			t.Errorf("the thread was lost: %v", second)
		}
	})
}
