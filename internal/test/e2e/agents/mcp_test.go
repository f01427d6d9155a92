package agents_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
)

func TestCodexAndClaudeCallARelayThroughMCP(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, lab *agentlab.Lab) {
		// The first is the manual's line.
		commands, tested := map[string][2]string{
			"codex":  {"mcp add relay -- relay mcp", "exec -"},
			"claude": {"mcp add -s user relay -- relay mcp", "--print --allowedTools mcp__relay"},
		}[c.name]
		if !tested {
			return
		}
		relay := testkit.Serve(t, "--name", "shout", "--declare-read-only", "--", "tr", "a-z", "A-Z")
		run := func(stdin, program string, args ...string) {
			t.Helper()
			cmd := lab.Enter(exec.Command(program, args...))
			cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(testkit.Binary(t))+":"+os.Getenv("PATH"))
			cmd.Stdin = strings.NewReader(stdin)
			if result := testkit.Run(t, cmd); result.Code != 0 {
				t.Fatalf("%v: %+v", args, result)
			}
		}
		run(relay.URL+"/#key="+testkit.Key, testkit.Binary(t), "login")
		run("", c.name, strings.Fields(commands[0])...)
		lab.Model.Script(mockmodel.Call("mcp__relay__shout", object{"input": "a quiet word"}), mockmodel.Say("done"))
		run("ask the relay", c.name, strings.Fields(commands[1])...)
		if seen := lab.Model.Last(t).Text(mockmodel.Tool); !strings.Contains(seen, "A QUIET WORD") {
			t.Errorf("the model saw %q, with the tools %v", seen, lab.Model.Last(t).Tools)
		}
	})
}
