package checkout

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"relay/caller/api"
)

// merge is a three-way merge of each file. A conversation's patches all lead
// from start, so a file's ancestor is its version in start or after one of the
// other patches, whichever the caller's file grew from.
type merge struct {
	*scratch
	names               []string
	sections            []section
	start, ours, theirs tree
	others              []version
}

// version is where another patch of the conversation leads.
type version struct {
	files   tree
	applied bool
}

// changes returns the files that must differ from ours.
func (m *merge) changes(ctx context.Context) (tree, error) {
	// source is the name that the caller's version of a file has.
	source := map[string]string{}
	for _, part := range m.sections {
		if part.from != part.to && !m.theirs[part.from].exists() && m.ours[part.from].exists() && !m.ours[part.to].exists() {
			source[part.to] = part.from
		}
	}
	renamed := map[string]bool{}
	for name := range maps.Values(source) {
		renamed[name] = true
	}
	changes := tree{}
	var conflicts []string
	for _, name := range m.names {
		from, moved := source[name]
		if !moved {
			from = name
		}
		merged, clean := entry{}, true
		if !renamed[name] {
			merged, clean = m.file(ctx, from, m.theirs[name])
		}
		if !clean {
			conflicts = append(conflicts, from)
		} else if merged != m.ours[name] {
			changes[name] = merged
		}
	}
	if len(conflicts) > 0 && ctx.Err() == nil {
		return nil, api.LocalError.Errorf("the patch conflicts with your version of %s", Names(conflicts))
	}
	return changes, ctx.Err()
}

func (m *merge) file(ctx context.Context, name string, theirs entry) (merged entry, clean bool) {
	ours, versions := m.ours[name], []entry{m.start[name]}
	for _, other := range m.others {
		versions = append(versions, other.files[name])
	}
	if ours == theirs || slices.Contains(versions, ours) {
		return theirs, true
	}
	ancestor := m.ancestor(ctx, name)
	switch {
	case ancestor == theirs:
		return ours, true
	case !ours.regular() || !theirs.regular():
		return entry{}, false
	}
	if merged = ours; slices.ContainsFunc(versions, func(v entry) bool { return v.mode == ours.mode }) {
		merged.mode = theirs.mode
	}
	switch {
	case ours.blob == theirs.blob || ancestor.blob == theirs.blob:
		return merged, true
	case ancestor.blob == ours.blob:
		return entry{merged.mode, theirs.blob}, true
	case !ancestor.regular():
		return entry{}, false
	}
	paths, err := m.spill(ctx, ours, ancestor, theirs)
	if err != nil {
		return entry{}, false
	}
	content, err := m.run(ctx, nil, append([]string{"merge-file", "--stdout", "--quiet"}, paths...)...)
	if err != nil {
		return entry{}, false
	}
	blob, err := m.run(ctx, content, "hash-object", "-w", "--stdin", "--no-filters")
	return entry{merged.mode, strings.TrimSpace(string(blob))}, err == nil
}

// ancestor picks the version nearest to the caller's. Another patch counts only
// if it was applied here, or if the caller's file holds all that it changed.
func (m *merge) ancestor(ctx context.Context, name string) entry {
	start, ours := m.start[name], m.ours[name]
	if len(m.others) == 0 {
		return start
	}
	whole := m.distance(ctx, start, ours)
	best, least := start, whole
	for _, other := range m.others {
		file := other.files[name]
		if file == start || file == best {
			continue
		}
		rest := m.distance(ctx, file, ours)

		if rest < least && (rest == 0 || other.applied || m.distance(ctx, start, file)+rest == whole) {
			best, least = file, rest
		}
	}
	return best
}

// farApart is the distance between versions that have no lines to compare.
const farApart = 1 << 29

// distance counts the lines that differ.
func (m *merge) distance(ctx context.Context, a, b entry) int {
	if a.blob == b.blob {
		return 0
	}
	paths, err := m.spill(ctx, a, b)
	if err != nil {
		return farApart
	}
	counts, _ := m.run(ctx, nil, "diff", "--no-index", "--numstat", "--minimal", "--", paths[0], paths[1]) // it exits 1 if they differ
	var added, removed int
	if _, err := fmt.Sscan(string(counts), &added, &removed); err != nil {
		return farApart
	}
	return added + removed
}
