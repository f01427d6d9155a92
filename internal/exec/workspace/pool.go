package workspace

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"sync"
	"time"

	"relay/internal/files"
)

// slot is the place of one checkout on disk.
type slot struct {
	name string
	// busy is held while the checkout is made or looked over.
	busy     chan struct{}
	checkout *checkout
	// variant is that of the executor which opened checkout.
	variant string

	// The pool's lock guards the rest.
	users    int
	lastUsed time.Time
	unwanted bool
	mirror   string
}

// pool bounds the checkouts on disk.
type pool struct {
	dir string

	mu    sync.Mutex
	slots map[string]*slot
	// released is closed, and replaced, when a slot may have come free.
	released chan struct{}
	removing sync.WaitGroup
}

func (p *pool) top(name string) string    { return filepath.Join(p.dir, "checkouts", name) }
func (p *pool) gitDir(name string) string { return filepath.Join(p.dir, "git", name) }
func (p *pool) trash() string             { return filepath.Join(p.dir, "trash") }

// openPool keeps the idle checkouts that it finds, and sweeps away the rest.
func openPool(dir string, limit int) *pool {
	p := &pool{dir: dir, slots: map[string]*slot{}, released: make(chan struct{})}
	files.RemoveAll(p.trash())
	for _, name := range append(namesIn(p.top("")), namesIn(p.gitDir(""))...) {
		if found, ok := readState(p.gitDir(name)); ok && (len(p.slots) < limit || p.slots[name] != nil) {
			p.slots[name] = &slot{name: name, busy: make(chan struct{}, 1), mirror: found.Saved.Mirror}
		} else {
			p.clear(name)
		}
	}
	return p
}

// acquire makes room by dropping the checkout that has been idle longest. It waits if all are in use.
func (p *pool) acquire(ctx context.Context, name, mirror string, limit int) (*slot, error) {
	for {
		p.mu.Lock()
		for p.slots[name] == nil && len(p.slots) >= limit {
			if !p.evict() {
				break
			}
		}
		if p.slots[name] == nil && len(p.slots) < limit {
			p.slots[name] = &slot{name: name, busy: make(chan struct{}, 1)}
		}
		s, released := p.slots[name], p.released
		if s != nil {
			s.users, s.mirror = s.users+1, mirror
			p.mu.Unlock()
			return s, nil
		}
		p.mu.Unlock()
		select {
		case <-released:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (p *pool) evict() bool {
	var oldest *slot
	for _, s := range p.slots {
		if s.users == 0 && (oldest == nil || s.lastUsed.Before(oldest.lastUsed)) {
			oldest = s
		}
	}
	if oldest != nil {
		delete(p.slots, oldest.name)
		p.clear(oldest.name)
	}
	return oldest != nil
}

func (p *pool) release(s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.users, s.lastUsed = s.users-1, time.Now()
	p.dropIfUnwanted(s)
}

// drop removes the checkouts that match, each as soon as it is idle.
func (p *pool) drop(matches func(name string) bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for name, s := range p.slots {
		if matches(name) {
			s.unwanted = true
			p.dropIfUnwanted(s)
		}
	}
}

func (p *pool) dropIfUnwanted(s *slot) {
	if s.users == 0 && s.unwanted {
		delete(p.slots, s.name)
		p.clear(s.name)
	}
	close(p.released)
	p.released = make(chan struct{})
}

func (p *pool) uses(mirror string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, s := range p.slots {
		if s.mirror == mirror {
			return true
		}
	}
	return false
}

// clear frees a checkout's path at once, and deletes its files in the background.
func (p *pool) clear(name string) {
	for _, path := range []string{p.gitDir(name), p.top(name)} {
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		_ = os.MkdirAll(p.trash(), 0o700)
		if moved := filepath.Join(p.trash(), rand.Text()); os.Rename(path, moved) == nil {
			p.removing.Go(func() { files.RemoveAll(moved) })
		} else {
			files.RemoveAll(path)
		}
	}
}
