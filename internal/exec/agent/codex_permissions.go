package agent

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"relay/internal/exec/sandbox"
)

// codexProfile names the permission profile of a turn. Codex's --sandbox flag would discard the publisher's denied paths.
const codexProfile = "relay-turn"

const codexWorkspace = ":workspace_roots"

func (c *codexSettings) resolveProfile() error {
	defined := c.merged.table("permissions")
	if defined[codexProfile] != nil {
		return fmt.Errorf("codex's settings define the permission profile %q, which relay needs for itself: rename it", codexProfile)
	}
	var chain []string
	name := c.merged.text("default_permissions")
	for ; name != "" && !strings.HasPrefix(name, ":"); name = defined.table(name).text("extends") {
		if defined.table(name) == nil || slices.Contains(chain, name) {
			return fmt.Errorf("codex's permission profile %q is not defined, or extends itself: mend [permissions] in config.toml", name)
		}
		chain = append(chain, name)
	}
	c.profile = codexTable{}
	for _, link := range slices.Backward(chain) {
		c.profile.merge(defined.table(link))
	}
	// A profile that extends nothing can read only what it lists.
	if delete(c.profile, "extends"); name != "" || len(chain) == 0 {
		c.profile["extends"] = ":read-only"
	}
	return nil
}

// narrowedProfile is the publisher's profile with no network, and no writing but what relay grants.
func (c *codexSettings) narrowedProfile(t turn) codexTable {
	rules := codexTable{}
	rules.merge(c.profile.table("filesystem"))
	// Further roots lose their standing, but not their rules.
	for root, on := range c.profile.table("workspace_roots") {
		if inside := rules.table(codexWorkspace); on == true && inside != nil {
			rules.merge(codexTable{root: map[string]any(inside)})
		}
	}
	if t.checkout != nil {
		carryCodexRules(rules, t)
	}
	for path := range rules {
		if t.allowWrite && (path == codexWorkspace || t.checkout == nil && filepath.IsAbs(path) && sandbox.Holds(t.dir, path)) {
			continue
		}
		if rules[path] == "write" {
			rules[path] = "read"
		}
		for inner, access := range rules.table(path) {
			if access == "write" {
				rules.table(path)[inner] = "read"
			}
		}
	}
	granted := "read"
	if t.allowWrite {
		granted = "write"
		inside := codexTable{".": "write"}
		if access, set := rules[codexWorkspace].(string); set {
			inside["."] = access
		}
		inside.merge(rules.table(codexWorkspace))
		for _, path := range append(codex{}.facts().SettingsPaths, ".git") {
			if inside[path] == nil || inside[path] == "write" {
				inside[path] = "read"
			}
		}
		for _, path := range keptIn(t.dir, c.home, filepath.Join(c.home, "rules")) {
			// A rule to read it must not open what is denied further up.
			if name, _ := filepath.Rel(realPath(t.dir), path); !within(c.home, path) && !inside.denies(realPath(t.dir), path) && !rules.denies(c.home, path) {
				inside[name] = "read"
			}
		}
		rules[codexWorkspace], rules[t.scratch] = inside, granted
		if sandbox.Holds(t.dir, c.home) && rules[c.home] != "deny" {
			rules[c.home] = "read"
		}
	}
	for _, folder := range t.folders {
		rules[folder] = granted
	}
	if t.checkout != nil {
		hideOtherCheckouts(rules, t)
	}
	// While any path is denied, Codex keeps even the commands of allow rules
	// in its sandbox. So the rules can stay loaded, and the forbidden ones hold.
	rules[realPath(t.homes)], rules[realPath(t.home)] = "deny", "read"
	for _, path := range []string{filepath.Join(c.home, "sessions"), filepath.Join(c.home, "auth.json")} {
		if codexExists(path) {
			rules[realPath(path)] = "deny"
		}
	}
	profile := codexTable{"filesystem": rules, "network": codexTable{"enabled": false}}
	if base, extends := c.profile["extends"]; extends {
		profile["extends"] = base
	}
	return profile
}

// denies reports whether one of these rules, whose paths start at dir, denies path or a folder above it.
func (t codexTable) denies(dir, path string) bool {
	for name, access := range t {
		if (access == "deny" || access == "none") && sandbox.Holds(pathFrom(dir, name), path) {
			return true
		}
	}
	return false
}
