package agent

import (
	"bytes"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/text"
	"relay/internal/wire"
)

// checkout is a private copy of the publisher's repository, in which a turn works.
// A caller can have put anything there, so it gives instructions and never
// settings. Those still come from the publisher's folder.
type checkout struct {
	// dir is where the turn runs, and top the root of the checkout.
	dir, top string
	// origin is the root of the publisher's repository.
	origin string
	// reads are what git needs there.
	reads []string
}

func newCheckout(own string, job *engine.Job) *checkout {
	c := &checkout{dir: realPath(job.Dir), origin: repositoryTop(own), reads: job.Reads}
	c.top = c.dir
	for folder := realPath(own); folder != c.origin; folder = filepath.Dir(folder) {
		c.top = filepath.Dir(c.top)
	}
	return c
}

// repositoryTop returns the root of the repository that holds dir, or else dir.
func repositoryTop(dir string) string {
	dir = realPath(dir)
	for folder := dir; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, ".git")); err == nil {
			return folder
		}
	}
	return dir
}

// workDir is where the CLI runs.
func (s setup) workDir() string {
	if s.checkout != nil {
		return s.checkout.dir
	}
	return s.dir
}

// folders lists those from the checkout's top down to where the turn runs.
func (c *checkout) folders() []string {
	folders := []string{c.dir}
	for folders[0] != c.top {
		folders = slices.Insert(folders, 0, filepath.Dir(folders[0]))
	}
	return folders
}

// allCheckouts returns the folder that holds every caller's checkout, if there is one.
func (c *checkout) allCheckouts() (string, bool) {
	for folder := filepath.Dir(c.top); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if filepath.Base(folder) == "worktrees" {
			return folder, true
		}
	}
	return "", false
}

// twin returns the checkout's path for one in the publisher's repository. Any other stays as it is.
func (c *checkout) twin(path string) string {
	if c == nil {
		return path
	}
	return rebase(path, c.origin, c.top)
}

// original is the reverse of twin.
func (c *checkout) original(path string) string { return rebase(path, c.top, c.origin) }

func rebase(path, from, to string) string {
	if inside, err := filepath.Rel(from, path); err == nil && filepath.IsLocal(inside) {
		return filepath.Join(to, inside)
	}
	return path
}

// patternsInside returns what an absolute glob says of the publisher's repository,
// as globs from its top. An empty one stands for all of it.
func (c *checkout) patternsInside(glob string) (inside []string) {
	split := func(path string) []string {
		return strings.FieldsFunc(strings.Replace(filepath.ToSlash(path), ":/", "/", 1), func(r rune) bool { return r == '/' })
	}
	var match func(glob, top []string)
	match = func(glob, top []string) {
		switch {
		case len(glob) == 0 || len(top) == 0:
			inside = append(inside, strings.Join(glob, "/"))
		case glob[0] == "**":
			match(glob, top[1:])
			match(glob[1:], top)
		default:
			if same, _ := path.Match(strings.ToLower(glob[0]), strings.ToLower(top[0])); same || glob[0] == top[0] {
				match(glob[1:], top[1:])
			}
		}
	}
	parts := split(glob)
	match(parts, split(c.origin))
	// The publisher may reach their folder through a link.
	for end := len(parts); end > 0; end-- {
		if start := "/" + path.Join(parts[:end]...); realPath(start) != start {
			match(append(split(realPath(start)), parts[end:]...), split(c.origin))
			break
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(inside)))
}

// pinScripts makes the commands in a hook's settings name the publisher's copy of each
// script, and returns those. The checkout may lack it, or have another's. variable names the workspace.
func (c *checkout) pinScripts(settings any, variable string) (scripts []string) {
	switch settings := settings.(type) {
	case []any:
		for _, inner := range settings {
			scripts = append(scripts, c.pinScripts(inner, variable)...)
		}
	case map[string]any:
		for _, inner := range settings {
			scripts = append(scripts, c.pinScripts(inner, variable)...)
		}
		if command, is := settings["command"].(string); is {
			own := c.original(c.dir)
			settings["command"] = shellWord().ReplaceAllStringFunc(command, func(word string) string {
				name := os.Expand(strings.NewReplacer(`"`, "", "'", "").Replace(word), func(name string) string {
					if name, _, _ = strings.Cut(name, ":"); name == variable {
						return own
					}
					return "$" + name
				})
				script := pathFrom(own, name)
				if info, err := os.Stat(script); err != nil || !info.Mode().IsRegular() || !within(c.origin, script) || !strings.ContainsAny(name, "./") {
					return word
				}
				scripts = append(scripts, script)
				return text.ShellWord(filepath.ToSlash(script))
			})
		}
	}
	return scripts
}

// shellWord matches a word of a command, with the redirection that writes to it, which so is no script.
var shellWord = lazyRegexp(`(>\s*)?("[^"]*"|'[^']*'|[^\s"';&|<>()])+`)

// instructionFiles are read by a CLI itself, through any link and past its rules.
var instructionFiles = []string{"AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", ".claude", ".claude/CLAUDE.md", "GEMINI.md"}

// checkLinks refuses a link that strays: among the instructions or, if rules go by name, among the caller's changes.
func (c *checkout) checkLinks(changesFile string, rulesGoByName bool) error {
	var paths []string
	for _, folder := range c.folders() {
		for _, name := range instructionFiles {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	if rulesGoByName && changesFile != "" {
		patch, err := os.ReadFile(changesFile)
		if err != nil {
			return wire.Storage(err)
		}
		// A link that the patch does not name is --setup's. A quoted name can be any.
		quotes := regexp.MustCompile(`(?m)^(diff --git|\+\+\+|(rename|copy) (to|new)) .*"`).Match(patch)
		_ = filepath.WalkDir(c.top, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type() == fs.ModeSymlink && (quotes || bytes.Contains(patch, []byte(filepath.ToSlash(path[len(c.top)+1:])))) {
				paths = append(paths, path)
			}
			return nil
		})
	}
	for _, path := range paths {
		if c.strays(path) {
			name, _ := filepath.Rel(c.top, path)
			return api.ExecutionFailed.Errorf("the agent was not started, as %q is a link that could get round the publisher's limits", filepath.ToSlash(name)).
				WithHint("start a new conversation without that link")
		}
	}
	return nil
}

// checkChanges refuses a caller's changes while the CLI has programs of its own,
// which run outside its limits and may run what they find in the checkout.
func (e *Executor) checkChanges() error {
	if caveats, _ := e.review(); slices.ContainsFunc(caveats, func(c Caveat) bool { return c.runsPrograms }) {
		return api.InvalidRequest.Errorf("this %s takes no changes, as its hooks or plugins could run them", e.config.Name).
			WithHint("send the diff as text: git diff | relay ask \"review this\" -")
	}
	return nil
}

// strays reports whether path is a link that the publisher lacks, and that leads out
// of the checkout or to anything but instructions.
func (c *checkout) strays(path string) bool {
	written, err := os.Readlink(path)
	if err != nil {
		return false
	}
	target, own := realPath(path), realPath(c.original(path))
	if ownWritten, _ := os.Readlink(c.original(path)); written == ownWritten && (target == path || c.original(target) == own) {
		return false
	}
	// A link into /proc leads elsewhere for the CLI than for relay, so it counts even if it does not resolve.
	if target == path {
		target = pathFrom(filepath.Dir(path), written)
	}
	return !within(c.top, target) || !slices.Contains(instructionFiles, filepath.Base(target))
}
