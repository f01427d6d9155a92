package checkout

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"relay/caller/api"
)

// Changes is what a checkout has beyond a commit.
type Changes struct {
	Patch []byte
	Files []string
	// LeftOut are the submodules and other repositories that differ.
	LeftOut []string
}

// History returns HEAD and the commits behind it, newest first.
func (c *Checkout) History(ctx context.Context, limit int) ([]string, error) {
	commits, err := c.git.line(ctx, "rev-list", "--date-order", "--max-count="+strconv.Itoa(limit), "HEAD", "--")
	if err != nil {
		return nil, api.LocalError.Errorf("this checkout has no commit to compare with: %v", err).WithHint("work in a clone of the publisher's repository")
	}
	return strings.Fields(commits), nil
}

// Base returns the commit at which the checkout parted from revision.
func (c *Checkout) Base(ctx context.Context, revision string) (string, error) {
	commit, err := c.git.line(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	if err != nil || strings.HasPrefix(commit, "^") {
		return "", api.LocalError.Errorf("%q is not a commit in this checkout", revision).WithHint("name a branch, tag or commit, or leave the base out")
	}
	// A branch may have moved on, and its newer commits are not the caller's to undo.
	if shared, err := c.git.line(ctx, "merge-base", commit, "HEAD"); err == nil {
		return shared, nil
	}
	return commit, nil
}

// Changes gathers commits, uncommitted edits and new files that are not ignored.
func (c *Checkout) Changes(ctx context.Context, base string) (changes Changes, err error) {
	dir, err := os.MkdirTemp("", "relay-changes-")
	if err != nil {
		return changes, err
	}
	defer os.RemoveAll(dir)
	g, err := c.withIndexCopy(ctx, dir)
	if err != nil {
		return changes, err
	}
	if _, err := g.run(ctx, nil, "add", "--update"); err != nil {
		return changes, err
	}
	untracked, err := g.list(ctx, nil, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return changes, err
	}
	untracked = slices.DeleteFunc(untracked, func(name string) bool {
		repository := strings.HasSuffix(name, "/")
		if repository {
			changes.LeftOut = append(changes.LeftOut, name)
		}
		return repository
	})
	if _, err := g.run(ctx, terminated(untracked, "\x00"), "update-index", "--add", "--replace", "-z", "--stdin"); err != nil {
		return changes, err
	}
	raw, err := g.list(ctx, nil, "diff-index", "--cached", "--raw", "-z", "--no-renames", base, "--")
	if err != nil {
		return changes, err
	}
	for entry := range slices.Chunk(raw, 2) {
		if strings.Contains(entry[0], modeSubmodule+" ") && slices.Contains(strings.Fields(entry[0][1:])[:2], modeSubmodule) {
			changes.LeftOut = append(changes.LeftOut, entry[1])
		} else {
			changes.Files = append(changes.Files, entry[1])
		}
	}
	changes.Patch, err = g.run(ctx, nil, "diff-index", "--cached", "--patch", "--binary", "--full-index", "--find-renames",
		"--no-ext-diff", "--no-textconv", "--ignore-submodules=all", base, "--")
	return changes, err
}

// withIndexCopy returns a git whose index is a copy in dir. What it adds goes to
// the repository's objects if it may, so that a later three-way merge finds it.
func (c *Checkout) withIndexCopy(ctx context.Context, dir string) (git, error) {
	index, err := c.gitPath(ctx, "index")
	if err != nil {
		return git{}, err
	}
	copied := filepath.Join(dir, "index")
	if err := copyIndex(index, copied); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return git{}, err
	}
	g := git{dir: c.Top, env: append(os.Environ(), "GIT_INDEX_FILE="+copied, "GIT_DIFF_OPTS="), options: []string{
		"-c", "core.hooksPath=" + dir, "-c", "core.fsmonitor=", "-c", "core.splitIndex=false", "-c", "core.safecrlf=false"}}
	objects, err := c.gitPath(ctx, "objects")
	if err != nil {
		return git{}, err
	}
	if probe, err := os.MkdirTemp(objects, "tmp_"); err == nil {
		return g, os.Remove(probe)
	}
	// An agent's sandbox often makes .git read-only.
	g.env = append(g.env, "GIT_OBJECT_DIRECTORY="+filepath.Join(dir, "objects"))
	return g, borrowObjects(dir, objects)
}

// copyIndex keeps the index's time, by which git tells which files to read again.
func copyIndex(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(to, content, 0o600), os.Chtimes(to, info.ModTime(), info.ModTime()))
}

func borrowObjects(gitDir, objects string) error {
	info := filepath.Join(gitDir, "objects", "info")
	return errors.Join(os.MkdirAll(info, 0o700), os.WriteFile(filepath.Join(info, "alternates"), []byte(objects+"\n"), 0o600))
}
