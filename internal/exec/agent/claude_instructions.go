package agent

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"relay/internal/text"
)

const claudeImportDepth = 4

var (
	claudeCode   = lazyRegexp("(?s)```.*?```|`[^`\n]*`")
	claudeImport = lazyRegexp(`(?:^|\s)@((?:\\ |[^\s\\#])+)`)
	// claudeWildcards turns a quoted pattern into an expression that errs towards matching.
	claudeWildcards = lazyRegexp(`(\\\*)+/?|\\\?|\\\[.*\\\]|\\\{.*\\\}|\\\\`)
)

// writeInstructions makes a CLAUDE.md in folder of those that --restricted leaves out.
// Files in the workspace are only imported, so that Claude applies its rules to them.
func (c *claudeSettings) writeInstructions(folder string) error {
	var all strings.Builder
	seen := map[string]bool{}
	var denied []string // Claude does not apply these to the user's own instructions
	linked := c.linkedInstructions("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
	var include func(file string, hops int)
	include = func(file string, hops int) {
		if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || seen[file] {
			return
		}
		if seen[file] = true; within(c.dir, file) && !slices.Contains(linked, file) {
			fmt.Fprintf(&all, "@%s\n\n", strings.ReplaceAll(filepath.ToSlash(file), " ", `\ `))
			return
		}
		target, _ := filepath.EvalSymlinks(file)
		saved, err := text.ReadFile(target)
		if err != nil || c.withholds(file, denied) || c.withholds(target, denied) {
			return
		}
		fmt.Fprintf(&all, "Contents of %s:\n\n%s\n\n", file, saved)
		for _, path := range claudeImports(saved) {
			if imported := c.resolve(filepath.Dir(target), path); hops > 0 || within(c.dir, imported) {
				include(imported, hops-1)
			}
		}
	}
	for _, file := range claudeInstructionFiles(c.configDir) {
		include(file, claudeImportDepth)
	}
	denied = c.denied
	var above []string
	for dir := c.dir; dir != filepath.Dir(dir); {
		if c.checkout != nil && dir == c.checkout.top {
			dir = c.checkout.origin // what lies above a checkout is relay's
		}
		dir = filepath.Dir(dir)
		above = slices.Concat([]string{filepath.Join(dir, "CLAUDE.md")}, claudeInstructionFiles(filepath.Join(dir, ".claude")), []string{filepath.Join(dir, "CLAUDE.local.md")}, above)
	}
	files := slices.Concat(above, linked, []string{filepath.Join(c.dir, "CLAUDE.local.md")})
	exists := func(file string) bool {
		_, err := os.Stat(file)
		return err == nil && !seen[file]
	}
	if !slices.ContainsFunc(append(files, filepath.Join(c.dir, "CLAUDE.md"), filepath.Join(c.dir, ".claude", "CLAUDE.md")), exists) {
		files, linked = append(files, filepath.Join(c.dir, "AGENTS.md")), c.linkedInstructions("AGENTS.md")
	}
	for _, file := range files {
		include(file, 0) // as in Claude, only the user's own files import from outside the workspace
	}
	if err := os.Mkdir(folder, 0o700); err != nil || all.Len() == 0 {
		return err
	}
	return os.WriteFile(filepath.Join(folder, "CLAUDE.md"), []byte(all.String()), 0o600)
}

// claudeImports returns the paths that instructions name as @path.
func claudeImports(instructions string) (paths []string) {
	for _, found := range claudeImport().FindAllStringSubmatch(claudeCode().ReplaceAllString(instructions, ""), -1) {
		paths = append(paths, strings.ReplaceAll(found[1], `\ `, " "))
	}
	return paths
}

// linkedInstructions lists the workspace's that are links to Markdown outside it, which --restricted will not follow.
func (c *claudeSettings) linkedInstructions(names ...string) (links []string) {
	for _, name := range names {
		file := filepath.Join(c.dir, name)
		if target := realPath(file); !within(c.dir, target) && strings.EqualFold(filepath.Ext(target), ".md") {
			links = append(links, file)
		}
	}
	return links
}

// claudeInstructionFiles lists the CLAUDE.md and the rules of a .claude folder.
func claudeInstructionFiles(dir string) []string {
	files, rules := []string{filepath.Join(dir, "CLAUDE.md")}, filepath.Join(dir, "rules")
	_ = fs.WalkDir(os.DirFS(rules), ".", func(name string, _ fs.DirEntry, _ error) error {
		if strings.HasSuffix(name, ".md") {
			files = append(files, filepath.Join(rules, name))
		}
		return nil
	})
	return files
}

// withholds reports whether a deny rule or claudeMdExcludes may cover a file that relay would read for Claude.
func (c *claudeSettings) withholds(file string, denied []string) bool {
	var patterns []string
	for _, rule := range denied {
		if pattern, reads := strings.CutPrefix(strings.TrimSuffix(rule, ")"), "Read("); reads && strings.HasPrefix(pattern, "~/") {
			patterns = append(patterns, claudePattern(c.userHome)+pattern[1:])
		} else if reads && strings.HasPrefix(pattern, "//") {
			patterns = append(patterns, pattern)
		} else if reads && within(c.dir, file) {
			patterns = append(patterns, claudePattern(c.dir)+"/**/"+strings.TrimPrefix(pattern, "./"))
		}
	}
	excluded, _ := c.merged["claudeMdExcludes"].([]any)
	for _, pattern := range excluded {
		patterns = append(patterns, claudePattern(fmt.Sprint(pattern)))
	}
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		expression := claudeWildcards().ReplaceAllString(regexp.QuoteMeta(strings.TrimSuffix(pattern, "/")), ".*")
		matched, err := regexp.MatchString("(?i)^"+expression+"(/|$)", claudePattern(file))
		return matched || err != nil
	})
}

// nestedInstructions lists the CLAUDE.md files, up to two folders down, that the workspace's own does not import.
func (c *claudeSettings) nestedInstructions() []string {
	top, _ := text.ReadFile(filepath.Join(c.dir, "CLAUDE.md"))
	imported := claudeImports(top)
	near, _ := fs.Glob(os.DirFS(c.dir), "[^.]*/CLAUDE.md")
	far, _ := fs.Glob(os.DirFS(c.dir), "[^.]*/*/CLAUDE.md")
	return slices.DeleteFunc(append(near, far...), func(name string) bool {
		return strings.Contains(name, "node_modules/") || slices.ContainsFunc(imported, func(path string) bool { return c.resolve(c.dir, path) == filepath.Join(c.dir, name) })
	})
}
