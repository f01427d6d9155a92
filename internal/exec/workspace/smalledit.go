package workspace

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"runtime"
	"strings"
	"syscall"
)

const maxSmallEditFiles, maxSmallEditBytes = 50, 4 << 20

// smallEdit is snapshot for the usual turn, which only rewrites a few files that
// git knows. It spares three passes over the whole index, and gives "" for any other turn.
func (c *checkout) smallEdit(ctx context.Context, changed []difference) (tree string) {
	if len(changed) > maxSmallEditFiles || runtime.GOOS == "windows" { // which has no modes to read
		return ""
	}
	root, err := os.OpenRoot(c.top)
	if err != nil {
		return ""
	}
	defer root.Close()
	var edits bytes.Buffer
	args := []string{"ls-tree", "-z", c.OnDisk, "--"}
	for _, d := range changed {
		if d.added || d.removed || !d.kind.IsRegular() || path.Base(d.path) == ".gitignore" || strings.ContainsAny(d.path, "\n\"\\:*?[") {
			return ""
		} else if !appendEdit(&edits, root, d.path) {
			return ""
		}
		args = append(args, d.path)
	}
	if known, err := c.trees.run(ctx, args...); err != nil || len(records(known)) != len(changed) {
		return ""
	}
	start := "from " + c.OnDisk
	if c.OnDisk != c.Saved.Commit {
		start = "M 040000 " + c.OnDisk + ` ""`
	}
	const ref = "refs/edit"
	listed, err := c.trees.feed(ctx, fmt.Sprintf("commit %s\ncommitter relay <> 0 +0000\ndata 0\n%s\n%sls \"\"\n\nreset %[1]s\n", ref, start, &edits), "fast-import", "--quiet")
	if fields := strings.Fields(listed); err == nil && len(fields) == 3 {
		return fields[2]
	}
	return ""
}

// appendEdit writes a file as a command of git fast-import.
func appendEdit(edits *bytes.Buffer, root *os.Root, name string) bool {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() || int64(edits.Len())+info.Size() > maxSmallEditBytes {
		return false
	}
	mode := "100644"
	if info.Mode()&0o100 != 0 {
		mode = "100755"
	}
	fmt.Fprintf(edits, "M %s inline %s\ndata %d\n", mode, name, info.Size())
	_, err = io.CopyN(edits, file, info.Size())
	edits.WriteByte('\n')
	return err == nil
}
