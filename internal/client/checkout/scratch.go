package checkout

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	modeFile       = "100644"
	modeExecutable = "100755"
	modeSymlink    = "120000"
	modeSubmodule  = "160000"
)

// entry is one version of a file. Its zero value is no file.
type entry struct{ mode, blob string }

func (e entry) exists() bool  { return e != entry{} }
func (e entry) regular() bool { return e.mode == modeFile || e.mode == modeExecutable }

// tree holds one version of the files that the patches name.
type tree map[string]entry

// scratch is a repository that reads the checkout's files and objects, but not
// its configuration, so no attribute can name a program.
type scratch struct {
	git
	gitDir string
}

func (c *Checkout) newScratch(ctx context.Context, dir string, config []setting) (*scratch, error) {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(strings.ToUpper(entry), "GIT_")
	})
	env = append(env, "HOME="+dir, "XDG_CONFIG_HOME="+dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_DIR="+dir)
	s := &scratch{git{dir: dir, env: env, options: []string{"-c", "core.protectHFS=true", "-c", "core.safecrlf=false"}}, dir}
	format, create := "sha1", []string{"init", "--quiet", "--bare", "--template="}
	for _, set := range config {
		switch set.key {
		case "core.autocrlf", "core.eol", "core.filemode", "core.symlinks":
			s.options = append(s.options, "-c", set.key+"="+set.value)
		case "extensions.objectformat":
			format = set.value
		}
	}
	if format != "sha1" {
		create = append(create, "--object-format="+format)
	}
	if _, err := s.run(ctx, nil, create...); err != nil {
		return nil, err
	}
	// Names that differ only in case must stay apart, whatever disk dir is on.
	s.options = append(s.options, "-c", "core.ignoreCase=false")
	s.dir, s.env = c.Top, append(env, "GIT_WORK_TREE="+c.Top)
	objects, err := c.gitPath(ctx, "objects")
	if err != nil {
		return nil, err
	}
	return s, borrowObjects(dir, objects)
}

// load makes the scratch index hold files.
func (s *scratch) load(ctx context.Context, files tree) error {
	if err := os.Remove(filepath.Join(s.gitDir, "index")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var lines []string
	for name, file := range files {
		if file.exists() {
			lines = append(lines, file.mode+" "+file.blob+"\t"+name)
		}
	}
	slices.Sort(lines)
	_, err := s.run(ctx, terminated(lines, "\x00"), "update-index", "-z", "--index-info")
	return err
}

// after returns what a command makes of files.
func (s *scratch) after(ctx context.Context, files tree, stdin []byte, command ...string) (tree, error) {
	if err := s.load(ctx, files); err != nil {
		return nil, err
	}
	if _, err := s.run(ctx, stdin, command...); err != nil {
		return nil, err
	}
	lines, err := s.list(ctx, nil, "ls-files", "--stage", "-z")
	result := tree{}
	for _, line := range lines {
		about, name, _ := strings.Cut(line, "\t")
		fields := strings.Fields(about)
		result[name] = entry{fields[0], fields[1]}
	}
	return result, err
}

func (s *scratch) patched(ctx context.Context, files tree, patch []byte, flags ...string) (tree, error) {
	if len(patch) == 0 {
		return files, nil
	}
	return s.after(ctx, files, patch, append([]string{"apply", "--cached", "--whitespace=nowarn"}, flags...)...)
}

// known returns those of files whose content is at hand.
func (s *scratch) known(ctx context.Context, files tree) (tree, error) {
	var names, blobs []string
	for name, file := range files {
		if file.blob != "" {
			names, blobs = append(names, name), append(blobs, file.blob)
		}
	}
	out, err := s.run(ctx, terminated(blobs, "\n"), "cat-file", "--batch-check=%(objecttype)")
	found := tree{}
	for i, kind := range strings.Split(string(out), "\n") {
		if kind == "blob" {
			found[names[i]] = files[names[i]]
		}
	}
	return found, err
}

func (s *scratch) read(ctx context.Context, file entry) ([]byte, error) {
	if !file.exists() {
		return nil, nil
	}
	return s.run(ctx, nil, "cat-file", "blob", file.blob)
}

// spill writes versions of a file to disk, for commands that take paths.
func (s *scratch) spill(ctx context.Context, versions ...entry) (paths []string, err error) {
	for _, version := range versions {
		path := filepath.Join(s.gitDir, "blob-"+version.blob)
		if paths = append(paths, path); isThere(path) {
			continue
		}
		content, err := s.read(ctx, version)
		if err := errors.Join(err, os.WriteFile(path, content, 0o600)); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

func isThere(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
