package agentlab

import (
	"os/exec"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/mockmodel"
)

func TestMain(m *testing.M) { Main(m) }

// Without relay in between, a failure here points at the CLI or the mock.
func TestAgentsUseAToolAndAnswer(t *testing.T) {
	for _, c := range []struct {
		lab  func(testing.TB) *Lab
		argv []string
		read mockmodel.Reply
	}{
		{Codex, []string{"codex", "exec"}, mockmodel.Call("exec_command", map[string]any{"cmd": "cat notes.txt"})},
		{Claude, []string{"claude", "-p"}, mockmodel.Call("Read", map[string]any{"file_path": "notes.txt"})},
	} {
		t.Run(c.argv[0], func(t *testing.T) {
			lab := c.lab(t)
			lab.Write(t, "notes.txt", "buy milk")
			lab.Model.Script(c.read, mockmodel.Say("Milk."))
			cmd := lab.Enter(exec.Command(c.argv[0], c.argv[1:]...))
			cmd.Stdin = strings.NewReader("what should I buy?")

			if result := testkit.Run(t, cmd); result.Code != 0 || result.Stdout != "Milk.\n" {
				t.Fatalf("got %+v", result)
			}
			seen := lab.Model.Last(t)
			if !strings.Contains(seen.Text(mockmodel.User), "what should I buy?") {
				t.Error("the prompt was not recorded")
			}
			if output := seen.Text(mockmodel.Tool); !strings.Contains(output, "buy milk") {
				t.Errorf("the tool's result is %q", output)
			}
		})
	}
}
