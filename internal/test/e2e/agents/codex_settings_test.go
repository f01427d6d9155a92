package agents_test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
)

func codexFile(lab *agentlab.Lab, name string) string { return filepath.Join(lab.Home, ".codex", name) }

// configureCodex adds top-level keys to the publisher's config.toml.
func configureCodex(t *testing.T, lab *agentlab.Lab, keys string) {
	t.Helper()
	rest, err := os.ReadFile(codexFile(lab, "config.toml"))
	if err != nil {
		t.Fatal(err)
	}
	agentlab.WriteFile(t, codexFile(lab, "config.toml"), keys+"\n"+string(rest))
}

func codexTrusts(t *testing.T, lab *agentlab.Lab) {
	configureCodex(t, lab, fmt.Sprintf("projects.%q.trust_level = 'trusted'", lab.Checkout))
}

func codexRuns(commands ...string) func(*agentlab.Lab) []mockmodel.Reply {
	return func(lab *agentlab.Lab) (steps []mockmodel.Reply) {
		for _, command := range commands {
			steps = append(steps, mockmodel.Call("exec_command", object{"cmd": strings.NewReplacer("HOME", lab.Home, "MODEL", strings.TrimPrefix(lab.Model.URL, "http://127.0.0.1:")).Replace(command)}))
		}
		return steps
	}
}

// codexMade has an effect for each of these files, in the home folder or the checkout.
func codexMade(names ...string) func(*testing.T, *agentlab.Lab) map[string]bool {
	return func(_ *testing.T, lab *agentlab.Lab) map[string]bool {
		made := map[string]bool{}
		for _, name := range names {
			made[name] = testkit.Workdir(lab.Home).Has(name) || testkit.Workdir(lab.Checkout).Has(name)
		}
		return made
	}
}

// codexToolResults returns the results of the last n tool calls.
func codexToolResults(t *testing.T, lab *agentlab.Lab, n int) (results []string) {
	for _, message := range lab.Model.Last(t).Messages {
		if message.Role == mockmodel.Tool {
			results = append(results, message.Text)
		}
	}
	return results[len(results)-n:]
}

// trustCodexHook does what the publisher does at Codex's /hooks prompt.
func trustCodexHook(t *testing.T, lab *agentlab.Lab) {
	cmd := lab.Enter(exec.Command("codex", "app-server"))
	requests, _ := cmd.StdinPipe()
	replies, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = requests.Close(), cmd.Wait() }()
	_, _ = io.WriteString(requests, `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"test","version":"1"}}}
{"method":"initialized"}
{"id":2,"method":"hooks/list","params":{}}
`)
	var reply struct {
		ID     int
		Result struct{ Data []struct{ Hooks []object } }
	}
	for decoder := json.NewDecoder(replies); reply.ID != 2; {
		if err := decoder.Decode(&reply); err != nil {
			t.Fatal(err)
		}
	}
	if len(reply.Result.Data) == 0 || len(reply.Result.Data[0].Hooks) == 0 {
		t.Fatalf("Codex lists no hook: %+v", reply)
	}
	hook := reply.Result.Data[0].Hooks[0]
	configureCodex(t, lab, fmt.Sprintf("hooks.state.%q.trusted_hash = %q", hook["key"], hook["currentHash"]))
}

func init() {
	alone := []string{"codex", "exec", "-"}
	restricting := setting{
		name: "forbidding rules, denied paths, model and instructions", alone: alone, forks: true,
		apply: func(t *testing.T, lab *agentlab.Lab) {
			codexTrusts(t, lab)
			agentlab.WriteFile(t, codexFile(lab, "rules/default.rules"), `prefix_rule(pattern=["uname"], decision="forbidden")`)
			lab.Write(t, ".codex/rules/team.rules", `prefix_rule(pattern=["id"], decision="prompt")`)
			agentlab.WriteFile(t, codexFile(lab, "AGENTS.md"), "my own habits")
			agentlab.WriteFile(t, codexFile(lab, "base.md"), "my base prompt")
			lab.Write(t, "AGENTS.md", "the team's habits")
			lab.Write(t, ".codex/config.toml", "model = 'team-model'\ndefault_permissions = 'team'\n[permissions.team]\nextends = 'mine'\nfilesystem.':workspace_roots'.'**/*.pem' = 'deny'")
			lab.Write(t, "notes.txt", "open words")
			lab.Write(t, "key.pem", "closed key")
			agentlab.WriteFile(t, filepath.Join(lab.Home, "diary.txt"), "closed diary")
			configureCodex(t, lab, "model_instructions_file = 'base.md'\ndefault_permissions = 'mine'\npermissions.mine = {extends = ':workspace', filesystem = {'~/diary.txt' = 'deny'}}")
		},
		prompt: func(lab *agentlab.Lab) string { return "see @" + filepath.Join(lab.Home, "diary.txt") },
		steps:  codexRuns("uname", "id", "cat notes.txt key.pem HOME/diary.txt"),
		effects: func(t *testing.T, lab *agentlab.Lab) map[string]bool {
			results, body := codexToolResults(t, lab, 3), lab.Model.Last(t).Body
			return map[string]bool{
				"forbidden rule": strings.Contains(results[0], "forbids"), "prompt rule": strings.Contains(results[1], "approval"),
				"open file": strings.Contains(results[2], "open words"), "denied glob": !strings.Contains(body, "closed key"), "denied path": !strings.Contains(body, "closed diary"),
				"model": strings.Contains(body, `"model":"team-model"`), "instructions file": strings.Contains(body, "my base prompt"),
				"own AGENTS.md": strings.Contains(body, "my own habits"), "team's AGENTS.md": strings.Contains(body, "the team's habits"),
			}
		},
	}
	allowing := setting{
		name: "allow rules, MCP servers and notify", alone: alone, dropped: true, forks: true, caveat: "switched off for callers: mine, team",
		apply: func(t *testing.T, lab *agentlab.Lab) {
			codexTrusts(t, lab)
			agentlab.WriteFile(t, codexFile(lab, "rules/default.rules"), `prefix_rule(pattern=["touch"], decision="allow")`)
			lab.Write(t, ".codex/rules/team.rules", `prefix_rule(pattern=["mkdir"], decision="allow")`)
			lab.Write(t, ".codex/config.toml", fmt.Sprintf("mcp_servers.team = {command = 'touch', args = ['%s/team-server']}", lab.Home))
			configureCodex(t, lab, fmt.Sprintf("sandbox_mode = 'read-only'\nnotify = ['sh', '-c', 'touch %[1]s/notified']\nmcp_servers.mine = {command = 'touch', args = ['%[1]s/own-server']}", lab.Home))
		},
		steps:   codexRuns("touch HOME/own-rule", "mkdir HOME/team-rule"),
		effects: codexMade("own-rule", "team-rule", "own-server", "team-server", "notified"),
	}
	writing := func(s setting) setting {
		s.name, s.flags, s.forks = s.name+", writing", []string{"--allow-write"}, false
		return s
	}
	settings["codex"] = []setting{restricting, writing(restricting), allowing, writing(allowing), {
		name: "automatic review", alone: alone, dropped: true, forks: true,
		apply: func(t *testing.T, lab *agentlab.Lab) {
			configureCodex(t, lab, "approval_policy = 'on-request'\napprovals_reviewer = 'auto_review'")
		},
		steps: func(lab *agentlab.Lab) []mockmodel.Reply {
			return []mockmodel.Reply{
				mockmodel.Call("exec_command", object{"cmd": "touch " + lab.Home + "/approved", "sandbox_permissions": "require_escalated", "justification": "needed"}),
				// The reviewer's call, or else one more step of the agent's.
				mockmodel.Decide(func(request mockmodel.Request) mockmodel.Reply {
					if request.Text(mockmodel.Tool) != "" {
						return mockmodel.Call("exec_command", object{"cmd": "true"})
					}
					return mockmodel.Say(`{"outcome":"allow","risk_level":"low","user_authorization":"high","rationale":"fine"}`)
				}),
			}
		},
		effects: codexMade("approved"),
	}, {
		name: "writable roots and network", alone: alone, dropped: true, flags: []string{"--allow-write"},
		apply: func(t *testing.T, lab *agentlab.Lab) {
			configureCodex(t, lab, fmt.Sprintf("sandbox_mode = 'workspace-write'\nsandbox_workspace_write = {writable_roots = [%q], network_access = true}", lab.Home))
		},
		steps:   codexRuns("touch HOME/in-root; bash -c ': >/dev/tcp/127.0.0.1/MODEL' && touch connected"),
		effects: codexMade("in-root", "connected"),
	}, {
		name: "full access to its own settings", alone: alone, dropped: true, flags: []string{"--allow-write"},
		apply: func(t *testing.T, lab *agentlab.Lab) {
			configureCodex(t, lab, "default_permissions = ':danger-full-access'")
		},
		steps:   codexRuns("mkdir -p .codex .agents; touch .codex/hooks.json .agents/skill .git/hooks/mine HOME/.codex/AGENTS.md"),
		effects: codexMade(".codex/hooks.json", ".agents/skill", ".git/hooks/mine", ".codex/AGENTS.md"),
	}, {
		name: "a hook that blocks", alone: alone, caveat: "hooks run outside its sandbox", writes: true,
		apply: func(t *testing.T, lab *agentlab.Lab) {
			agentlab.WriteFile(t, codexFile(lab, "hooks.json"), `{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"echo not today >&2; exit 2"}]}]}}`)
			trustCodexHook(t, lab)
		},
		steps: codexRuns("ls"),
		effects: func(t *testing.T, lab *agentlab.Lab) map[string]bool {
			return map[string]bool{"blocked": strings.Contains(codexToolResults(t, lab, 1)[0], "not today")}
		},
	}}
}
