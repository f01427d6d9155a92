package workspace

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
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

func (c *checkout) initDotGit() error {
	dir, contents := filepath.Join(c.top, ".git"), c.borrowed()
	if _, err := os.Lstat(filepath.Join(dir, "HEAD")); err != nil {
		contents["HEAD"] = c.Saved.Commit + "\n"
		if c.Saved.Ref != c.Saved.Settings { // else no branch is published
			contents["HEAD"], contents["refs/heads/"+c.Saved.Ref] = "ref: refs/heads/"+c.Saved.Ref+"\n", c.Saved.Commit+"\n"
		}
	}
	return initGitDir(c.top, ".git", c.Saved.Commit, commandConfig, contents)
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

// resetDotGitIndex runs no git in .git, whose configuration a process left running could change.
func (c *checkout) resetDotGitIndex(ctx context.Context) error {
	index := filepath.Join(c.trees.gitDir, "command-index")
	g := c.trees.with("GIT_INDEX_FILE="+index, "GIT_ALTERNATE_OBJECT_DIRECTORIES=.git/objects")
	if _, err := g.run(ctx, "read-tree", c.head()); err != nil {
		return err
	}
	defer os.Remove(index)
	content, err := os.ReadFile(index)
	c.remove(".git/index")
	return cmp.Or(err, writeFiles(c.top, map[string]string{".git/index": string(content)}))
}

// head returns the commit that the command's HEAD is on, or else the conversation's own.
func (c *checkout) head() string {
	id := strings.TrimSpace(c.readRef(".git/HEAD"))
	if name, isBranch := strings.CutPrefix(id, "ref: "); isBranch {
		if id = strings.TrimSpace(c.readRef(".git/" + name)); id == "" {
			before, _, _ := strings.Cut(c.readRef(".git/packed-refs"), " "+name+"\n")
			id = before[strings.LastIndex(before, "\n")+1:]
		}
	}
	if len(id) != len(c.Saved.Commit) || strings.Trim(id, "0123456789abcdef") != "" {
		return c.Saved.Commit
	}
	return id
}

// readRef returns "" for what is missing or outside the checkout.
func (c *checkout) readRef(name string) string {
	root, err := os.OpenRoot(c.top)
	if err != nil {
		return ""
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	content, _ := io.ReadAll(io.LimitReader(file, maxRefBytes))
	return string(content)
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
				c.refs[path], room = c.readRef(path), room-entry.size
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
