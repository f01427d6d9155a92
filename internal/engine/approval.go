package engine

import (
	"context"
	"strings"
	"time"

	"relay/caller/api"
	"relay/internal/redact"
	"relay/internal/wire"
)

// Each run that waits for approval holds its input in memory.
const (
	maxPending          = 128
	maxPendingPerCaller = 32
)

func (e *Engine) checkPending(r *run) error {
	own := 0
	for other := range e.pending {
		if other.request.Caller.FairnessKey() == r.request.Caller.FairnessKey() {
			own++
		}
	}
	if own >= maxPendingPerCaller || len(e.pending) >= maxPending {
		return busy("too many runs wait for approval: the limit is %d, and %d for one caller", maxPending, maxPendingPerCaller)
	}
	return nil
}

func (e *Engine) hold(r *run) {
	e.pending[r], r.approved = true, make(chan struct{})
	r.record.Log.addStatus(api.StatusPendingApproval, 0)
	e.config.Log.Info("a run waits for relay approve or relay deny", "run_id", r.ID(), "caller", r.record.Caller, "address", r.record.Address)
}

func (e *Engine) awaitApproval(r *run) {
	select {
	case <-r.approved:
	case <-r.ctx.Done():
	case <-time.After(e.config.ApprovalTimeout):
		_ = r.Decide(api.ApprovalTimeout.Errorf("nobody approved the run within %g seconds (--approval-timeout)", e.config.ApprovalTimeout.Seconds()))
		e.awaitApproval(r) // whichever decision came first
	}
}

// Decide ends a run that waits for approval with refusal or, given nil, queues it.
func (r *run) Decide(refusal error) error {
	e := r.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.pending[r] || context.Cause(r.ctx) != nil {
		return api.InvalidRequest.Errorf("the run is not waiting for approval").WithHint("relay status shows the runs that are")
	}
	delete(e.pending, r)
	if refusal != nil {
		r.stop(refusal)
		return nil
	}
	r.update(func(record *record) { record.Pending = false })
	r.awaitsTurn = !r.turn.isDue()
	e.queue.add(r)
	close(r.approved)
	return nil
}

// Owned returns the run as the relay's owner sees it.
func (r *Run) Owned() wire.OwnedRun {
	return wire.OwnedRun{Run: r.Summary(), Capability: r.run.engine.config.Name, Caller: r.run.record.Caller, Address: r.run.record.Address}
}

// Inspect is Owned with the whole request, for as long as the engine has it.
func (r *Run) Inspect() wire.OwnedRun {
	owned, e := r.Owned(), r.run.engine
	e.mu.Lock()
	request := r.run.request
	e.mu.Unlock()
	owned.Input = strings.ToValidUTF8(redact.String(string(request.Input), e.config.Secrets), "\ufffd")
	if request.Folder != nil {
		owned.Attached = request.Folder.Inputs
	}
	return owned
}
