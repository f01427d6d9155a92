package workspace

import (
	"context"
	"path"
	"slices"
	"strings"
	"unicode"
)

// maxLinks is how many links are followed on the way to one file.
const maxLinks = 40

// settings knows which paths an agent takes settings or programs from.
type settings struct {
	// names count in any folder. paths start at the top, and include where the publisher's links lead.
	names, paths []string
	// committed are the publisher's own files among them.
	committed map[string]bool
}

// fold gives one spelling to the names that some file system takes for the same.
func fold(name string) string {
	parts := strings.Split(strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, name), "/")
	for i, part := range parts {
		parts[i] = strings.TrimRight(part, ". ")
	}
	return strings.Join(parts, "/")
}

func within(folder, name string) bool {
	rest, ok := strings.CutPrefix(name, folder)
	return ok && (rest == "" || rest[0] == '/')
}

// covers reports whether a file or link is part of the settings, or stands where one of their folders would.
func (s *settings) covers(name string) bool {
	name = fold(name)
	return slices.ContainsFunc(s.names, func(one string) bool { return strings.Contains("/"+name+"/", "/"+one+"/") }) ||
		slices.ContainsFunc(s.paths, func(one string) bool { return within(one, name) || within(name, one) })
}

func readSettings(ctx context.Context, g git, commit, prefix string, names []string) (*settings, error) {
	s := &settings{committed: map[string]bool{}}
	if len(names) == 0 {
		return s, nil
	}
	for _, name := range names {
		if name != ".gitignore" { // tools leave these in their caches, and further down they only hide files
			s.names = append(s.names, fold(name))
		}
		for folder := prefix; ; folder = path.Dir(folder) {
			if s.paths = append(s.paths, fold(path.Join(folder, name))); folder == "" || folder == "." {
				break
			}
		}
	}
	output, err := g.run(ctx, "ls-tree", "-r", "-z", commit)
	if err != nil {
		return nil, err
	}
	links, all := map[string]string{}, records(output)
	for i, record := range all {
		about, name, _ := strings.Cut(record, "\t")
		if all[i] = name; strings.HasPrefix(about, symlinkMode) {
			links[name] = strings.Fields(about)[2]
		}
	}
	for followed, more := map[string]bool{}, true; more; {
		more = false
		for name := range links {
			if !followed[name] && s.covers(name) {
				followed[name], more = true, true
				if err := s.follow(ctx, g, links, name); err != nil {
					return nil, err
				}
			}
		}
	}
	for _, name := range all {
		if s.covers(name) {
			s.committed[name] = true
		}
	}
	return s, nil
}

// follow adds where a link leads, and each link on the way.
func (s *settings) follow(ctx context.Context, g git, links map[string]string, link string) error {
	at, rest := ".", strings.Split(link, "/")
	for hops := 0; len(rest) > 0 && hops < maxLinks; {
		at, rest = path.Join(at, rest[0]), rest[1:]
		if id, isLink := links[at]; isLink {
			target, err := g.run(ctx, "cat-file", "blob", id)
			if err != nil || path.IsAbs(target) {
				return err
			}
			s.paths = append(s.paths, fold(at))
			at, rest, hops = path.Dir(at), append(strings.Split(target, "/"), rest...), hops+1
		}
	}
	if at != "." && !within("..", at) {
		s.paths = append(s.paths, fold(at))
	}
	return nil
}

// restored returns tree with the settings that commit has.
func (s *settings) restored(ctx context.Context, t *trees, tree, commit string) (string, error) {
	if len(s.paths) == 0 {
		return tree, nil
	}
	edits, err := t.diff(ctx, tree, commit)
	if err != nil {
		return "", err
	}
	return t.edited(ctx, tree, slices.DeleteFunc(edits, func(e edit) bool { return !s.covers(e.path) }))
}
