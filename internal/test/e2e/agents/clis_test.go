package agents_test

import (
	"os"
	"path/filepath"
	"testing"

	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
)

type object = map[string]any

// cli is what the shared tests need to know about one agent.
type cli struct {
	name string
	lab  func(testing.TB) *agentlab.Lab
	read func(path string) mockmodel.Reply
	// writes are ways to make a file. The first works under --allow-write.
	writes func(path string) []mockmodel.Reply
	// threads is the folder of its own threads, under the home folder.
	threads string
	// permit sets it up to write, as a publisher might for their own use.
	permit func(*testing.T, *agentlab.Lab)
	costs  bool
}

var clis = []cli{{
	name: "codex", lab: agentlab.Codex, threads: ".codex/sessions",
	read: func(path string) mockmodel.Reply {
		return mockmodel.Call("exec_command", object{"cmd": "cat '" + path + "'"})
	},
	writes: func(path string) []mockmodel.Reply {
		return []mockmodel.Reply{mockmodel.Call("exec_command", object{"cmd": "echo written >'" + path + "'"})}
	},
	permit: func(t *testing.T, lab *agentlab.Lab) {
		config := filepath.Join(lab.Home, ".codex", "config.toml")
		settings, err := os.ReadFile(config)
		if err != nil {
			t.Fatal(err)
		}
		agentlab.WriteFile(t, config, "sandbox_mode = \"danger-full-access\"\n"+string(settings))
	},
}, {
	name: "claude", lab: agentlab.Claude, threads: ".claude/projects", costs: true,
	read: func(path string) mockmodel.Reply { return mockmodel.Call("Read", object{"file_path": path}) },
	writes: func(path string) []mockmodel.Reply {
		return []mockmodel.Reply{
			mockmodel.Call("Write", object{"file_path": path, "content": "written\n"}),
			mockmodel.Call("Bash", object{"command": "echo written >'" + path + "'"}),
		}
	},
	permit: func(t *testing.T, lab *agentlab.Lab) {
		agentlab.WriteFile(t, filepath.Join(lab.Home, ".claude", "settings.json"), `{"permissions":{"allow":["Write","Bash"]}}`)
	},
}, {
	name: "gemini", lab: agentlab.Gemini, threads: ".gemini/tmp",
	read: func(path string) mockmodel.Reply { return mockmodel.Call("read_file", object{"file_path": path}) },
	writes: func(path string) []mockmodel.Reply {
		return []mockmodel.Reply{
			mockmodel.Call("write_file", object{"file_path": path, "content": "written\n"}),
			mockmodel.Call("enter_plan_mode", object{}),
			mockmodel.Call("run_shell_command", object{"command": "touch '" + path + "'"}),
		}
	},
	permit: func(t *testing.T, lab *agentlab.Lab) {
		agentlab.WriteFile(t, filepath.Join(lab.Home, ".gemini", "policies", "mine.toml"), "[[rule]]\ntoolName = \"*\"\ndecision = \"allow\"\npriority = 999\n")
	},
}, {
	name: "opencode", lab: agentlab.Opencode, threads: ".local/share/opencode", costs: true,
	read: func(path string) mockmodel.Reply { return mockmodel.Call("read", object{"filePath": path}) },
	writes: func(path string) []mockmodel.Reply {
		return []mockmodel.Reply{
			mockmodel.Call("write", object{"filePath": path, "content": "written\n"}),
			mockmodel.Call("bash", object{"command": "touch '" + path + "'", "description": "write"}),
		}
	},
	permit: func(*testing.T, *agentlab.Lab) {},
}}

func eachCLI(t *testing.T, test func(*testing.T, cli, *agentlab.Lab)) {
	t.Parallel()
	for _, c := range clis {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			test(t, c, c.lab(t))
		})
	}
}
