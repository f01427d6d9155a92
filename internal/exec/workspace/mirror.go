package workspace

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"relay/internal/files"
)

// mirrors holds bare copies of the published ref, from which checkouts borrow
// their objects. When its history is rewritten a new one begins, so that what
// the publisher took out is not in later checkouts.
type mirrors struct {
	source *Source
	dir    string
	*latestMirror
}

// latestMirror is shared by all who use one folder.
type latestMirror struct {
	mu           sync.Mutex
	current, tip string
}

const (
	mirroredRef = "refs/heads/published"
	currentFile = "current"
)

func (m *mirrors) path(name string) string { return filepath.Join(m.dir, name) }

func (m *mirrors) git(name string) git { return m.source.git.isolated(m.path(name)) }

// update returns the ref's newest commit, and the mirror that has it.
func (m *mirrors) update(ctx context.Context) (name, tip string, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if tip, err = m.source.tip(ctx); err != nil {
		return "", "", fmt.Errorf("cannot find %s: %w", m.source.Ref, err)
	}
	if _, err := os.Stat(m.path(m.current + "/HEAD")); err != nil {
		saved, _ := os.ReadFile(m.path(currentFile))
		m.current = string(saved)
		m.tip, _ = m.git(m.current).run(ctx, "rev-parse", "--verify", "--quiet", mirroredRef)
	}
	if tip == m.tip {
		return m.current, tip, nil
	}
	name = m.current
	if _, err := m.source.git.run(ctx, "merge-base", "--is-ancestor", m.tip, tip); err != nil || m.fetch(ctx, name, tip) != nil {
		name = strings.ToLower(rand.Text())
		if err := m.create(ctx, name, tip); err != nil {
			files.RemoveAll(m.path(name))
			return "", "", fmt.Errorf("cannot copy the history of %s (a partial clone lacks some of it): %w", m.source.Ref, err)
		}
	}
	m.current, m.tip = name, tip
	return name, tip, nil
}

func (m *mirrors) create(ctx context.Context, name, tip string) error {
	if err := initGitDir(m.path(name), ".", tip, "[core]\nbare = true\n", map[string]string{"HEAD": "ref: " + mirroredRef + "\n"}); err != nil {
		return err
	} else if err := m.fetch(ctx, name, tip); err != nil {
		return err
	}
	return os.WriteFile(m.path(currentFile), []byte(name), 0o600)
}

// fetch keeps the publisher's configuration, whose safe.directory may be what opens their repository.
func (m *mirrors) fetch(ctx context.Context, name, tip string) error {
	_, err := m.source.git.with("GIT_DIR="+m.path(name), "GIT_ALLOW_PROTOCOL=file").run(ctx, "-c", "protocol.version=2", "-c", "core.hooksPath="+os.DevNull, "-c", "fetch.fsckObjects=false",
		"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--update-shallow", m.source.gitDir, "+"+tip+":"+mirroredRef)
	return err
}

// firstKnown returns the first of commits that is in the history of tip, or "".
func (m *mirrors) firstKnown(ctx context.Context, name, tip string, commits []string) (string, error) {
	commits = slices.DeleteFunc(slices.Clone(commits), func(id string) bool { return len(id) != len(tip) || strings.Trim(id, "0123456789abcdef") != "" })
	if len(commits) == 0 {
		return "", nil
	}
	found, err := m.git(name).feed(ctx, strings.Join(commits, "\n")+"\n", "cat-file", "--batch-check=%(objectname) %(objecttype)")
	for line := range strings.SplitSeq(found, "\n") {
		if id, isCommit := strings.CutSuffix(line, " commit"); isCommit {
			return id, nil // a mirror holds nothing but that history
		}
	}
	return "", err
}

// removeUnused spares the current mirror.
func (m *mirrors) removeUnused(inUse func(name string) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range namesIn(m.dir) {
		if name != currentFile && name != m.current && !inUse(name) {
			files.RemoveAll(m.path(name))
		}
	}
}

func namesIn(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}
