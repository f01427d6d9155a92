package workspace

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"
)

// Source is the publisher's repository, which is only ever read.
type Source struct {
	// Top is the repository's folder, and Prefix leads from there to --dir.
	Top, Prefix string
	// Ref is as callers see it.
	Ref string

	git              git
	gitDir, fullName string
}

// Find returns what --dir and --ref name, or why that cannot be published.
func Find(ctx context.Context, dir, ref string) (*Source, error) {
	g, err := findGit(dir)
	if err != nil {
		return nil, err
	}
	found, err := g.run(ctx, "rev-parse", "--show-toplevel", "--absolute-git-dir", "--show-prefix")
	lines := strings.Split(found, "\n")
	if err != nil || len(lines) != 3 {
		return nil, fmt.Errorf("--worktree needs --dir to be in a git repository, and %s is not (%w): run git init and commit, or choose another folder", cmp.Or(dir, "this folder"), err)
	}
	s := &Source{Top: lines[0], gitDir: lines[1], Prefix: strings.TrimSuffix(lines[2], "/"), git: g, fullName: cmp.Or(strings.TrimSpace(ref), "HEAD")}
	s.git.dir = s.Top
	commit, err := s.tip(ctx)
	if err != nil && ref == "" {
		return nil, fmt.Errorf("the repository %s has no commit yet, and --worktree publishes only what is committed: run git commit first", s.Top)
	} else if err != nil {
		return nil, fmt.Errorf("--ref %q names no commit in %s: give a branch, a tag or a commit", ref, s.Top)
	}
	name, _ := s.git.run(ctx, "rev-parse", "--verify", "--quiet", "--symbolic-full-name", "--end-of-options", s.fullName)
	if s.fullName, s.Ref = commit, commit; strings.HasPrefix(name, "refs/") {
		parts := strings.SplitN(name, "/", 3)
		s.fullName, s.Ref = name, parts[len(parts)-1]
	}
	if kind, _ := s.git.run(ctx, "cat-file", "-t", commit+":"+s.Prefix); kind != "tree" {
		return nil, fmt.Errorf("the folder %s is not in %s, and --worktree publishes only what is committed: commit it, or choose another --dir", s.Prefix, s.Ref)
	}
	return s, nil
}

func (s *Source) tip(ctx context.Context) (string, error) {
	return s.git.run(ctx, "rev-parse", "--verify", "--end-of-options", s.fullName+"^{commit}")
}

// Committed reports whether the ref has a file, named from --dir.
func (s *Source) Committed(ctx context.Context, name string) bool {
	_, err := s.git.run(ctx, "cat-file", "-e", s.fullName+":"+path.Join(s.Prefix, name))
	return err == nil
}

// Caveats says how a checkout differs from what its publisher may expect.
func (s *Source) Caveats(ctx context.Context) (caveats []string) {
	if !strings.HasPrefix(s.fullName, "refs/") {
		caveats = append(caveats, "no branch is published, so callers stay on commit "+s.Ref[:12]+"; --ref BRANCH follows one")
	}
	if shallow, _ := s.git.run(ctx, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		caveats = append(caveats, "the repository is a shallow clone, so checkouts have only part of the history; git fetch --unshallow gets the rest")
	}
	if listing, _ := s.git.run(ctx, "ls-tree", "-r", "-d", "-z", s.fullName); strings.Contains("\x00"+listing, "\x00"+submoduleMode+" ") {
		caveats = append(caveats, "submodules are empty folders in a checkout; --setup can fetch what a run needs")
	}
	if _, err := s.git.run(ctx, "grep", "-q", "-e", "^[^#]*filter=lfs", s.fullName, "--", ":(glob)**/.gitattributes"); err == nil {
		caveats = append(caveats, "Git LFS files are only pointers in a checkout; --setup can fetch what a run needs")
	}
	return caveats
}
