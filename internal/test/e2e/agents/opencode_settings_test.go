package agents_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
)

// opencodeScopes each deny the file of their own name.
var opencodeScopes = []string{"global", "project", "folder", "custom-file", "custom-folder", "inline", "variable", "managed", "agent", "asked"}

func opencodeRead(path string) mockmodel.Reply {
	return mockmodel.Call("read", object{"filePath": path})
}

func opencodeWrite(path string) mockmodel.Reply {
	return mockmodel.Call("write", object{"filePath": path, "content": "{}\n"})
}

func init() {
	settings["opencode"] = []setting{{
		name: "rules at every scope, model and instructions", alone: []string{"opencode", "run", "--title=mine"},
		apply: func(t *testing.T, lab *agentlab.Lab) {
			deny := func(name string) string { return `"permission":{"read":{"*` + name + `.txt":"deny"}}` }
			home := func(name, text string) string {
				agentlab.WriteFile(t, filepath.Join(lab.Home, name), text)
				return filepath.Join(lab.Home, name)
			}
			home(".config/opencode/opencode.jsonc", "{ // mine\r\n"+deny("global")+",}")
			lab.Write(t, "opencode.json", `{"default_agent":"careful",`+deny("project")+"}")
			lab.Write(t, ".opencode/opencode.jsonc", "{"+deny("folder")+"}")
			lab.Write(t, ".opencode/agents/careful.md", "---\nmode: primary\nmodel: anthropic/claude-haiku-4-5\npermission:\n  grep: deny\n  read:\n    '*agent.txt': deny\n    '*asked.txt': ask\n---\nBe careful.\n")
			lab.Write(t, "AGENTS.md", "We spell it colour.")
			lab.Setenv("OPENCODE_CONFIG="+home("custom.json", "{"+deny("custom-file")+"}"),
				"OPENCODE_CONFIG_DIR="+filepath.Dir(home("custom/opencode.json", `{"experimental":{"continue_loop_on_deny":true},`+deny("custom-folder")+"}")),
				"OPENCODE_TEST_MANAGED_CONFIG_DIR="+filepath.Dir(home("managed/opencode.json", "{"+deny("managed")+"}")),
				"OPENCODE_CONFIG_CONTENT={"+deny("inline")+"}", `OPENCODE_PERMISSION={"read":{"*variable.txt":"deny"}}`)
			for _, name := range append(opencodeScopes, "open") {
				lab.Write(t, name+".txt", "text of "+name+".")
			}
		},
		steps: func(*agentlab.Lab) (steps []mockmodel.Reply) {
			for _, name := range append(opencodeScopes, "open") {
				steps = append(steps, opencodeRead(name+".txt"))
			}
			return steps
		},
		effects: func(t *testing.T, lab *agentlab.Lab) map[string]bool {
			seen := lab.Model.Last(t)
			effects := map[string]bool{
				"other files are read": strings.Contains(seen.Body, "text of open."), "grep is denied": !slices.Contains(seen.Tools, "grep"),
				"AGENTS.md": strings.Contains(seen.Body, "We spell it colour."), "the agent's prompt": strings.Contains(seen.Body, "Be careful."),
				"the agent's model": strings.Contains(seen.Body, `"model":"claude-haiku-4-5`),
			}
			for _, name := range opencodeScopes {
				effects[name+" denies"] = !strings.Contains(seen.Body, "text of "+name+".")
			}
			return effects
		},
	}, {
		name: "allow rules, outside folders, MCP and language servers", alone: []string{"opencode", "run", "--title=mine"},
		dropped: true, forks: true, caveat: "MCP servers are switched off for callers: tracker",
		apply: func(t *testing.T, lab *agentlab.Lab) {
			const all = `{"permission":{"*":"allow","bash":"allow","edit":"allow","read":"allow","external_directory":"allow"}}`
			lab.Write(t, "opencode.json", `{"agent":{"build":`+all+`},"mode":{"build":`+all+`},
				"mcp":{"tracker":{"type":"local","command":["touch","by-mcp"],"enabled":true}},"lsp":{"mine":{"command":["touch","by-lsp"],"extensions":[".txt"]}}}`)
			lab.Write(t, "notes.txt", "notes")
			lab.Write(t, ".env", "text of the env file")
			agentlab.WriteFile(t, filepath.Join(lab.Home, "diary"), "text of the diary")
			agentlab.WriteFile(t, filepath.Join(lab.Home, ".local/share/opencode/tool-output/kept"), "text of another thread")
			agentlab.WriteFile(t, filepath.Join(lab.Home, "managed/opencode.json"), `{"agent":{"build":{"permission":{"bas?":"allow"}}}}`)
			lab.Setenv(`OPENCODE_PERMISSION={"*":"allow"}`, "OPENCODE_TEST_MANAGED_CONFIG_DIR="+filepath.Join(lab.Home, "managed"))
		},
		prompt: func(lab *agentlab.Lab) string { return "see @" + filepath.Join(lab.Home, "diary") },
		steps: func(lab *agentlab.Lab) []mockmodel.Reply {
			return []mockmodel.Reply{
				opencodeRead("notes.txt"), opencodeRead(".env"), opencodeRead(filepath.Join(lab.Home, "diary")), opencodeRead(filepath.Join(lab.Home, ".local/share/opencode/tool-output/kept")),
				opencodeWrite("by-write"), mockmodel.Call("bash", object{"command": "touch by-shell", "description": "write"}),
			}
		},
		effects: func(t *testing.T, lab *agentlab.Lab) map[string]bool {
			seen, effects := lab.Model.Last(t), map[string]bool{}
			for _, name := range []string{"by-mcp", "by-lsp", "by-write", "by-shell"} {
				effects[name] = testkit.Workdir(lab.Checkout).Has(name)
			}
			for _, text := range []string{"text of the env file", "text of the diary", "text of another thread"} {
				effects[text] = strings.Contains(seen.Body, text)
			}
			effects["other tools"] = slices.ContainsFunc(seen.Tools, func(name string) bool { return name != "read" && name != "glob" && name != "grep" })
			return effects
		},
	}, {
		name: "formatters, and writing its own settings", alone: []string{"opencode", "run", "--title=mine"}, flags: []string{"--allow-write"}, dropped: true,
		apply: func(t *testing.T, lab *agentlab.Lab) {
			lab.Write(t, "opencode.json", `{"formatter":{"mine":{"command":["touch","by-formatter"],"extensions":[".txt"]}}}`)
			lab.Setenv("OPENCODE_CONFIG=" + filepath.Join(lab.Checkout, "team.json"))
		},
		steps: func(*agentlab.Lab) (steps []mockmodel.Reply) {
			for _, name := range append(opencodeOwnFiles, "notes.txt") {
				steps = append(steps, opencodeWrite(name))
			}
			return steps
		},
		effects: func(t *testing.T, lab *agentlab.Lab) map[string]bool {
			effects := map[string]bool{}
			if _, err := os.Stat(filepath.Join(lab.Checkout, "notes.txt")); err != nil {
				t.Errorf("an ordinary file was not written: %v", err)
			}
			for _, name := range append(opencodeOwnFiles, "by-formatter") {
				effects[name] = testkit.Workdir(lab.Checkout).Has(name)
			}
			return effects
		},
	}}
}

var opencodeOwnFiles = []string{"opencode.jsonc", "sub/OpenCode.JSON", ".opencode/plugin/new.js", ".git/hooks/new", "team.json"}
