package capability

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/wire"
)

// Reload publishes these capabilities in place of the present ones, or fails and changes nothing.
// Running work finishes as it began. One that keeps its name keeps its engine.
func (r *Registry) Reload(specs []Spec) (report wire.Reloaded, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.shuttingDown {
		return report, api.ShuttingDown.Errorf("the relay is shutting down")
	} else if r.Host.Store == nil { // files and agents' homes would go with the old scratch folder
		return report, errors.New("a reload needs a state folder")
	}
	next, err := r.prepareAll(specs)
	if err != nil {
		return report, err
	}
	for _, c := range next {
		switch previous := named(r.Open(), c.Name); {
		case c == previous:
			continue
		case previous == nil:
			report.Added = append(report.Added, c.Name)
		case r.Lookup(c.Name) == nil: // it was removed, and its helpers already end with its runs
			report.Added, c.Engine = append(report.Added, c.Name), previous.Engine
			c.Engine.Reconfigure(c.config)
		default:
			report.Changed, c.Engine = append(report.Changed, c.Name), previous.Engine
			r.stopAfter(c.Engine.Reconfigure(c.config), previous)
		}
		if r.started {
			c.start(r.openToOthers, r.Host.Log)
		}
	}
	open := slices.Clone(next)
	for _, c := range r.Open() {
		if named(next, c.Name) != nil {
			continue
		}
		if open = append(open, c); r.Lookup(c.Name) != nil {
			report.Removed = append(report.Removed, c.Name)
			r.stopAfter(c.Engine.Withdraw(), c)
		}
	}
	r.open.Store(&open)
	r.published.Store(&next)
	return report, nil
}

func (r *Registry) stopAfter(wait func(), c *Capability) {
	r.replaced.Go(func() {
		wait()
		c.stopHelpers()
	})
}

// prepareAll does all that can fail. It returns unchanged capabilities themselves.
func (r *Registry) prepareAll(specs []Spec) (_ []*Capability, err error) {
	var next []*Capability
	defer func() {
		for _, c := range next {
			if err == nil || c == r.Lookup(c.Name) {
				continue
			} else if c.Engine != nil {
				c.Engine.Shutdown(context.Background())
			}
			c.close()
		}
	}()
	for _, spec := range specs {
		c, err := r.prepareOne(spec, next)
		if err != nil {
			return nil, fmt.Errorf("capability %s: %w", spec.Name, err)
		}
		next = append(next, c)
	}
	// Last, as a new engine applies its limits to what is stored under its name.
	for _, c := range next {
		if named(r.Open(), c.Name) == nil {
			if c.Engine, err = engine.New(c.config); err != nil {
				return nil, fmt.Errorf("capability %s: %w", c.Name, err)
			}
		}
	}
	return next, nil
}

func (r *Registry) prepareOne(spec Spec, others []*Capability) (*Capability, error) {
	whole := spec.WithDefaults()
	if err := wire.CheckName("capability", whole.Name); err != nil {
		return nil, err
	}
	previous := named(r.Open(), whole.Name)
	for _, c := range slices.Concat(others, r.Open()) {
		if c != previous && strings.EqualFold(c.Name, whole.Name) {
			return nil, fmt.Errorf("some file systems cannot tell its name from %s: choose another", c.Name)
		}
	}
	if c := r.Lookup(whole.Name); c != nil && reflect.DeepEqual(c.Spec, whole) {
		return c, nil
	}
	return r.Host.prepare(spec, namedSpace+whole.Name, previous)
}

// Removed returns the capability with this name if it is gone but for results to collect, or nil.
func (r *Registry) Removed(name string) *Capability {
	if c := named(r.Open(), name); c != nil && c.Engine.OwesResults() {
		return c
	}
	return nil
}
