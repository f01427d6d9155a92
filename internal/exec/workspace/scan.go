package workspace

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// stamp changes whenever a file does. That of a folder is only its kind.
type stamp struct {
	kind                    fs.FileMode
	size, modified, changed int64
}

type dirEntry struct {
	name string
	stamp
}

// listing is all that is in a checkout, ignored files and .git included: the
// sorted entries of each folder. Comparing two finds what a turn did without running git.
type listing map[string][]dirEntry

const scanWorkers = 4

// scan follows no link.
func scan(ctx context.Context, top string) (listing, error) {
	if info, err := os.Lstat(top); err != nil || !info.IsDir() {
		return nil, refusal("the command removed or replaced its checkout")
	}
	var (
		mu      sync.Mutex
		workers sync.WaitGroup
		failure error
		visit   func(folder string)
	)
	found, slots := listing{}, make(chan struct{}, scanWorkers)
	visit = func(folder string) {
		entries, err := readFolder(filepath.Join(top, folder))
		slices.SortFunc(entries, func(a, b dirEntry) int { return strings.Compare(a.name, b.name) })
		mu.Lock()
		found[folder], failure = entries, cmp.Or(failure, err)
		mu.Unlock()
		for _, entry := range entries {
			if !entry.kind.IsDir() || ctx.Err() != nil {
				continue
			}
			select {
			case slots <- struct{}{}:
				workers.Go(func() {
					visit(join(folder, entry.name))
					<-slots
				})
			default:
				visit(join(folder, entry.name))
			}
		}
	}
	visit("")
	workers.Wait()
	return found, cmp.Or(context.Cause(ctx), failure)
}

func join(folder, name string) string {
	if folder == "" {
		return name
	}
	return folder + "/" + name
}

// difference is one entry that was added, removed or changed. One that changed its kind is removed and added.
type difference struct {
	path string
	stamp
	added, removed bool
}

// since lists parents before their children.
func (l listing) since(before listing) (differences []difference) {
	find := func(entries []dirEntry, name string) (stamp, bool) {
		if i, ok := slices.BinarySearchFunc(entries, name, func(e dirEntry, name string) int { return strings.Compare(e.name, name) }); ok {
			return entries[i].stamp, true
		}
		return stamp{}, false
	}
	same := map[string]bool{}
	for folder, entries := range before {
		if same[folder] = slices.Equal(entries, l[folder]); same[folder] {
			continue
		}
		for _, old := range entries {
			if now, ok := find(l[folder], old.name); !ok || now.kind != old.kind {
				differences = append(differences, difference{path: join(folder, old.name), stamp: old.stamp, removed: true})
			}
		}
	}
	for folder, entries := range l {
		if same[folder] {
			continue
		}
		for _, now := range entries {
			if old, ok := find(before[folder], now.name); !ok || old != now.stamp {
				differences = append(differences, difference{path: join(folder, now.name), stamp: now.stamp, added: !ok || old.kind != now.kind})
			}
		}
	}
	slices.SortStableFunc(differences, func(a, b difference) int { return strings.Compare(a.path, b.path) })
	return differences
}

// awaitClockTick returns once a write would get a later time than any in the
// listing. File times are coarse, so an earlier write could go unseen.
func (l listing) awaitClockTick() {
	var newest int64
	for _, entries := range l {
		for i := range entries {
			newest = max(newest, entries[i].changed)
		}
	}
	tick := clockTick
	if newest%int64(time.Second) == 0 {
		tick = 2 * time.Second
	}
	time.Sleep(min(tick, time.Until(time.Unix(0, newest).Add(tick))))
}
