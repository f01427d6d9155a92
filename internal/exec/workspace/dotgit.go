package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"relay/internal/files"
)

// A checkout's .git is for the command alone. From one turn to the next it
// keeps its commits and its index, and nothing that could name a program.

const (
	alternatesFile = "objects/info/alternates"
	commandConfig  = "[core]\nbare = false\nexcludesFile = /dev/null\nattributesFile = /dev/null\n[user]\nname = relay\nemail = relay@localhost\n"
	// maxRefBytes bounds what is remembered of refs, to undo a failed turn's commits.
	maxRefBytes = 1 << 20
)

func inDotGit(path string) bool { return within(".git", path) }

func isRef(path string) bool {
	return path == ".git/HEAD" || path == ".git/packed-refs" || within(".git/refs", path) || within(".git/logs", path)
}

func mayStay(d difference) bool {
	if !d.kind.IsRegular() && !d.kind.IsDir() || strings.HasSuffix(d.path, ".lock") {
		return false
	}
	return d.kind.IsDir() && d.path == ".git" || d.kind.IsRegular() && d.path == ".git/index" || isRef(d.path) ||
		within(".git/objects", d.path) && !within(".git/objects/info", d.path)
}

// borrowed returns the files by which a repository uses the mirror's history.
func (c *checkout) borrowed() map[string]string {
	shallow, _ := os.ReadFile(filepath.Join(c.mirrorDir, "shallow"))
	return map[string]string{alternatesFile: filepath.ToSlash(filepath.Join(c.mirrorDir, "objects")) + "\n", "shallow": string(shallow)}
}

func (c *checkout) borrowsFromMirror() bool {
	alternates, _ := os.ReadFile(filepath.Join(c.trees.gitDir, alternatesFile))
	return string(alternates) == c.borrowed()[alternatesFile]
}

// initDotGit needs a .git with no link in it.
func (c *checkout) initDotGit() error {
	dir, contents := filepath.Join(c.top, ".git"), c.borrowed()
	if _, err := os.Lstat(filepath.Join(dir, "HEAD")); err != nil {
		contents["HEAD"] = c.Saved.Commit + "\n"
		if c.Saved.Ref != c.Saved.Settings { // else no branch is published
			contents["HEAD"], contents["refs/heads/"+c.Saved.Ref] = "ref: refs/heads/"+c.Saved.Ref+"\n", c.Saved.Commit+"\n"
		}
	}
	return initGitDir(dir, c.Saved.Commit, commandConfig, contents)
}

// cleanDotGit undoes what a turn may not leave there.
func (c *checkout) cleanDotGit(ctx context.Context, differences []difference) error {
	var spoiled, lostIndex bool
	for _, d := range differences {
		if inDotGit(d.path) && !d.removed && !mayStay(d) {
			c.remove(d.path)
		}
		spoiled = spoiled || inDotGit(d.path) && (d.removed || !mayStay(d))
		lostIndex = lostIndex || d.path == ".git/index" && d.removed
	}
	if !spoiled {
		return nil
	} else if err := c.initDotGit(); err != nil || !lostIndex {
		return err
	}
	return c.resetDotGitIndex(ctx)
}

// resetDotGitIndex needs a .git that has been cleaned.
func (c *checkout) resetDotGitIndex(ctx context.Context) error {
	dir := filepath.Join(c.top, ".git")
	files.RemoveAll(filepath.Join(dir, "index"))
	_, err := c.trees.with("GIT_DIR="+dir).run(ctx, "read-tree", "HEAD")
	return err
}

func (c *checkout) rememberRefs() {
	c.refs = map[string]string{}
	room := int64(maxRefBytes)
	for folder, entries := range c.listing {
		if !inDotGit(folder) {
			continue
		}
		for _, entry := range entries {
			if path := join(folder, entry.name); isRef(path) && entry.kind.IsRegular() && entry.size <= room {
				content, _ := os.ReadFile(filepath.Join(c.top, path))
				c.refs[path], room = string(content), room-entry.size
			}
		}
	}
}

// rollBackDotGit follows the removal of all that the turn added or changed, other than the index.
func (c *checkout) rollBackDotGit(ctx context.Context, differences []difference) error {
	if !slices.ContainsFunc(differences, func(d difference) bool { return inDotGit(d.path) }) {
		return nil
	} else if err := writeFiles(c.top, c.refs); err != nil {
		return err
	} else if err := c.initDotGit(); err != nil {
		return err
	}
	if slices.ContainsFunc(differences, func(d difference) bool { return d.path == ".git/index" }) {
		return c.resetDotGitIndex(ctx)
	}
	return nil
}
