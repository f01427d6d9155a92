// Package engine admits requests, gives each a slot and a process, and keeps its
// events and outcome. It knows nothing of HTTP.
package engine

import (
	"context"
	"sync"
	"time"

	"relay/caller/api"
	"relay/conversation"
	"relay/internal/throttle"
)

// Engine runs the requests of one capability.
type Engine struct {
	config        Config
	conversations *conversation.Store
	rates         *throttle.Table
	journal       *journal

	mu      sync.Mutex
	runs    map[string]*run
	keyed   map[string]*run
	pending map[*run]bool
	// horizon is the time after which every idempotency key is still known.
	horizon  time.Time
	queue    queue
	shelf    shelf
	draining bool
	sweeper  *time.Timer
	removing sync.WaitGroup
}

// New returns an engine that takes requests until Shutdown.
func New(config Config) (*Engine, error) {
	e := &Engine{
		config:  config,
		rates:   throttle.NewTable(),
		runs:    map[string]*run{},
		keyed:   map[string]*run{},
		pending: map[*run]bool{},
		horizon: time.Now(),
		queue:   queue{slots: config.MaxConcurrency, maxQueued: config.MaxQueue},
		shelf:   newShelf(),
	}
	if config.Store != nil {
		e.journal = &journal{db: config.Store, space: config.Space}
	}
	e.conversations = conversation.New(conversation.Config{
		MaxConversations: config.MaxConversations, MaxHistoryBytes: config.MaxHistoryBytes, TTL: config.ConversationTTL, Node: config.Node, OnDrop: e.journal.dropConversation,
	})
	if e.journal != nil {
		if err := e.restore(); err != nil {
			return nil, err
		}
	}
	e.sweep()
	return e, nil
}

// sweep frees what has expired on a relay that nobody calls.
func (e *Engine) sweep() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.draining {
		return
	}
	e.expire()
	e.conversations.Sweep()
	e.flush()
	e.sweeper = time.AfterFunc(min(time.Minute, max(e.config.RunTTL/4, 100*time.Millisecond)), e.sweep)
}

func (e *Engine) flush() {
	if err := e.journal.commit(); err != nil {
		e.config.Log.Warn("cannot write to the state folder", "error", err)
	}
}

// Load is how much an engine holds.
type Load struct {
	Running, Queued, PendingApproval, Kept, Conversations int
	KeptBytes                                             int64
}

// Load returns that of this moment.
func (e *Engine) Load() Load {
	e.mu.Lock()
	defer e.mu.Unlock()
	return Load{len(e.queue.running), len(e.queue.waiting), len(e.pending), e.shelf.finished.Len(), e.conversations.Len(), e.shelf.bytes}
}

// Drain refuses new work from now on, and whatever has not yet started.
func (e *Engine) Drain() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.draining = true
	e.sweeper.Stop()
	for _, r := range e.runs {
		if !r.hasSlot {
			r.stop(errShuttingDown())
		}
	}
}

// Shutdown drains, lets runs go on until ctx ends, then stops the rest.
// It returns when no process is left.
func (e *Engine) Shutdown(ctx context.Context) {
	e.Drain()
	all := e.list(func(*run) bool { return true })
	defer context.AfterFunc(ctx, func() {
		for _, r := range all {
			r.stop(api.ShuttingDown.Errorf("the relay shut down before the command finished"))
		}
	})()
	for _, r := range all {
		<-r.done
	}
}

// Close saves the last changes. It follows Shutdown, once nobody is calling.
func (e *Engine) Close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.removing.Wait()
	e.flush()
}

func errShuttingDown() error { return api.ShuttingDown.Errorf("the relay is shutting down") }
