package workspace

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"relay/caller/api"
)

const (
	stateFile = "state.json"
	// trustedConfig is that of the repository which relay keeps beside a checkout.
	trustedConfig = "[core]\nbare = false\nprotectHFS = true\nprotectNTFS = true\nlooseCompression = 1\n[index]\nskipHash = true\n"
)

// state is on disk only between turns, so a checkout without it was cut short.
type state struct {
	Saved saved `json:"saved"`
	// Start is the tree that the patch leads from, and Result the one that it leads to.
	Start  string `json:"start"`
	Result string `json:"result"`
	// OnDisk is Result with what --setup left, and with the publisher's settings.
	OnDisk string `json:"on_disk"`
	Notes  string `json:"notes,omitzero"`
}

// checkout is a folder that a command works in.
type checkout struct {
	state
	top, prefix, mirrorDir string
	trees                  *trees
	settings               *settings
	// maxChangedBytes bounds the files that are read for one patch.
	maxChangedBytes int64

	listing listing
	refs    map[string]string
}

// create writes the files of the commit, with the publisher's settings.
func (c *checkout) create(ctx context.Context) (err error) {
	contents := c.borrowed()
	contents["HEAD"] = "ref: refs/heads/none\n"
	if err := cmp.Or(initGitDir(c.trees.gitDir, ".", c.Saved.Commit, trustedConfig, contents), c.initDotGit()); err != nil {
		return err
	}
	// Workers cost processor time, which pays only where there are cores to spare.
	workers := "checkout.workers=" + strconv.Itoa(min(max(runtime.NumCPU()/2, 1), 8))
	c.Start, c.Result, c.OnDisk = c.Saved.Commit, c.Saved.Commit, c.Saved.Commit
	if _, err := c.trees.with("GIT_INDEX_FILE="+filepath.Join(c.top, ".git", "index")).run(ctx, "-c", workers, "read-tree", "--reset", "-u", c.OnDisk); err != nil {
		return err
	}
	return c.show(ctx, c.OnDisk)
}

// show changes the files to those of a tree, but for the settings.
func (c *checkout) show(ctx context.Context, tree string) (err error) {
	if tree, err = c.settings.restored(ctx, c.trees, tree, c.Saved.Settings); err != nil {
		return err
	}
	edits, err := c.trees.diff(ctx, c.OnDisk, tree)
	if err != nil {
		return err
	}
	var written []string
	for _, e := range edits {
		if !e.from.absent() {
			c.remove(e.path)
		}
		if e.to.absent() {
			c.removeEmptyParents(e.path)
		} else {
			written = append(written, e.path)
		}
	}
	c.OnDisk = tree
	return c.write(ctx, written)
}

// write takes files from OnDisk. git replaces any link that is in the way.
func (c *checkout) write(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	} else if err := c.trees.load(ctx, c.OnDisk); err != nil {
		return err
	}
	_, err := c.trees.feed(ctx, joinRecords(paths), "checkout-index", "--force", "-z", "--stdin")
	return err
}

// reachable reports whether only real folders lead to a path.
func (c *checkout) reachable(name string) bool {
	parent := path.Dir(name)
	if parent == "." {
		return true
	}
	info, err := os.Lstat(filepath.Join(c.top, parent))
	return err == nil && info.Mode().Type() == fs.ModeDir && c.reachable(parent)
}

func (c *checkout) remove(name string) {
	root, err := os.OpenRoot(c.top)
	if err != nil {
		return
	}
	defer root.Close()
	if c.reachable(name) && root.RemoveAll(name) != nil {
		_ = root.Chmod(path.Dir(name), 0o700) // taking this right away must not keep a file
		if info, err := root.Lstat(name); err == nil && info.IsDir() {
			_ = fs.WalkDir(root.FS(), name, func(name string, entry fs.DirEntry, err error) error {
				if err == nil && entry.IsDir() {
					_ = root.Chmod(name, 0o700)
				}
				return nil
			})
		}
		_ = root.RemoveAll(name)
	}
}

func (c *checkout) removeEmptyParents(name string) {
	for c.reachable(name) {
		if name = path.Dir(name); name == "." || os.Remove(filepath.Join(c.top, name)) != nil {
			return
		}
	}
}

// settle records the files as the next turn will find them.
func (c *checkout) settle(ctx context.Context) (err error) {
	if err := c.checkWorkingDir(); err != nil {
		return err
	}
	if c.listing, err = scan(ctx, c.top); err == nil {
		c.rememberRefs()
	}
	return err
}

// checkWorkingDir keeps a subfolder from leading elsewhere, or from passing
// for a bare repository, whose configuration the command's git would obey.
func (c *checkout) checkWorkingDir() error {
	folder := c.top
	for part := range strings.FieldsFuncSeq(c.prefix, func(r rune) bool { return r == '/' }) {
		folder = filepath.Join(folder, part)
		_ = os.Mkdir(folder, 0o777)
		has := func(name string) bool {
			_, err := os.Lstat(filepath.Join(folder, name))
			return err == nil
		}
		if info, err := os.Lstat(folder); err != nil || info.Mode().Type() != fs.ModeDir || has("HEAD") && (has("refs") || has("commondir")) {
			return refusal("the changes turn the published folder " + c.prefix + " into a link, a file or a git repository")
		}
	}
	return nil
}

// absorb takes what a command did into OnDisk, and returns the tree that it
// left. Then it removes what the next command must not find.
func (c *checkout) absorb(ctx context.Context) (left string, err error) {
	now, err := scan(ctx, c.top)
	if err != nil {
		return "", err
	}
	differences := now.since(c.listing)
	if len(differences) == 0 {
		return c.OnDisk, nil
	}
	tidied := false
	var changed []difference
	for _, d := range differences {
		switch {
		case inDotGit(d.path):
			tidied = true
		case !d.removed && (d.kind == fs.ModeIrregular || strings.Contains("/"+fold(d.path)+"/", "/.git/")):
			c.remove(d.path)
			tidied = true
		case !d.kind.IsDir():
			changed = append(changed, d)
		}
	}
	if err := c.cleanDotGit(ctx, differences); err != nil {
		return "", err
	} else if left, err = c.snapshot(ctx, changed); err != nil {
		return "", err
	}
	c.OnDisk = left
	if changed = slices.DeleteFunc(changed, func(d difference) bool { return !c.settings.covers(d.path) }); len(changed) > 0 {
		for _, d := range changed {
			if !d.removed && !c.settings.committed[d.path] {
				c.remove(d.path) // it may be ignored, and so in no tree
			}
		}
		if err := c.show(ctx, left); err != nil {
			return "", err
		}
	} else if !tidied && c.prefix == "" {
		c.listing = now
		return left, nil
	}
	return left, c.settle(ctx)
}

// snapshot returns OnDisk with the changed files, less those that git ignores.
func (c *checkout) snapshot(ctx context.Context, changed []difference) (string, error) {
	if len(changed) == 0 {
		return c.OnDisk, nil
	} else if tree := c.smallEdit(ctx, changed); tree != "" {
		return tree, nil
	}
	return c.trees.derive(ctx, c.OnDisk, func() error {
		var gone, present, backdated []string
		stamps, anyNew := map[string]stamp{}, false
		for _, d := range changed {
			if anyNew = anyNew || d.added || path.Base(d.path) == ".gitignore"; d.removed {
				gone = append(gone, d.path)
			} else {
				stamps[d.path] = d.stamp
			}
		}
		if err := c.trees.updateIndex(ctx, gone, "--force-remove"); err != nil {
			return err
		}
		args := []string{"ls-files", "-z", "-t", "--cached"}
		if anyNew {
			args = append(args, "--others", "--exclude-standard")
		}
		known, err := c.trees.run(ctx, args...)
		var total int64
		for _, record := range records(known) {
			name, untracked := record[2:], record[0] == '?'
			now, isChanged := stamps[name]
			if isChanged || untracked {
				present, total = append(present, name), total+now.size
			}
			if isChanged && !untracked && now.modified != now.changed {
				backdated = append(backdated, name) // git could take it for unchanged
			}
		}
		if err != nil || len(present) == 0 {
			return err
		} else if total > c.maxChangedBytes {
			return api.OutputTooLarge.Errorf("the changed files hold %d bytes, too many for a patch (--max-file-bytes), so the turn was undone", total).WithHint(smallerPatchHint)
		}
		return cmp.Or(c.trees.updateIndex(ctx, backdated, "--force-remove"), c.trees.updateIndex(ctx, present, "--add", "--replace"))
	})
}

// rollBack puts back the files that settle last saw. If it fails, the checkout must be made anew.
func (c *checkout) rollBack(ctx context.Context) error {
	now, err := scan(ctx, c.top)
	if err != nil {
		return err
	}
	differences := now.since(c.listing)
	if len(differences) == 0 {
		return nil
	}
	var lost []string
	for _, d := range differences {
		// git touches an object that it would have written.
		if touched := !d.added && within(".git/objects", d.path) && mayStay(d); !d.removed && !touched {
			c.remove(d.path)
		}
		if !d.added && !d.kind.IsDir() && !inDotGit(d.path) {
			lost = append(lost, d.path)
		}
	}
	for _, d := range differences {
		if d.removed && d.kind.IsDir() && c.reachable(d.path) {
			_ = os.Mkdir(filepath.Join(c.top, d.path), 0o777)
		}
	}
	if err := c.write(ctx, lost); err != nil {
		return err // an ignored file was changed, of which there is no copy
	} else if err := c.rollBackDotGit(ctx, differences); err != nil {
		return err
	}
	return c.settle(ctx)
}

func (c *checkout) markBusy() error {
	if err := os.Remove(filepath.Join(c.trees.gitDir, stateFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (c *checkout) markIdle() error {
	content, err := json.Marshal(c.state)
	return cmp.Or(err, os.WriteFile(filepath.Join(c.trees.gitDir, stateFile), content, 0o600))
}

func readState(gitDir string) (s state, ok bool) {
	content, err := os.ReadFile(filepath.Join(gitDir, stateFile))
	ok = err == nil && json.Unmarshal(content, &s) == nil && s.Saved.Version == savedVersion
	return s, ok
}
