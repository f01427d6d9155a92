package run

import (
	"context"
	"crypto/rand"
	"time"

	"relay/conversation"
	"relay/internal/wire"
)

// Run is one request, one process and one outcome.
type Run struct {
	ID string

	request Request
	created time.Time
	claim   *conversation.Claim // nil outside a conversation
	hasSlot bool
	granted chan struct{}
	ctx     context.Context
	stop    context.CancelCauseFunc

	done    chan struct{}
	reply   *wire.Reply
	failure *wire.Error
}

func newRun(request Request, claim *conversation.Claim) *Run {
	r := &Run{ID: "run_" + rand.Text(), request: request, created: time.Now(), claim: claim, granted: make(chan struct{}), done: make(chan struct{})}
	r.ctx, r.stop = context.WithCancelCause(context.Background())
	return r
}

// Stop ends the run with the given failure, unless it has already ended.
func (r *Run) Stop(why error) { r.stop(why) }

// Wait returns the outcome, once the run's processes are gone.
func (r *Run) Wait() (*wire.Reply, error) {
	<-r.done
	if r.failure != nil {
		return nil, r.failure
	}
	return r.reply, nil
}

func (r *Run) turnIsDue() bool {
	if r.claim == nil {
		return true
	}
	select {
	case <-r.claim.Ready():
		return true
	default:
		return false
	}
}

func (r *Run) releaseTurn() {
	if r.claim != nil {
		r.claim.Release()
	}
}
