// Package engine admits requests, gives each a slot and a process, and keeps its
// events and outcome. It knows nothing of HTTP.
package engine

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"relay/caller/api"
	"relay/conversation"
	"relay/internal/files"
	"relay/internal/store"
	"relay/internal/throttle"
)

// Config describes one capability. No field has a default here.
type Config struct {
	Name string
	// Node, if set, marks the IDs of one relay among several.
	Node           string
	Executor       Executor
	Timeout        time.Duration
	MaxInputBytes  int
	MaxOutputBytes int
	MaxConcurrency int
	MaxQueue       int
	QueueTimeout   time.Duration
	// RateLimit is runs a minute for each caller, or 0 for no limit.
	RateLimit   int
	ShareStderr bool
	// Approve holds each run until Decide, or for ApprovalTimeout.
	Approve         bool
	ApprovalTimeout time.Duration

	RunTTL        time.Duration
	MaxKeptRuns   int
	MaxKeptBytes  int64
	Conversations conversation.Config
	// Files holds the files of kept runs even if new runs may have none.
	Files      *files.Area
	TakesFiles bool
	// Store is nil for a relay that remembers nothing. Space is this
	// capability's part of it.
	Store *store.DB
	Space string

	// Secrets are masked in all that a command writes.
	Secrets []string
	Log     *slog.Logger
	// OnFinish hears of each run before its caller does.
	OnFinish func(Account)
}

// Engine runs the requests of one capability.
type Engine struct {
	config        Config
	conversations *conversation.Store
	rates         *throttle.Table
	journal       *journal

	mu      sync.Mutex
	runs    map[string]*Run
	keyed   map[string]*Run
	pending map[*Run]bool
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
		runs:    map[string]*Run{},
		keyed:   map[string]*Run{},
		pending: map[*Run]bool{},
		horizon: time.Now(),
		queue:   queue{slots: config.MaxConcurrency, maxQueued: config.MaxQueue},
		shelf:   newShelf(),
	}
	if config.Store != nil {
		e.journal = &journal{db: config.Store, space: config.Space}
	}
	config.Conversations.Node = config.Node
	config.Conversations.OnDrop = e.journal.dropConversation
	e.conversations = conversation.New(config.Conversations)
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
	all := e.All()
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
