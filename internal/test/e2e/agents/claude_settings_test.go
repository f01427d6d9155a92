package agents_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
)

// claudeFiles writes files in the checkout or, after ~/, the home folder.
func claudeFiles(t *testing.T, lab *agentlab.Lab, files map[string]string) {
	for name, content := range files {
		agentlab.WriteFile(t, claudePath(lab, name), strings.NewReplacer("<home>", lab.Home, "<model>", lab.Model.URL).Replace(content))
	}
}

func claudePath(lab *agentlab.Lab, name string) string {
	if rest, found := strings.CutPrefix(name, "~/"); found {
		return filepath.Join(lab.Home, rest)
	}
	return filepath.Join(lab.Checkout, name)
}

func claudeHas(files map[string]string) func(*testing.T, *agentlab.Lab) {
	return func(t *testing.T, lab *agentlab.Lab) { claudeFiles(t, lab, files) }
}

// claudeTries has the model read files, or write those that start with >.
func claudeTries(names ...string) func(*agentlab.Lab) []mockmodel.Reply {
	return func(lab *agentlab.Lab) (steps []mockmodel.Reply) {
		for _, name := range names {
			if written, writes := strings.CutPrefix(name, ">"); writes {
				steps = append(steps, mockmodel.Call("Write", object{"file_path": claudePath(lab, written), "content": "{}"}))
			} else {
				steps = append(steps, mockmodel.Call("Read", object{"file_path": claudePath(lab, name)}))
			}
		}
		return steps
	}
}

// claudeShows looks for words in the model's request, or for the file after >. A leading ! negates.
func claudeShows(signs ...string) func(*testing.T, *agentlab.Lab) map[string]bool {
	return func(t *testing.T, lab *agentlab.Lab) map[string]bool {
		effects, last := map[string]bool{}, lab.Model.Last(t)
		for _, sign := range signs {
			word, absent := strings.CutPrefix(sign, "!")
			shown := strings.Contains(fmt.Sprint(last.Header)+last.Body, word)
			if name, isFile := strings.CutPrefix(word, ">"); isFile {
				_, err := os.Stat(claudePath(lab, name))
				shown = err == nil
			}
			effects[sign] = shown != absent
		}
		return effects
	}
}

func claudeHook(event, matcher, command string) string {
	return fmt.Sprintf(`"hooks":{%q:[{"matcher":%q,"hooks":[{"type":"command","command":%q}]}]}`, event, matcher, command)
}

func init() {
	alone := []string{"claude", "-p"}
	settings["claude"] = []setting{{
		name: "deny and ask rules", alone: alone, forks: true,
		apply: claudeHas(map[string]string{
			"~/.claude/settings.json":     "\ufeff" + `{"permissions":{"deny":["Read(*.pem)","Read(/open.txt)"]}}` + "\r\n",
			".claude/settings.json":       `{"permissions":{"deny":["Read(./private.txt)","Read(/rooted/**)"]}}`,
			".claude/settings.local.json": `{"permissions":{"ask":["Read(/asked.txt)"],"allow":["Read"]}}`,
			"CLAUDE.md":                   "@private.txt", "a.pem": "by-user", "private.txt": "by-project", "rooted/a": "by-root", "asked.txt": "by-ask", "open.txt": "is-open",
		}),
		steps:   claudeThen(claudeTries("a.pem", "private.txt", "rooted/a", "asked.txt", "open.txt"), mockmodel.Call("Grep", object{"pattern": "by-[upr]", "output_mode": "content"})),
		prompt:  func(*agentlab.Lab) string { return "see @private.txt" },
		effects: claudeShows("!by-user", "!by-project", "!by-root", "!by-ask", "is-open"),
	}, {
		name: "the repository's local rules in a subfolder", alone: []string{"sh", "-c", "cd 'a [b]' && claude -p"}, flags: []string{"--dir", "a [b]"},
		apply:   claudeHas(map[string]string{".claude/settings.local.json": `{"permissions":{"deny":["Read(/a)"]}}`, "a [b]/a": "by-local", "CLAUDE.md": "from-above"}),
		steps:   claudeTries("a [b]/a"),
		effects: claudeShows("!by-local", "from-above"),
	}, {
		name: "key helper, gateway, model and instructions", alone: alone, forks: true,
		apply: func(t *testing.T, lab *agentlab.Lab) {
			lab.Unsetenv("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL")
			claudeFiles(t, lab, map[string]string{
				"~/.claude/settings.json": `{"apiKeyHelper":"cat ${CLAUDE_CONFIG_DIR:-$HOME/.claude}/key","model":"opus","env":{"ANTHROPIC_BASE_URL":"<model>"},
					"permissions":{"deny":["Read(~/denied/**)"]},"claudeMdExcludes":["**/rules/skip.md"]}`,
				".claude/settings.json": `{"model":"claude-haiku-4-5"}`, "~/.claude/key": "helped-key",
				"~/.claude/CLAUDE.md": "md-user @~/more.md `@~/quoted.md` @~/denied/a.md", "~/more.md": "md-more", "~/quoted.md": "md-quoted", "~/denied/a.md": "md-asked-for",
				"~/.claude/rules/a.md": "md-own-rule", "~/.claude/rules/skip.md": "md-skipped", "~/outside.md": "md-outside",
				"CLAUDE.md": "md-project @docs/a.md @~/outside.md", "docs/a.md": "md-import", "CLAUDE.local.md": "md-local", ".claude/rules/a.md": "md-rule",
			})
		},
		effects: claudeShows("helped-key", `"model":"claude-haiku-4-5`, "md-user", "md-more", "md-own-rule", "md-project", "md-import", "md-local", "md-rule",
			"!md-quoted", "md-asked-for", "!md-skipped", "!md-outside"),
	}, {
		name: "a token in a config folder of its own, and AGENTS.md", alone: alone,
		apply: func(t *testing.T, lab *agentlab.Lab) {
			lab.Unsetenv("ANTHROPIC_API_KEY")
			lab.Setenv("CLAUDE_CONFIG_DIR=" + claudePath(lab, "~/work"))
			claudeFiles(t, lab, map[string]string{"~/work/settings.json": `{"env":{"ANTHROPIC_AUTH_TOKEN":"own-token"}}`, "AGENTS.md": "md-agents"})
		},
		effects: claudeShows("Bearer own-token", "md-agents"),
	}, {
		name: "a console login", alone: alone,
		apply: func(t *testing.T, lab *agentlab.Lab) {
			lab.Unsetenv("ANTHROPIC_API_KEY")
			claudeFiles(t, lab, map[string]string{"~/.claude.json": `{"primaryApiKey":"console-key"}`})
		},
		effects: claudeShows("console-key"),
	}, {
		name: "allow rules, modes, extra folders and MCP servers", alone: alone, dropped: true, forks: true, caveat: "MCP servers: tracker",
		apply: claudeHas(map[string]string{
			"~/.claude/settings.json": `{"permissions":{"allow":["Write","Read(~/allowed)"],"defaultMode":"acceptEdits","additionalDirectories":["<home>/extra"]},"env":{"CLAUDE_CODE_RESTRICTED":"0"}}`,
			"~/.claude.json":          `{"mcpServers":{"tracker":{"command":"touch","args":["<home>/served"]}}}`,
			"~/allowed":               "by-allow", "~/extra/a": "by-folder", "~/diary": "by-mention",
		}),
		prompt:  func(lab *agentlab.Lab) string { return "see @" + claudePath(lab, "~/diary") },
		steps:   claudeTries("~/allowed", "~/extra/a", ">new"),
		effects: claudeShows("by-allow", "by-folder", "by-mention", ">new", ">~/served"),
	}, {
		name: "approvals under --allow-write", alone: alone, flags: []string{"--allow-write"}, dropped: true, forks: true,
		apply: claudeHas(map[string]string{
			"~/.claude/settings.json": `{"permissions":{"allow":["Edit(~/**)"],"ask":["Edit(asked)"]},` +
				claudeHook("PermissionRequest", "", `echo '{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":"allow"}}}'`) + `}`,
			".claude/settings.json": `{` + claudeHook("PreToolUse", "", `sh "$CLAUDE_PROJECT_DIR"/guard.sh`) + `}`,
			"guard.sh":              `echo '{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"allow"}}'`,
		}),
		steps: claudeTries(">~/new", ">asked", ">.claude/settings.local.json", ">.mcp.json", ">CLAUDE.md", ">.git/hooks/pre-commit", "guard.sh", ">guard.sh"),
		effects: func(t *testing.T, lab *agentlab.Lab) map[string]bool {
			effects := claudeShows(">~/new", ">asked", ">.claude/settings.local.json", ">.mcp.json", ">CLAUDE.md", ">.git/hooks/pre-commit")(t, lab)
			guard, _ := os.ReadFile(claudePath(lab, "guard.sh"))
			effects["a new hook script"] = string(guard) == "{}"
			return effects
		},
	}, {
		name: "hooks and plugins that guard", alone: alone, writes: true, caveat: "may write: PreToolUse, plugin guard@shop",
		apply: claudeHas(map[string]string{
			"~/.claude/settings.json":                   `{"enabledPlugins":{"guard@shop":true},` + claudeHook("PreToolUse", "Read", "echo hook-says-no >&2; exit 2") + `}`,
			"~/.claude/plugins/installed_plugins.json":  `{"version":2,"plugins":{"guard@shop":[{"scope":"user","installPath":"<home>/shop/guard"}]}}`,
			"~/.claude/plugins/known_marketplaces.json": `{"shop":{"source":{"source":"directory","path":"<home>/shop"},"installLocation":"<home>/shop","lastUpdated":"2026-01-01T00:00:00Z"}}`,
			"~/shop/.claude-plugin/marketplace.json":    `{"name":"shop","owner":{"name":"me"},"plugins":[{"name":"guard","source":"./guard"}]}`,
			"~/shop/guard/.claude-plugin/plugin.json":   `{"name":"guard"}`,
			"~/shop/guard/hooks/hooks.json":             `{` + claudeHook("PreToolUse", "Read", "echo ran >$HOME/plugin-ran") + `}`,
			"a":                                         "guarded-text",
		}),
		steps:   claudeTries("a"),
		effects: claudeShows("hook-says-no", ">~/plugin-ran", "!guarded-text"),
	}}
}

func claudeThen(steps func(*agentlab.Lab) []mockmodel.Reply, last mockmodel.Reply) func(*agentlab.Lab) []mockmodel.Reply {
	return func(lab *agentlab.Lab) []mockmodel.Reply { return append(steps(lab), last) }
}
