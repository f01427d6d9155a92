// Package run admits requests, gives each a slot and a process, and reports
// one outcome for each. It knows nothing of HTTP.
package run

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"relay/conversation"
	"relay/internal/throttle"
	"relay/internal/wire"
)

// maxWaitingTurns bounds the turns that wait for an earlier one, as each
// holds its input in memory.
const maxWaitingTurns = 128

const sweepInterval = time.Minute

// Config describes one capability. No field has a default here.
type Config struct {
	Name           string
	Executor       Executor
	Timeout        time.Duration
	MaxOutputBytes int
	MaxConcurrency int
	// RateLimit is runs a minute for each caller, or 0 for no limit.
	RateLimit     int
	ShareStderr   bool
	Conversations conversation.Config
	// Secrets are masked in logs and errors.
	Secrets []string
	Log     *slog.Logger
}

// Request is one caller's request.
type Request struct {
	wire.Request
	Caller Caller
}

// Engine runs the requests of one capability.
type Engine struct {
	config        Config
	conversations *conversation.Store
	rates         *throttle.Table
	working       sync.WaitGroup

	mu         sync.Mutex
	live       map[string]*Run
	slotsTaken int
	waiting    []*Run
	draining   bool
	sweeper    *time.Timer
}

// New returns an engine that takes requests until Shutdown.
func New(config Config) *Engine {
	e := &Engine{
		config:        config,
		conversations: conversation.New(config.Conversations),
		rates:         throttle.NewTable(),
		live:          map[string]*Run{},
	}
	e.sweep()
	return e
}

func (e *Engine) sweep() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.draining {
		e.conversations.Sweep()
		e.sweeper = time.AfterFunc(sweepInterval, e.sweep)
	}
}

// Submit starts a run, or refuses at once with nothing done.
func (e *Engine) Submit(request Request) (r *Run, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.draining {
		return nil, errShuttingDown()
	}
	wait := e.rates.Try(request.Caller.Address, throttle.PerMinute(e.config.RateLimit), func() bool {
		r, err = e.admit(request)
		return err == nil
	})
	if wait > 0 {
		return nil, wire.RateLimited.Errorf("you have reached the limit of %d runs a minute (--rate-limit)", e.config.RateLimit).After(wait)
	}
	return r, err
}

func (e *Engine) admit(request Request) (*Run, error) {
	claim, err := e.claimTurn(request)
	if err != nil {
		return nil, err
	}
	r := newRun(request, claim)
	if err := e.place(r); err != nil {
		r.releaseTurn()
		return nil, err
	}
	e.live[r.ID] = r
	e.working.Go(func() { e.work(r) })
	return r, nil
}

func (e *Engine) claimTurn(request Request) (*conversation.Claim, error) {
	switch {
	case !request.NewConversation && request.ConversationID == "":
		return nil, nil
	case request.Caller.Owner == "":
		return nil, wire.ConversationForbidden.Errorf("a conversation needs a caller ID of 1 to %d characters", wire.MaxCallerID).
			WithHint("use the same random one for every turn: --caller-id, or the %s header", wire.CallerIDHeader)
	case request.NewConversation:
		return e.conversations.Start(request.Caller.Owner), nil
	}
	claim, err := e.conversations.Continue(request.ConversationID, request.Caller.Owner)
	switch {
	case errors.Is(err, conversation.ErrForbidden):
		return nil, wire.ConversationForbidden.Errorf("%v", err)
	case err != nil:
		return nil, wire.ConversationNotFound.Errorf("there is no such conversation: it expired, made room for newer ones, or the relay restarted")
	}
	return claim, nil
}

// place gives r a slot or, if an earlier turn is under way, leave to wait for it.
func (e *Engine) place(r *Run) error {
	switch due := r.turnIsDue(); {
	case due && e.slotsTaken >= e.config.MaxConcurrency:
		return wire.Busy.Errorf("every slot is taken (--max-concurrency is %d)", e.config.MaxConcurrency).After(time.Second)
	case !due && len(e.waiting) >= maxWaitingTurns:
		return wire.Busy.Errorf("%d turns are already waiting for earlier ones, which is the limit", maxWaitingTurns).After(time.Second)
	}
	e.waiting = append(e.waiting, r)
	e.dispatch()
	return nil
}

func (e *Engine) dispatch() {
	e.waiting = slices.DeleteFunc(e.waiting, func(r *Run) bool {
		if r.hasSlot = e.slotsTaken < e.config.MaxConcurrency && r.turnIsDue(); r.hasSlot {
			e.slotsTaken++
			close(r.granted)
		}
		return r.hasSlot
	})
}

// awaitSlot returns once r may start its process.
func (e *Engine) awaitSlot(r *Run) error {
	select {
	case <-r.granted:
	case <-r.ctx.Done():
	}
	return context.Cause(r.ctx)
}

// retire passes the slot on in the same step, so that no newcomer takes it
// from a turn that has waited.
func (e *Engine) retire(r *Run) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if r.hasSlot {
		e.slotsTaken--
	}
	e.waiting = slices.DeleteFunc(e.waiting, func(other *Run) bool { return other == r })
	r.releaseTurn()
	delete(e.live, r.ID)
	e.dispatch()
}

// Drain refuses new work from now on, and whatever has not yet started.
func (e *Engine) Drain() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.draining = true
	e.sweeper.Stop()
	for _, r := range e.live {
		if !r.hasSlot {
			r.Stop(errShuttingDown())
		}
	}
}

// Shutdown drains, lets runs go on until ctx ends, then stops the rest.
// It returns when no process is left.
func (e *Engine) Shutdown(ctx context.Context) {
	e.Drain()
	defer context.AfterFunc(ctx, func() {
		e.mu.Lock()
		defer e.mu.Unlock()
		for _, r := range e.live {
			r.Stop(wire.ShuttingDown.Errorf("the relay shut down before the command finished"))
		}
	})()
	e.working.Wait()
}

func errShuttingDown() error { return wire.ShuttingDown.Errorf("the relay is shutting down") }
