package checkout

import (
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"

	"relay/caller/api"
)

func refusal(name, why string) error {
	return api.LocalError.Errorf("the patch is refused: it changes %s, which %s", Names([]string{name}), why)
}

// parts splits a name, and spells each part as the most lenient file system reads it.
func parts(name string) []string {
	all := strings.Split(strings.ReplaceAll(name, `\`, "/"), "/")
	for i, part := range all {
		part, _, _ = strings.Cut(part, ":")
		all[i] = strings.TrimRight(strings.Map(func(r rune) rune {
			if unicode.Is(unicode.Cf, r) {
				return -1
			}
			return unicode.ToLower(unicode.ToUpper(r))
		}, part), ". ")
	}
	return all
}

func checkName(name string) error {
	// On Windows, a name with a tilde may be the short form of any other.
	if !filepath.IsLocal(name) || path.Clean(name) != name || name == "." || runtime.GOOS == "windows" && strings.ContainsAny(name, `\~`) {
		return refusal(name, "is not a plain name inside the checkout")
	}
	if slices.ContainsFunc(parts(name), func(part string) bool { return part == ".git" || part == "git~1" }) {
		return refusal(name, "is git's own")
	}
	return nil
}

// setting is a line of git's configuration.
type setting struct{ file, key, value string }

func (c *Checkout) config(ctx context.Context) (all []setting, err error) {
	fields, err := c.git.list(ctx, nil, "config", "--list", "--show-origin", "-z")
	for i := 0; i+1 < len(fields); i += 2 {
		key, value, hasValue := strings.Cut(fields[i+1], "\n")
		if !hasValue {
			value = "true"
		}
		all = append(all, setting{absolute(c.Top, strings.TrimPrefix(fields[i], "file:")), key, value})
	}
	return all, err
}

const isSettings = "is an agent's settings and can make it run programs"

var agentSettings = []string{".claude", ".codex", ".gemini", ".grok", ".hermes", ".qwen", ".opencode", ".cursor", ".mcp.json", "opencode.json", "opencode.jsonc"}

// IsSettings reports whether git or an agent may take programs to run from a file of this name.
func IsSettings(name string) bool {
	return slices.ContainsFunc(parts(name), func(part string) bool {
		return part == ".git" || part == "git~1" || part == ".husky" || slices.Contains(agentSettings, part)
	})
}

// checkRights refuses changes after which git or an agent would run a program of the patch's choosing.
func (c *Checkout) checkRights(ctx context.Context, s *scratch, config []setting, ours, changes tree) error {
	guarded, err := c.guarded(ctx, config)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		spelled := parts(name)
		if slices.ContainsFunc(spelled, func(part string) bool { return slices.Contains(agentSettings, part) }) {
			return refusal(name, isSettings)
		}
		for _, place := range guarded {
			// A link in place of a folder above it would redirect it, too.
			if n := min(len(place.parts), len(spelled)); slices.Equal(place.parts[:n], spelled[:n]) {
				return refusal(name, place.why)
			}
		}
		if spelled[len(spelled)-1] == ".gitattributes" {
			if err := checkAttributes(ctx, s, config, name, ours[name], changes[name]); err != nil {
				return err
			}
		}
	}
	return nil
}

type guardedPlace struct {
	parts []string
	why   string
}

// guarded lists the places in the checkout from which git or an agent takes programs or configuration.
func (c *Checkout) guarded(ctx context.Context, config []setting) (places []guardedPlace, err error) {
	add := func(path, why string) {
		resolved, _ := filepath.EvalSymlinks(path)
		if target, err := os.Readlink(path); err == nil && resolved == "" {
			resolved = absolute(filepath.Dir(path), target) // the patch may be about to make it
		}
		for _, path := range []string{path, resolved} {
			if inside, err := filepath.Rel(c.Top, path); inside == "." {
				places = append(places, guardedPlace{nil, why})
			} else if err == nil && filepath.IsLocal(inside) {
				places = append(places, guardedPlace{parts(inside), why})
			}
		}
	}
	const isHook, isConfig = "is in git's hooks folder, or a hook, and would run as a program", "is part of git's configuration"
	hooks, err := c.gitPath(ctx, "hooks")
	if err != nil {
		return nil, err
	}
	add(hooks, isHook)
	entries, _ := os.ReadDir(hooks)
	for _, hook := range entries {
		add(filepath.Join(hooks, hook.Name()), isHook)
	}
	if filepath.Base(hooks) == "_" { // husky's hooks call their namesakes one folder up
		add(filepath.Dir(hooks), isHook)
	}
	for _, name := range agentSettings { // each may be a link to another place
		add(filepath.Join(c.Top, name), isSettings)
	}
	gitDir, err := c.git.line(ctx, "rev-parse", "--git-common-dir")
	add(absolute(c.Top, gitDir), "is git's own")
	for _, set := range config {
		add(set.file, isConfig)
		if set.key == "core.fsmonitor" && set.value != "" {
			add(absolute(c.Top, set.value), isHook)
		} else if strings.HasPrefix(set.key, "include") && strings.HasSuffix(set.key, ".path") {
			add(absolute(filepath.Dir(set.file), set.value), isConfig)
		}
	}
	return places, err
}

// checkAttributes refuses a new line that hands files to a program in the caller's configuration.
func checkAttributes(ctx context.Context, s *scratch, config []setting, name string, before, after entry) error {
	old, err := s.read(ctx, before)
	if err != nil {
		return err
	}
	content, err := s.read(ctx, after)
	had := map[string]bool{}
	for line := range strings.Lines(string(old)) {
		had[strings.TrimSpace(line)] = true
	}
	for _, set := range config {
		kind, rest, _ := strings.Cut(set.key, ".")
		end := strings.LastIndex(rest, ".")
		if end < 0 || kind != "filter" && kind != "diff" && kind != "merge" {
			continue
		}
		for line := range strings.Lines(string(content)) {
			if attribute := kind + "=" + rest[:end]; !had[strings.TrimSpace(line)] && strings.Contains(line, attribute) {
				return refusal(name, "would make git run the program behind "+attribute)
			}
		}
	}
	return err
}
