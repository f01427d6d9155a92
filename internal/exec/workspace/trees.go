package workspace

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	absentMode    = "000000"
	symlinkMode   = "120000"
	submoduleMode = "160000"
)

// blob is what a tree has at a path.
type blob struct{ mode, id string }

func (b blob) absent() bool  { return b.mode == absentMode }
func (b blob) regular() bool { return strings.HasPrefix(b.mode, "100") }

type edit struct {
	path     string
	from, to blob
}

// trees makes and compares git trees in a repository that only relay writes.
// Wherever it takes a tree, a commit will do.
type trees struct {
	git
	gitDir string
	// indexed is the tree in the index, or "" if that is not known.
	indexed string
}

func (t *trees) load(ctx context.Context, tree string) (err error) {
	if t.indexed != tree {
		if _, err = t.run(ctx, "read-tree", tree); err == nil {
			t.indexed = tree
		}
	}
	return err
}

// derive returns what change, which works on the index, makes of a tree.
func (t *trees) derive(ctx context.Context, tree string, change func() error) (_ string, err error) {
	if err := t.load(ctx, tree); err != nil {
		return "", err
	}
	t.indexed = ""
	if err := change(); err != nil {
		return "", err
	}
	t.indexed, err = t.run(ctx, "write-tree", "--missing-ok")
	return t.indexed, err
}

func (t *trees) updateIndex(ctx context.Context, paths []string, options ...string) (err error) {
	if len(paths) > 0 {
		_, err = t.feed(ctx, joinRecords(paths), slices.Concat([]string{"update-index"}, options, []string{"-z", "--stdin"})...)
	}
	return err
}

func (t *trees) patched(ctx context.Context, tree, patchFile string) (string, error) {
	return t.derive(ctx, tree, func() error {
		patch, err := os.Open(patchFile)
		if err != nil {
			return err
		}
		defer patch.Close()
		return t.stream(ctx, patch, nil, "apply", "--cached", "--whitespace=nowarn")
	})
}

func (t *trees) edited(ctx context.Context, tree string, edits []edit) (string, error) {
	if len(edits) == 0 {
		return tree, nil
	}
	var removals, additions []string
	for _, e := range edits {
		if line := e.to.mode + " " + e.to.id + "\t" + e.path; e.to.absent() {
			removals = append(removals, line)
		} else {
			additions = append(additions, line)
		}
	}
	return t.derive(ctx, tree, func() error {
		_, err := t.feed(ctx, joinRecords(append(removals, additions...)), "update-index", "--replace", "-z", "--index-info")
		return err
	})
}

func (t *trees) diff(ctx context.Context, from, to string) (edits []edit, err error) {
	if from == to {
		return nil, nil
	}
	output, err := t.run(ctx, "diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to)
	for fields := records(output); err == nil && len(fields) >= 2; fields = fields[2:] {
		words := strings.Fields(fields[0][1:])
		edits = append(edits, edit{fields[1], blob{words[0], words[2]}, blob{words[1], words[3]}})
	}
	return edits, err
}

// carry makes in onto the edits that lead from one tree to another. Where both
// changed a file and that does not merge, the edits win. With keepAbsent, a
// file that onto lacks stays out of it, as one that --setup made stays out of a patch.
func (t *trees) carry(ctx context.Context, from, to, onto string, keepAbsent bool) (string, error) {
	if from == onto {
		return to, nil
	}
	edits, err := t.diff(ctx, from, to)
	if err != nil || len(edits) == 0 {
		return onto, err
	}
	others, err := t.diff(ctx, from, onto)
	if err != nil {
		return "", err
	}
	theirs := map[string]blob{}
	for _, other := range others {
		theirs[other.path] = other.to
	}
	for i, e := range edits {
		switch other, differs := theirs[e.path]; {
		case differs && other.absent() && keepAbsent:
			edits[i].to = other
		case differs && other.regular() && e.from.regular() && e.to.regular():
			edits[i].to.id = cmp.Or(t.merge(ctx, e.to.id, e.from.id, other.id), e.to.id)
		}
	}
	return t.edited(ctx, onto, edits)
}

// merge returns "" on a conflict.
func (t *trees) merge(ctx context.Context, ours, base, theirs string) string {
	var paths []string
	for i, id := range []string{ours, base, theirs} {
		file, err := os.Create(filepath.Join(t.gitDir, "merge-"+string(rune('a'+i))))
		if err != nil || cmp.Or(t.stream(ctx, nil, file, "cat-file", "blob", id), file.Close()) != nil {
			return ""
		}
		paths = append(paths, file.Name())
	}
	if _, err := t.run(ctx, append([]string{"merge-file", "--quiet"}, paths...)...); err != nil {
		return ""
	}
	id, _ := t.run(ctx, "hash-object", "-w", "--no-filters", paths[0])
	return id
}
