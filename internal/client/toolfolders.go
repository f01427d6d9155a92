package client

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"relay/caller/api"
	"relay/internal/client/checkout"
	"relay/internal/wire"
)

// folders are all that a tool may read or write: the client's roots and the
// working folder, with links resolved. Relative paths start at the first.
type folders []string

func foldersOf(roots []string) (all folders, err error) {
	for _, root := range roots {
		if resolved, err := filepath.EvalSymlinks(root); err == nil && filepath.IsAbs(root) {
			all = append(all, resolved)
		}
	}
	// Desktop clients start a server at the top of the disk, which is nobody's project.
	if here, err := os.Getwd(); err == nil {
		if here, err = filepath.EvalSymlinks(here); err == nil && filepath.Dir(here) != here {
			if _, inRoot := all.holding(here); inRoot {
				all = slices.Insert(all, 0, here)
			} else {
				all = append(all, here)
			}
		}
	}
	if len(all) == 0 {
		return nil, api.LocalError.Errorf("the client names no roots, and relay mcp has no working folder").WithHint("start it in your project")
	}
	return all, nil
}

func isInside(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

func (f folders) holding(path string) (dir string, found bool) {
	if i := slices.IndexFunc(f, func(dir string) bool { return isInside(dir, path) }); i >= 0 {
		return f[i], true
	}
	return "", false
}

// followLinks resolves as much of a path as exists.
func followLinks(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if _, absent := os.Lstat(path); errors.Is(absent, fs.ErrNotExist) && filepath.Dir(path) != path {
		resolved, err = followLinks(filepath.Dir(path))
		return filepath.Join(resolved, filepath.Base(path)), err
	}
	return resolved, err
}

// locate returns the folder that a path leads into, and its name there.
func (f folders) locate(path string) (dir, name string, err error) {
	full := filepath.Clean(path)
	if !filepath.IsAbs(path) {
		// A relative path may mean any of them.
		i := slices.IndexFunc(f, func(dir string) bool { _, err := os.Lstat(filepath.Join(dir, path)); return err == nil })
		full = filepath.Join(f[max(i, 0)], path)
	}
	// Windows would connect to the host in such a path just to look at it.
	if _, named := f.holding(full); named || !strings.HasPrefix(filepath.VolumeName(full), `\\`) {
		full, err = followLinks(full)
	}
	dir, found := f.holding(full)
	if err != nil || !found {
		return "", "", api.LocalError.Errorf("%.200q does not lead to a place inside %s", path, checkout.Names(f)).
			WithHint("only the client's roots and the working folder can be used")
	}
	if keys, err := configDir(); err == nil {
		if keys, err = followLinks(keys); err == nil && isInside(strings.ToLower(keys), strings.ToLower(full)) {
			return "", "", api.LocalError.Errorf("%.200q is where relay keeps its keys", path).WithHint("name another path")
		}
	}
	name, err = filepath.Rel(dir, full)
	return dir, name, err
}

// destination returns where a path leads, if a teammate's file may be saved there.
func (f folders) destination(path string) (string, error) {
	dir, name, err := f.locate(path)
	if err == nil && checkout.IsSettings(name) {
		err = api.LocalError.Errorf("%.200q belongs to git or to an agent's settings, and could make it run programs", path).WithHint("name another folder")
	}
	return filepath.Join(dir, name), err
}

// copyFiles copies into scratch, so that what is sent is what was checked.
func (f folders) copyFiles(paths []string, scratch string, limits api.Limits) (copies []string, err error) {
	if len(paths) > limits.MaxFiles {
		return nil, wire.TooManyFiles(limits.MaxFiles)
	}
	room := limits.MaxFileBytes
	for i, path := range paths {
		dir, name, err := f.locate(path)
		if err != nil {
			return nil, err
		}
		// A later refusal would name the copy, which the caller does not know.
		if j := slices.IndexFunc(paths[:i], func(other string) bool { return filepath.Base(other) == filepath.Base(path) }); j >= 0 {
			return nil, api.LocalError.Errorf("cannot attach both %.200q and %.200q, as they have the same name", paths[j], path).WithHint("copy one under another name")
		}
		copies = append(copies, filepath.Join(scratch, strconv.Itoa(i), filepath.Base(path)))
		size, err := copyFile(dir, name, copies[i], room)
		if err != nil {
			return nil, api.LocalError.Errorf("cannot attach %.200q: %v", path, err).WithHint("name each file by its path in %s", checkout.Names(f[:1]))
		} else if room -= size; room < 0 {
			return nil, wire.FilesTooLarge(limits.MaxFileBytes)
		}
	}
	return copies, nil
}

// copyFile returns a size beyond limit instead of copying that much.
func copyFile(dir, name, to string, limit int64) (size int64, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return 0, err
	}
	defer root.Close()
	if info, err := root.Stat(name); err != nil {
		return 0, errors.Unwrap(err)
	} else if !info.Mode().IsRegular() {
		return 0, errors.New("it is not a regular file")
	} else if info.Size() > limit {
		return info.Size(), nil
	}
	source, err := root.Open(name)
	if err != nil {
		return 0, err
	}
	defer source.Close()
	if err := os.Mkdir(filepath.Dir(to), 0o700); err != nil {
		return 0, err
	}
	copied, err := os.Create(to)
	if err != nil {
		return 0, err
	}
	size, err = io.Copy(copied, io.LimitReader(source, limit+1))
	return size, errors.Join(err, copied.Close())
}
