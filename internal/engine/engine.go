// Package engine admits requests, gives each a slot and a process, and keeps
// its events and outcome. It knows nothing of HTTP.
//
// Locks are taken in this order: Engine.mu, the rate table, the caller's
// principal, run.mu, the ledger, the store's queue. None is held across a read or
// write of the disk: a change is reserved under Engine.mu, saved outside it, and then
// published or rolled back.
package engine

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"relay/caller/api"
	"relay/internal/throttle"
)

// Engine runs the requests of one capability.
type Engine struct {
	current atomic.Pointer[settings]
	rates   *throttle.Table
	journal *journal

	mu            sync.Mutex
	runs          map[string]*run
	keys          idempotencyKeys
	queue         queue
	kept          keptRuns
	conversations conversations
	draining      bool
	withdrawn     time.Time // zero while it is published
	sweeper       *time.Timer
	removing      sync.WaitGroup
}

// New returns an engine that takes requests until Shutdown.
func New(config Config) (*Engine, error) {
	config = config.withDefaults()
	e := &Engine{
		rates: throttle.NewTable(), runs: map[string]*run{},
		keys: newIdempotencyKeys(), queue: newQueue(&settings{Config: config}), kept: newKeptRuns(config), conversations: newConversations(config),
	}
	e.current.Store(e.queue.settings)
	if e.queue.pause = config.Pause; config.Store != nil {
		e.journal = &journal{db: config.Store, space: config.Space}
		if err := e.restore(); err != nil {
			return nil, err
		}
	}
	if keeper, keeps := config.Executor.(Keeper); keeps {
		keeper.Prune(func(id string) bool { return e.conversations.all[id] != nil })
	}
	e.sweep()
	return e, nil
}

// sweep frees what has expired. Lookups check for themselves, as timers stop while a laptop sleeps.
func (e *Engine) sweep() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.draining {
		return
	}
	for _, r := range e.runs {
		e.expireRun(r)
	}
	for _, c := range e.conversations.all {
		e.expireConversation(c)
	}
	e.queue.dispatch() // a pause may have ended
	e.sweeper = time.AfterFunc(min(time.Minute, max(min(e.config().RunTTL, e.config().ConversationTTL)/4, 100*time.Millisecond)), e.sweep)
}

// age goes by whichever clock has run further: only the wall clock runs while
// a laptop sleeps, and only the monotonic one is never set back.
func age(t time.Time) time.Duration { return max(time.Since(t), time.Since(t.Round(0))) }

// Load is how much an engine holds.
type Load struct {
	Running, Queued, PendingApproval, Kept, Conversations int
	KeptBytes                                             int64
}

// Load returns that of this moment.
func (e *Engine) Load() Load {
	e.mu.Lock()
	defer e.mu.Unlock()
	return Load{
		Running: e.queue.running, Queued: len(e.queue.waiting), PendingApproval: int(e.queue.forApproval.Total()),
		Kept: e.kept.finished, KeptBytes: e.kept.bytes.Total(), Conversations: int(e.conversations.count.Total()),
	}
}

// Drain refuses new work from now on, and whatever has not yet started.
func (e *Engine) Drain() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.draining = true
	e.sweeper.Stop()
	for _, r := range e.runs {
		if r.record.State.waits() {
			r.stop(errShuttingDown())
		}
	}
}

// Shutdown drains, lets runs go on until ctx ends, then stops the rest.
// It returns when no process is left.
func (e *Engine) Shutdown(ctx context.Context) {
	e.Drain()
	e.mu.Lock()
	all := slices.Collect(maps.Values(e.runs))
	e.mu.Unlock()
	defer context.AfterFunc(ctx, func() {
		for _, r := range all {
			r.stop(api.ShuttingDown.Errorf("the relay shut down before the command finished"))
		}
	})()
	for _, r := range all {
		<-r.done
	}
}

// Close waits for folders that are being removed. It follows Shutdown, once nobody is calling.
func (e *Engine) Close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.removing.Wait()
}

func errShuttingDown() error { return api.ShuttingDown.Errorf("the relay is shutting down") }

func busy(format string, args ...any) *api.Error {
	return api.Busy.Errorf(format, args...).After(time.Second)
}
