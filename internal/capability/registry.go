package capability

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/exec/workspace"
	"relay/internal/wire"
)

// Registry holds a relay's capabilities, which may come and go while it runs.
// Set Host before use, and end with Shutdown and Close.
type Registry struct {
	Host Host

	// These are replaced whole, so that requests take no lock. open also has those that a reload removed.
	published, open atomic.Pointer[[]*Capability]
	// replaced waits for the last runs of capabilities that a reload changed or removed.
	replaced sync.WaitGroup

	mu                                  sync.Mutex
	started, openToOthers, shuttingDown bool
	sweeper                             *time.Timer
}

// All returns the capabilities in the order of their adding. Do not change the slice.
func (r *Registry) All() []*Capability {
	if all := r.published.Load(); all != nil {
		return *all
	}
	return nil
}

// Open is All, and those that a reload removed, which still have their runs and conversations.
func (r *Registry) Open() []*Capability {
	if open := r.open.Load(); open != nil {
		return *open
	}
	return nil
}

// Lookup returns the capability with this name, or nil.
func (r *Registry) Lookup(name string) *Capability { return named(r.All(), name) }

func named(all []*Capability, name string) *Capability {
	for _, c := range all {
		if c.Name == name {
			return c
		}
	}
	return nil
}

// AddSole publishes the capability of a relay that has only one, under any name.
func (r *Registry) AddSole(spec Spec) error { return r.add(spec, soleSpace) }

// Add publishes one capability of several.
func (r *Registry) Add(spec Spec) error {
	name := spec.WithDefaults().Name
	if err := wire.CheckName("capability", name); err != nil {
		return err
	}
	err := r.add(spec, namedSpace+name)
	if errors.Is(err, errNameTaken) {
		return fmt.Errorf("two capabilities are named %s: rename one", name)
	} else if err != nil {
		return fmt.Errorf("capability %s: %w", name, err)
	}
	return nil
}

var errNameTaken = errors.New("the relay already has that capability")

func (r *Registry) add(spec Spec, space string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	name := spec.WithDefaults().Name
	// Some file systems could not tell their folders apart.
	clashes := func(c *Capability) bool { return c.space == space || strings.EqualFold(c.Name, name) }
	switch {
	case r.shuttingDown:
		return api.ShuttingDown.Errorf("the relay is shutting down")
	case slices.ContainsFunc(r.Open(), clashes):
		return errNameTaken
	}
	c, err := r.Host.build(spec, space)
	if err != nil {
		return err
	}
	if r.started {
		c.start(r.openToOthers, r.Host.Log)
	}
	r.open.Store(new(append(slices.Clip(r.Open()), c)))
	r.published.Store(new(append(slices.Clip(r.All()), c)))
	return nil
}

// Start prestarts processes and, if others can call, warns of agents on a
// personal subscription. It holds for capabilities that are added later too.
func (r *Registry) Start(openToOthers bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.shuttingDown {
		return
	}
	r.started, r.openToOthers = true, r.openToOthers || openToOthers
	for _, c := range r.All() {
		c.start(r.openToOthers, r.Host.Log)
	}
}

// SweepRetired lets the stored data of capabilities that are no longer
// published expire, now and every hour.
func (r *Registry) SweepRetired() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.shuttingDown || r.Host.Store == nil {
		return
	}
	for _, space := range engine.Spaces(r.Host.Store) {
		if slices.ContainsFunc(r.Open(), func(c *Capability) bool { return strings.EqualFold(c.space, space) }) {
			continue
		}
		config := r.Host.placeOf(space, "")
		config.Meter = r.Host.Ledger.Meter(space, "", nil)
		config.Executor = workspace.Retire(r.Host.worktreesOf(space, ""), nil)
		if err := engine.SweepRetired(config); err != nil {
			r.Host.Log.Warn("cannot clear out a capability that is no longer published", "error", err)
		}
	}
	r.sweeper = time.AfterFunc(time.Hour, r.SweepRetired)
}

// Shutdown refuses new work, lets running work go on until ctx ends, and stops the rest.
func (r *Registry) Shutdown(ctx context.Context) {
	var stopping sync.WaitGroup
	for _, c := range r.seal() {
		stopping.Go(func() { c.Engine.Shutdown(ctx) })
	}
	stopping.Wait()
}

// Close follows Shutdown, once nobody is calling.
func (r *Registry) Close() {
	for _, c := range r.seal() {
		c.close()
	}
	r.replaced.Wait()
}

// seal lets nothing more be added, and returns what is still open.
func (r *Registry) seal() []*Capability {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.shuttingDown = true; r.sweeper != nil {
		r.sweeper.Stop()
	}
	return r.Open()
}
