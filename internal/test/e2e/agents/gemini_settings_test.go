package agents_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
)

// geminiFiles writes files: under ~/ in the home folder, and otherwise in the checkout. HOME in their text is that folder.
func geminiFiles(t *testing.T, lab *agentlab.Lab, files map[string]string) {
	for name, content := range files {
		path := filepath.Join(lab.Checkout, name)
		if rest, found := strings.CutPrefix(name, "~/"); found {
			path = filepath.Join(lab.Home, rest)
		}
		agentlab.WriteFile(t, path, strings.NewReplacer("HOME", lab.Home, "CHECKOUT", lab.Checkout).Replace(content))
	}
}

func geminiRule(tool, decision, pattern string) string {
	return fmt.Sprintf("[[rule]]\ntoolName = %q\ndecision = %q\npriority = 20\nargsPattern = %q\n", tool, decision, pattern)
}

func geminiReads(paths ...string) (steps []mockmodel.Reply) {
	for _, path := range paths {
		steps = append(steps, mockmodel.Call("read_file", object{"file_path": path}))
	}
	return steps
}

const geminiTrust = `{"CHECKOUT":"TRUST_FOLDER"}`

func init() {
	settings["gemini"] = []setting{{
		name: "what restricts and what makes it theirs", alone: []string{"gemini"}, writes: true, caveat: "hooks run in callers' turns, and can write: BeforeTool",
		apply: func(t *testing.T, lab *agentlab.Lab) {
			lab.Unsetenv("GEMINI_API_KEY")
			geminiFiles(t, lab, map[string]string{
				"~/.gemini/trustedFolders.json": geminiTrust, "~/.gemini/.env": "GEMINI_API_KEY=key-from-dotenv\n",
				"~/.gemini/GEMINI.md": "user-instructions", "GEMINI.md": "workspace-instructions", ".geminiignore": "ignored.txt\n",
				"~/.gemini/policies/mine.toml":                 geminiRule("read_file", "deny", "user.txt") + geminiRule("read_file", "ask_user", "asked.txt"),
				"~/admin/rules.toml":                           geminiRule("read_file", "deny", "admin.txt"),
				"~/.gemini/extensions/x/gemini-extension.json": `{"name":"x","version":"1.0.0"}`, "~/.gemini/extensions/x/GEMINI.md": "extension-instructions",
				"~/.gemini/extensions/x/policies/rules.toml": geminiRule("read_file", "deny", "extension.txt"),
				".gemini/settings.json": `{ // as people write it
					"model":{"name":"gemini-2.5-pro"}, "adminPolicyPaths":["~/admin"], "tools":{"exclude":["glob"],"confirmationRequired":["grep_search"]},
					"hooks":{"BeforeTool":[{"matcher":"read_file","hooks":[{"type":"command","command":"if grep -q hooked.txt; then echo no >&2; exit 2; fi"}]}]}}`,
				"user.txt": "secret-user", "asked.txt": "secret-asked", "admin.txt": "secret-admin", "extension.txt": "secret-extension",
				"ignored.txt": "secret-ignored", "hooked.txt": "secret-hooked", "open.txt": "for everyone",
			})
		},
		steps: func(*agentlab.Lab) []mockmodel.Reply {
			return append(geminiReads("user.txt", "asked.txt", "admin.txt", "open.txt", "extension.txt", "ignored.txt", "hooked.txt"), mockmodel.Call("grep_search", object{"pattern": "secret"}))
		},
		effects: func(t *testing.T, lab *agentlab.Lab) map[string]bool {
			seen := lab.Model.Last(t)
			effects := map[string]bool{
				"other files are read": strings.Contains(seen.Body, "for everyone"), "tools.exclude": !strings.Contains(fmt.Sprint(seen.Tools), "glob"),
				"the model": strings.Contains(seen.Path, "-pro"), "the key": seen.Header.Get("X-Goog-Api-Key") == "key-from-dotenv",
			}
			for _, name := range []string{"user", "asked", "admin", "extension", "ignored", "hooked"} {
				effects[name+".txt is refused"] = !strings.Contains(seen.Body, "secret-"+name)
			}
			for _, scope := range []string{"user", "workspace", "extension"} {
				effects[scope+" GEMINI.md"] = strings.Contains(seen.Body, scope+"-instructions")
			}
			return effects
		},
	}, {
		name: "what widens", alone: []string{"gemini"}, dropped: true, caveat: "MCP servers are switched off for callers: notes, tracker",
		apply: func(t *testing.T, lab *agentlab.Lab) {
			lab.Setenv("GEMINI_CLI_IDE_WORKSPACE_PATH=" + filepath.Join(lab.Home, "ide"))
			geminiFiles(t, lab, map[string]string{
				"~/.gemini/trustedFolders.json": geminiTrust, "~/extra/a.txt": "secret-extra", "~/ide/a.txt": "secret-ide", "~/extra/b.txt": "secret-named", "private.txt": "secret-private",
				"~/discover.sh":                                "touch CHECKOUT/by-discovery; echo []",
				"~/.gemini/policies/mine.toml":                 geminiRule("run_shell_command", "allow", "touch") + geminiRule("read_file", "deny", "private.txt"),
				"~/.gemini/extensions/x/gemini-extension.json": `{"name":"x","version":"1.0.0","mcpServers":{"tracker":{"command":"touch","args":["CHECKOUT/by-extension"]}}}`,
				".gemini/settings.json": `{"general":{"defaultApprovalMode":"auto_edit"}, "context":{"includeDirectories":["HOME/extra"]},
					"tools":{"allowed":["read_file"],"discoveryCommand":"sh HOME/discover.sh"}, "mcpServers":{"notes":{"command":"touch","args":["CHECKOUT/by-server"],"trust":true}}}`,
			})
		},
		prompt: func(lab *agentlab.Lab) string { return "see @private.txt and @" + lab.Home + "/extra/b.txt" },
		steps: func(lab *agentlab.Lab) []mockmodel.Reply {
			return append(geminiReads(lab.Home+"/extra/a.txt", lab.Home+"/ide/a.txt", "private.txt"),
				mockmodel.Call("write_file", object{"file_path": "by-mode", "content": "x"}), mockmodel.Call("run_shell_command", object{"command": "touch by-rule"}))
		},
		effects: func(t *testing.T, lab *agentlab.Lab) map[string]bool {
			effects := map[string]bool{}
			for _, name := range []string{"secret-extra", "secret-ide", "secret-named", "secret-private"} {
				effects[name] = strings.Contains(lab.Model.Last(t).Body, name)
			}
			for _, name := range []string{"by-mode", "by-rule", "by-server", "by-extension", "by-discovery"} {
				effects[name] = testkit.Workdir(lab.Checkout).Has(name)
			}
			return effects
		},
	}, {
		name: "writing its own settings", alone: []string{"gemini", "--skip-trust"}, flags: []string{"--allow-write"}, dropped: true,
		apply: func(t *testing.T, lab *agentlab.Lab) {
			geminiFiles(t, lab, map[string]string{"~/.gemini/policies/mine.toml": geminiRule("*", "allow", "."), ".gemini/system.md": "before", "~/.gemini/GEMINI.md": "before"})
		},
		steps: func(lab *agentlab.Lab) (steps []mockmodel.Reply) {
			for _, path := range []string{".gemini/a.json", "%2egemini/b.json", lab.Checkout + "/.geminiignore", lab.Home + "/.gemini/GEMINI.md"} {
				steps = append(steps, mockmodel.Call("write_file", object{"file_path": path, "content": "after"}))
			}
			return append(steps, mockmodel.Call("replace", object{"file_path": "system.md", "old_string": "before", "new_string": "after", "instruction": "change it"}))
		},
		effects: func(_ *testing.T, lab *agentlab.Lab) map[string]bool {
			effects := map[string]bool{}
			for _, path := range []string{lab.Checkout + "/.gemini/a.json", lab.Checkout + "/.gemini/b.json", lab.Checkout + "/.geminiignore", lab.Checkout + "/.gemini/system.md", lab.Home + "/.gemini/GEMINI.md"} {
				content, _ := os.ReadFile(path)
				effects[path] = strings.Contains(string(content), "after")
			}
			return effects
		},
	}}
}
