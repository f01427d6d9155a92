package checkout

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"relay/caller/api"
)

// stage writes the new files outside the checkout, with its line endings.
func (s *scratch) stage(ctx context.Context, changes tree) (*os.Root, error) {
	dir := filepath.Join(s.gitDir, "staged")
	if err := errors.Join(os.Mkdir(dir, 0o700), s.load(ctx, changes)); err != nil {
		return nil, err
	}
	if _, err := s.run(ctx, nil, "checkout-index", "--all", "--prefix="+filepath.ToSlash(dir)+"/"); err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

// folders lists those above name, outermost first.
func folders(name string) (all []string) {
	for i := range len(name) {
		if name[i] == '/' {
			all = append(all, name[:i])
		}
	}
	return all
}

// isOwnFolder is false for a symbolic link, and for another repository.
func isOwnFolder(root *os.Root, name string) bool {
	info, err := root.Lstat(name)
	if err != nil || !info.IsDir() {
		return false
	}
	_, err = root.Lstat(name + "/.git")
	return err != nil
}

// isFile reports whether the checkout has a file or a link of that name.
func isFile(root *os.Root, name string) bool {
	if slices.ContainsFunc(folders(name), func(folder string) bool { return !isOwnFolder(root, folder) }) {
		return false
	}
	info, err := root.Lstat(name)
	return err == nil && (info.Mode().IsRegular() || info.Mode()&fs.ModeSymlink != 0)
}

// transaction changes files in steps that it can undo.
type transaction struct {
	root, staged *os.Root
	// aside is the folder that holds replaced files until the end.
	aside string
	undo  []func() error
}

func write(root, staged *os.Root, ours, changes tree) error {
	t := &transaction{root: root, staged: staged, aside: ".relay-" + rand.Text()}
	if err := root.Mkdir(t.aside, 0o700); err != nil {
		return api.LocalError.Errorf("cannot write to the checkout: %v", err)
	}
	err := t.run(ours, changes)
	if err != nil {
		var failures error
		for _, step := range slices.Backward(t.undo) {
			failures = errors.Join(failures, step())
		}
		if failures != nil {
			return api.LocalError.Errorf("%v; and undoing it failed, so your files are in %s: %q", err, filepath.Join(root.Name(), t.aside), failures).WithCause(ErrHalfApplied)
		}
	}
	_ = root.RemoveAll(t.aside)
	return err
}

// ErrHalfApplied is the one failure of Apply that leaves the checkout changed.
var ErrHalfApplied = errors.New("the patch is half applied")

func (t *transaction) run(ours, changes tree) error {
	names := slices.Sorted(maps.Keys(changes))
	aside := func(i int) string { return path.Join(t.aside, strconv.Itoa(i)) }
	for i, name := range names {
		if !ours[name].exists() {
			continue
		}
		if err := t.root.Rename(name, aside(i)); err != nil {
			return cannotWrite(name, err)
		}
		t.undo = append(t.undo, func() error { return t.root.Rename(aside(i), name) })
		if !changes[name].exists() {
			t.removeEmptyFolders(name, changes)
		}
	}
	for i, name := range names {
		if !changes[name].exists() {
			continue
		}
		replaced, _ := t.root.Lstat(aside(i))
		if err := t.makeFolders(name); err != nil {
			return err
		} else if err := t.create(name, changes[name], replaced); err != nil {
			return cannotWrite(name, err)
		}
	}
	return nil
}

func cannotWrite(name string, err error) error {
	if errors.Is(err, fs.ErrExist) {
		return api.LocalError.Errorf("the patch conflicts with what you have at %s", Names([]string{name}))
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause // without the name, which is not yet fit for a terminal
	}
	return api.LocalError.Errorf("cannot write %s: %v", Names([]string{name}), err)
}

func (t *transaction) removeEmptyFolders(name string, changes tree) {
	here, _ := os.Stat(".")
	for _, folder := range slices.Backward(folders(name)) {
		info, err := t.root.Lstat(folder)
		if err != nil || os.SameFile(info, here) && !changes[folder].exists() || t.root.Remove(folder) != nil {
			return
		}
		t.undo = append(t.undo, func() error { return t.root.Mkdir(folder, info.Mode().Perm()) })
	}
}

func (t *transaction) makeFolders(name string) error {
	for _, folder := range folders(name) {
		if err := t.root.Mkdir(folder, 0o777); err == nil {
			t.undo = append(t.undo, func() error { return t.root.Remove(folder) })
		} else if !errors.Is(err, fs.ErrExist) {
			return cannotWrite(folder, err)
		} else if !isOwnFolder(t.root, folder) {
			return refusal(name, "lies behind a symbolic link, a file or another repository")
		}
	}
	return nil
}

// create gives a file the permissions of the one that it replaces, if any.
func (t *transaction) create(name string, file entry, replaced fs.FileInfo) error {
	created := func() { t.undo = append(t.undo, func() error { return t.root.Remove(name) }) }
	if target, err := t.staged.Readlink(name); err == nil {
		if err = t.root.Symlink(target, name); err == nil {
			created()
		}
		return err
	}
	from, err := t.staged.Open(name)
	if err != nil {
		return err
	}
	defer from.Close()
	perm, inherits := fs.FileMode(0o666), replaced != nil && replaced.Mode().IsRegular()
	if inherits {
		perm = replaced.Mode().Perm() &^ 0o111
	}
	if file.mode == modeExecutable {
		perm |= perm & 0o444 >> 2
	}
	to, err := t.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	if created(); inherits {
		_ = to.Chmod(perm) // past the umask; some disks have no modes
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
