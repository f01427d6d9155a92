package agent

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"relay/internal/wire"
)

// opencodeRules returns the permissions that go after the publisher's. They allow nothing but
// the turn's own folders. Names end in "**" because a name that the publisher has
// used too would keep its earlier place, and be outranked by what follows there.
func opencodeRules(t turn, own *opencodeSettings) jsontext.Value {
	tools := []string{"read", "glob", "grep"}
	if t.allowWrite {
		tools = append(tools, "edit")
	}
	rules := opencodeEach(opencodeAllBut(tools), "deny")
	add := func(name string, patterns ...string) {
		rules = append(rules, `"`+name+`":{`+strings.Join(patterns, ",")+"}")
	}
	add("read**", opencodeEach([]string{"*.env", "*.env.*"}, "deny")...)
	if t.allowWrite {
		add("edit**", opencodeEach(opencodeProtected(t.dir, own), "deny")...)
	}
	// Unless denied by just this name, every thread's long tool output is open to every other.
	add("external_directory", opencodeEach([]string{filepath.Join(own.data, "tool-output", "*")}, "deny")...)
	var folders []string
	for _, folder := range t.folders {
		folders = append(folders, filepath.Join(folder, "*"))
	}
	add("external_directory**", append(opencodeEach([]string{"*"}, "deny"), opencodeEach(folders, "allow")...)...)
	return jsontext.Value("{" + strings.Join(rules, ",") + "}")
}

func opencodeEach(patterns []string, action string) (members []string) {
	for _, pattern := range slices.Compact(slices.Sorted(slices.Values(patterns))) {
		members = append(members, string(wire.Marshal(pattern))+`:"`+action+`"`)
	}
	return members
}

// opencodeAllBut returns wildcards for every tool name but these, as opencode's have no "not".
// To deny "*" and allow these again would outrank the publisher's rules for them.
func opencodeAllBut(names []string) (patterns []string) {
	begins := func(start string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, strings.ToLower(start)) }) // Windows ignores case
	}
	for _, name := range names {
		for end := range len(name) + 1 {
			if end > 0 && end < len(name) {
				patterns = append(patterns, name[:end])
			}
			for _, next := range "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-." {
				if start := name[:end] + string(next); !begins(start) {
					patterns = append(patterns, start+"**")
				}
			}
		}
	}
	return patterns
}

// opencodeProtected returns wildcards for what a later turn takes settings or programs from.
func opencodeProtected(dir string, own *opencodeSettings) (patterns []string) {
	// macOS opens a file by any case of its name. A "?" halves the spellings.
	for _, shape := range []string{"*o?e?c?d?.j???", "*o?e?c?d?.j???c", "*.o?e?c?d?/*", "*.git", "*.git/*"} {
		spellings := []string{""}
		for _, letter := range shape {
			var longer []string
			for _, start := range spellings {
				longer = append(longer, start+string(letter), start+strings.ToUpper(string(letter)))
			}
			spellings = slices.Compact(longer)
		}
		patterns = append(patterns, spellings...)
	}
	settings := slices.Concat(own.files, own.folders, own.included, own.plugins)
	for _, path := range append(settings, keptIn(dir, settings...)...) {
		for _, base := range []string{dir, realPath(dir), own.top} {
			if inside, err := filepath.Rel(base, path); err == nil && filepath.IsLocal(inside) {
				if inside = filepath.ToSlash(inside); inside == "." {
					return []string{"*"} // the workspace is a settings folder
				}
				patterns = append(patterns, inside, "*/"+inside, inside+"/*", "*/"+inside+"/*")
			}
		}
	}
	return patterns
}
