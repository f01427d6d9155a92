package workspace

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"relay/caller/api"
	"relay/internal/text"
)

const (
	smallerPatchHint = "ask for a smaller change, or have large files ignored in .gitignore"
	// The agent is told this much of the caller's changes.
	maxNotedFiles, maxNotedDiffBytes = 200, 32 << 10
)

// cappedWriter fails once it has been given more than room.
type cappedWriter struct {
	io.Writer
	room int64
}

func (w *cappedWriter) Write(p []byte) (int, error) {
	if w.room -= int64(len(p)); w.room < 0 {
		return 0, io.ErrShortWrite
	}
	return w.Writer.Write(p)
}

// writePatch saves all that the conversation has changed, and counts it.
func (c *checkout) writePatch(ctx context.Context, name string, limit int64) (changes api.Changes, err error) {
	compare := []string{"diff-tree", "-r", "--find-renames", c.Start, c.Result}
	counts, err := c.trees.run(ctx, append(compare, "--numstat")...)
	if err != nil || counts == "" {
		return changes, err
	}
	for line := range strings.Lines(counts) {
		var added, deleted int
		_, _ = fmt.Sscan(line, &added, &deleted) // a binary file has dashes
		changes.Files, changes.Insertions, changes.Deletions = changes.Files+1, changes.Insertions+added, changes.Deletions+deleted
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return changes, err
	}
	capped := &cappedWriter{file, limit}
	err = cmp.Or(c.trees.stream(ctx, nil, capped, append(compare, "--patch", "--binary", "--full-index")...), file.Sync(), file.Close())
	if capped.room < 0 {
		err = api.OutputTooLarge.Errorf("the patch is larger than the limit of %d bytes (--max-file-bytes), so the turn was undone", limit).WithHint(smallerPatchHint)
	}
	if err != nil {
		_ = os.Remove(name)
	}
	return changes, err
}

func badChanges(format string, args ...any) error {
	return api.InvalidRequest.Errorf(format, args...).WithHint("send the output of git diff --binary --full-index BASE, as relay ask --with-changes does")
}

// takeChanges makes Start the commit with the caller's changes, and returns the links among them.
func (c *checkout) takeChanges(ctx context.Context, patchFile string) (links []string, err error) {
	if err := c.checkInflatedSize(patchFile); err != nil {
		return nil, err
	}
	if c.Start, err = c.trees.patched(ctx, c.Saved.Commit, patchFile); err != nil {
		return nil, cmp.Or(context.Cause(ctx), badChanges("the changes do not apply to commit %.12s (%v)", c.Saved.Commit, err))
	}
	edits, err := c.trees.diff(ctx, c.Saved.Commit, c.Start)
	if err != nil || len(edits) == 0 {
		return nil, err
	}
	var ids strings.Builder
	for _, e := range edits {
		if ids.WriteString(e.to.id + "\n"); e.to.mode == symlinkMode {
			links = append(links, e.path)
		}
	}
	sizes, err := c.trees.feed(ctx, ids.String(), "cat-file", "--batch-check=%(objectsize)")
	var total int64
	for line := range strings.SplitSeq(sizes, "\n") {
		size, _ := strconv.ParseInt(line, 10, 64)
		total += size
	}
	if total > c.maxChangedBytes {
		return nil, c.errInflated()
	}
	c.Notes = c.describe(ctx, edits)
	return links, err
}

func (c *checkout) errInflated() error {
	return api.RequestTooLarge.Errorf("the changed files hold more than the limit of %d bytes", c.maxChangedBytes).WithHint("send fewer or smaller files")
}

// checkInflatedSize adds up what binary hunks declare, as git would hold all of it in memory.
func (c *checkout) checkInflatedSize(patchFile string) error {
	file, err := os.Open(patchFile)
	if err != nil {
		return err
	}
	defer file.Close()
	for lines, total := bufio.NewReader(file), 0.0; ; {
		line, err := lines.ReadSlice('\n')
		if bytes.HasPrefix(line, []byte("literal ")) || bytes.HasPrefix(line, []byte("delta ")) {
			var kind string
			var size uint64
			if _, err := fmt.Sscanf(string(line), "%s %d", &kind, &size); err != nil {
				return badChanges("the changes have a binary hunk with no size")
			} else if total += float64(size); total > float64(c.maxChangedBytes) {
				return c.errInflated()
			}
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return nil
		}
	}
}

// checkLinks refuses a caller's link through which a command would leave the checkout's files.
func (c *checkout) checkLinks(links []string) error {
	root, err := os.OpenRoot(c.top)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, link := range links {
		target, err := root.Readlink(link)
		if err != nil {
			continue // it is among the settings, or this system has no links
		}
		_, err = root.Stat(link)
		escapes := err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
		if escapes || filepath.IsAbs(target) || !filepath.IsLocal(path.Join(path.Dir(link), target)) || strings.Contains("/"+fold(target)+"/", "/.git/") {
			return api.InvalidRequest.Errorf("the changes have a symbolic link, %q, that leads out of the checkout", link).WithHint("remove the link, or have git ignore it")
		}
	}
	return nil
}

// describe tells an agent what the caller changed.
func (c *checkout) describe(ctx context.Context, edits []edit) string {
	var notes strings.Builder
	fmt.Fprintf(&notes, "The caller sent their own changes. They are in your working folder already, uncommitted, on top of commit %s. From the top of the repository:\n", c.Saved.Commit)
	for _, e := range edits[:min(len(edits), maxNotedFiles)] {
		what, caveat := "changed", ""
		if e.from.absent() {
			what = "added"
		} else if e.to.absent() {
			what = "deleted"
		}
		if c.settings.covers(e.path) {
			caveat = " (your settings: the folder keeps the publisher's version)"
		}
		fmt.Fprintf(&notes, "- %s %q%s\n", what, text.Head(e.path, 500), caveat)
	}
	if more := len(edits) - maxNotedFiles; more > 0 {
		fmt.Fprintf(&notes, "- and %d more\n", more)
	}
	var diff strings.Builder
	if c.trees.stream(ctx, nil, &cappedWriter{&diff, maxNotedDiffBytes}, "diff-tree", "-r", "--patch", "--find-renames", c.Saved.Commit, c.Start) != nil {
		return notes.String() + "git status and git diff show them in full."
	}
	return notes.String() + "\n" + strings.ToValidUTF8(diff.String(), "\uFFFD")
}
