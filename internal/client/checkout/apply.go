package checkout

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"

	"relay/caller/api"
)

// Apply brings the checkout to where patch leads, keeping the caller's own
// edits, and returns the files that it changed. The checkout may hold one of
// the conversation's other patches. If Apply fails, nothing has changed.
func (c *Checkout) Apply(ctx context.Context, patch []byte, others []Patch) ([]string, error) {
	dir, err := os.MkdirTemp("", "relay-apply-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	root, err := os.OpenRoot(c.Top)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	config, err := c.config(ctx)
	if err != nil {
		return nil, err
	}
	s, err := c.newScratch(ctx, dir, config)
	if err != nil {
		return nil, err
	}
	m := &merge{scratch: s}
	if err := m.prepare(ctx, root, patch, others); err != nil {
		return nil, err
	}
	changes, err := m.changes(ctx)
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	if err := c.checkRights(ctx, s, config, m.ours, changes); err != nil {
		return nil, err
	}
	staged, err := s.stage(ctx, changes)
	if err != nil {
		return nil, err
	}
	defer staged.Close()
	return slices.Sorted(maps.Keys(changes)), write(root, staged, m.ours, changes)
}

// prepare works out every version of the files that the patches name.
func (m *merge) prepare(ctx context.Context, root *os.Root, patch []byte, others []Patch) (err error) {
	if m.sections, err = m.scratch.sections(ctx, patch); err != nil {
		return err
	}
	all := slices.Clone(m.sections)
	others = slices.DeleteFunc(slices.Clone(others), func(other Patch) bool {
		sections, err := m.scratch.sections(ctx, other.Content)
		all = append(all, sections...)
		return err != nil // it was refused then, too
	})
	names, before := map[string]bool{}, tree{}
	for _, part := range all {
		names[part.from], names[part.to] = true, true
		if was := before[part.from]; !part.created {
			before[part.from] = entry{cmp.Or(was.mode, part.before.mode), cmp.Or(was.blob, part.before.blob)}
		}
	}
	m.names = slices.Sorted(maps.Keys(names))
	if err := m.readOurs(ctx, root, before); err != nil {
		return err
	}
	if err := m.findStart(ctx, before, all); err != nil {
		return err
	}
	if m.theirs, err = m.patched(ctx, m.start, patch); err != nil {
		return api.LocalError.Errorf("the patch conflicts with this checkout, which lacks the version that it was made from (git fetch may bring it): %v", err)
	}
	for _, other := range others {
		if files, err := m.patched(ctx, m.start, other.Content); err == nil {
			m.others = append(m.others, version{files, other.Applied})
		} else if other.Applied {
			return api.LocalError.Errorf("this checkout conflicts with the earlier patch that it was given: %v", err)
		}
	}
	return nil
}

// readOurs reads the checkout's files as git would store them.
func (m *merge) readOurs(ctx context.Context, root *os.Root, before tree) error {
	// From what is in the index, git takes line endings, and modes on a disk that has none.
	known, err := m.known(ctx, before)
	if err != nil {
		return err
	}
	var present []string
	seed := tree{}
	for _, name := range m.names {
		if isFile(root, name) {
			if present = append(present, name); known[name].mode != "" {
				seed[name] = known[name]
			}
		}
	}
	m.ours, err = m.after(ctx, seed, terminated(present, "\x00"), "update-index", "--add", "-z", "--stdin")
	return err
}

// findStart recovers the files as the conversation found them. Where the
// repository lacks one, the caller's own stands in, less any patch that it holds.
func (m *merge) findStart(ctx context.Context, before tree, all []section) (err error) {
	if m.start, err = m.known(ctx, before); err != nil {
		return err
	}
	slices.SortStableFunc(all, func(a, b section) int { return len(b.content) - len(a.content) })
	for _, part := range all {
		if part.created || m.start[part.from].exists() {
			continue
		}
		if before[part.from].blob == "" { // only its name or mode changes
			m.start[part.from] = cmp.Or(m.ours[part.from], m.ours[part.to])
		} else if undone, err := m.patched(ctx, tree{part.to: m.ours[part.to]}, part.content, "--reverse"); err == nil && undone[part.from].exists() {
			m.start[part.from] = undone[part.from]
		}
	}
	for name, was := range before {
		if blob := cmp.Or(m.start[name].blob, m.ours[name].blob); blob != "" {
			m.start[name] = entry{cmp.Or(was.mode, m.start[name].mode, m.ours[name].mode, modeFile), blob}
		}
	}
	return nil
}
