package sandbox_test

import (
	"os/exec"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
)

func TestOnTheOldestLandlock(t *testing.T) {
	testkit.NeedSandbox(t)
	binary := testkit.BinaryForLandlock(t, 4)
	command := func(t *testing.T, verb string, args ...string) *exec.Cmd {
		cmd := testkit.Command(t, append([]string{verb, "--port", "0", "--sandbox"}, args...)...)
		cmd.Path = binary
		return cmd
	}

	t.Run("serve and doctor name what is open", func(t *testing.T) {
		relay := testkit.StartRelay(t, command(t, "serve", "--sandbox-connect", "53", "cat"))
		testkit.Eventually(t, "serve warns", func() bool { return strings.Contains(relay.Stderr.String(), "to block UDP") })
		if said := testkit.Run(t, command(t, "doctor", "--sandbox-connect", "53", "cat")); !strings.Contains(said.Stdout, "to block UDP") {
			t.Errorf("got %+v", said)
		}
	})

	type object = map[string]any
	for name, agent := range map[string]struct {
		lab  func(testing.TB) *agentlab.Lab
		tool func(path string) mockmodel.Reply
	}{
		"codex": {agentlab.Codex, func(path string) mockmodel.Reply {
			return mockmodel.Call("exec_command", object{"cmd": "sleep 60 & kill $! && cat '" + path + "'"})
		}},
		"claude":   {agentlab.Claude, func(path string) mockmodel.Reply { return mockmodel.Call("Read", object{"file_path": path}) }},
		"gemini":   {agentlab.Gemini, func(path string) mockmodel.Reply { return mockmodel.Call("read_file", object{"file_path": path}) }},
		"opencode": {agentlab.Opencode, func(path string) mockmodel.Reply { return mockmodel.Call("read", object{"filePath": path}) }},
	} {
		t.Run(name+" works", func(t *testing.T) {
			t.Parallel()
			lab := agent.lab(t)
			lab.Model.Script(agent.tool(lab.Write(t, "notes.txt", "in the workspace")), mockmodel.Say("done"))
			port := strings.TrimPrefix(lab.Model.URL, "http://127.0.0.1:")
			relay := testkit.StartRelay(t, lab.Enter(command(t, "serve", "--agent", name, "--sandbox-write", lab.Home, "--sandbox-connect", port)))
			if got := relay.Call(t, "ask", "--json", "look").Reply(t).Text("result"); got != "done" {
				t.Errorf("got %q", got)
			}
			if seen := lab.Model.Last(t).Text(mockmodel.Tool); !strings.Contains(seen, "in the workspace") {
				t.Errorf("its tool gave: %s", seen)
			}
		})
	}
}
