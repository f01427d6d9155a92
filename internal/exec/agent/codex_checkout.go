package agent

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"relay/internal/text"
	"relay/internal/wire"
)

// Codex is told to distrust a checkout, so it loads none of its .codex folders.
// What it would load from the publisher's goes into the turn's home instead.

// Codex trusts that home more than a project, so only these move up from there.
var codexProjectKey = lazyRegexp(`^(model|model_(reasoning_.*|verbosity|context_window|auto_compact_.*|instructions_file)|review_model|personality|service_tier|` +
	`(developer_)?instructions|compact_prompt|project_doc_.*|web_search|tools|tool_output_token_limit|allow_login_shell|shell_environment_policy|features|skills|plugins)$`)

func (c *codexSettings) addProject(dir string, layer codexTable) {
	if codexIsDir(dir) {
		c.projectDirs = append(c.projectDirs, dir)
	}
	kept := codexTable{}
	kept.merge(layer)
	maps.DeleteFunc(kept, func(key string, _ any) bool { return !codexProjectKey().MatchString(key) })
	maps.DeleteFunc(kept.table("features"), func(_ string, on any) bool { return on != false })
	delete(kept.table("shell_environment_policy"), "set")
	if path := kept.text("model_instructions_file"); path != "" && path[0] != '~' {
		kept["model_instructions_file"] = pathFrom(dir, path)
	}
	c.project.merge(kept)
}

// checkProject refuses a project whose restrictions would not reach a checkout.
func (c *codexSettings) checkProject() error {
	for _, dir := range c.projectDirs {
		if slices.ContainsFunc(c.hooks, func(file string) bool { return within(dir, file) }) {
			return fmt.Errorf("codex would not run the hooks of %s in a checkout: move them to %s, or leave out --worktree", dir, c.home)
		} else if c.sharesHome() {
			return fmt.Errorf("the settings in %s cannot reach a checkout while codex shares your CODEX_HOME: move them to %s, or leave out --worktree", dir, c.home)
		}
	}
	return nil
}

// gatherRules copies the publisher's rules and their project's to one folder in home, which is named after them.
func (c *codexSettings) gatherRules(home *os.Root) (folder string, err error) {
	var all []string
	for _, dir := range append([]string{c.home}, c.projectDirs...) {
		entries, err := os.ReadDir(filepath.Join(dir, "rules"))
		if err != nil && codexIsDir(filepath.Join(dir, "rules")) {
			return "", err
		}
		for _, entry := range entries {
			if filepath.Ext(entry.Name()) == ".rules" && entry.Type().IsRegular() {
				rules, err := text.ReadFile(filepath.Join(dir, "rules", entry.Name()))
				if all = append(all, rules); err != nil {
					return "", err
				}
			}
		}
	}
	folder = fmt.Sprintf("codex-rules-%.8x", sha256.Sum256(wire.Marshal(all)))
	err = home.MkdirAll(folder, 0o700)
	for i, rules := range all {
		fresh := "new-" + rand.Text()
		err = errors.Join(err, home.WriteFile(fresh, []byte(rules), 0o600), home.Rename(fresh, filepath.Join(folder, fmt.Sprintf("%04d.rules", i))))
	}
	return filepath.Join(realPath(home.Name()), folder), err
}

func codexDistrust(c *checkout) codexTable {
	projects := codexTable{}
	for _, folder := range c.folders() {
		projects[folder] = codexTable{"trust_level": "untrusted"}
	}
	return projects
}

// carryCodexRules makes a profile's rules for the publisher's folder hold both there and in the checkout.
func carryCodexRules(rules codexTable, t turn) {
	userHome, _ := os.UserHomeDir()
	if set := t.getenv("HOME"); set != "" {
		userHome = set
	}
	flat := map[string]any{}
	for path, access := range rules {
		if rest, inHome := strings.CutPrefix(path, "~"); inHome {
			path = filepath.Join(userHome, rest)
		} else if path == codexWorkspace {
			path = realPath(t.dir)
		}
		inner, nested := access.(map[string]any)
		if !nested {
			inner = map[string]any{".": access}
		}
		for name, access := range inner {
			if filepath.IsAbs(path) {
				flat[filepath.Join(path, name)] = access
			}
		}
	}
	for path, access := range flat {
		denied := access == "deny" || access == "none"
		if denied && within(t.checkout.origin, path) {
			rules[path] = access
		}
		for _, inside := range t.checkout.patternsInside(path) {
			// The workspace's own grant outranks a rule for a folder above it.
			if twin := filepath.Join(t.checkout.top, inside); inside != "" && twin != t.checkout.dir && (denied || access == "read" && within(t.checkout.dir, twin)) {
				rules[twin] = access
			}
		}
	}
}

// hideOtherCheckouts opens the turn's checkout and its history, and denies what lies beside them.
// On Linux, Codex can open a path under a denied folder only for writing. So
// unless the turn writes all that it needs of a folder, each other entry is denied by name.
func hideOtherCheckouts(rules codexTable, t turn) {
	c := t.checkout
	var reads []string
	for _, path := range append([]string{c.top}, c.reads...) {
		if path = realPath(path); !t.allowWrite || !within(c.dir, path) {
			if reads = append(reads, path); rules[path] == nil {
				rules[path] = "read"
			}
		}
	}
	var hide func(path string)
	hide = func(path string) {
		switch {
		case path == c.top || slices.Contains(reads, path):
		case slices.ContainsFunc(reads, func(read string) bool { return within(path, read) }):
			entries, _ := os.ReadDir(path)
			for _, entry := range entries {
				hide(filepath.Join(path, entry.Name()))
			}
		case codexIsDir(path):
			rules[path] = "deny"
		}
	}
	if all, found := c.allCheckouts(); found {
		hide(all)
	}
}

// instructionsIn returns a checkout's AGENTS.md files, which Codex skips in a folder that it distrusts.
func (c *codexSettings) instructionsIn(in *checkout) string {
	room, set := c.merged["project_doc_max_bytes"].(int64)
	if !set {
		room = 32 << 10
	}
	fallbacks, _ := c.merged["project_doc_fallback_filenames"].([]any)
	var all strings.Builder
	for _, folder := range in.folders() {
		for _, name := range append([]any{"AGENTS.override.md", "AGENTS.md"}, fallbacks...) {
			path := filepath.Join(folder, fmt.Sprint(name))
			if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || in.strays(path) {
				continue
			}
			if file, err := os.Open(path); err == nil {
				saved, _ := io.ReadAll(io.LimitReader(file, room))
				if _ = file.Close(); len(saved) > 0 {
					room -= int64(len(saved))
					name, _ := filepath.Rel(in.top, path)
					fmt.Fprintf(&all, "The repository's instructions, from %s:\n\n%s\n\n", name, strings.ToValidUTF8(string(text.DecodeBytes(saved)), ""))
				}
			}
			break
		}
	}
	return all.String()
}
