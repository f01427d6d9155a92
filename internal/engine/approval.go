package engine

import (
	"context"
	"time"

	"relay/caller/api"
)

func (e *Engine) awaitApproval(r *run) {
	e.config().Log.Info("a run waits for relay approve or relay deny", "run_id", r.record.ID, "caller", r.record.Caller, "address", r.record.Address)
	select {
	case <-r.place.approved:
	case <-r.ctx.Done():
	case <-time.After(e.config().ApprovalTimeout):
		// This fails if another decision came first.
		_ = e.decide(r, api.ApprovalTimeout.Errorf("nobody approved the run within %g seconds (--approval-timeout)", e.config().ApprovalTimeout.Seconds()))
	}
}

func (e *Engine) decide(r *run, refusal error) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch {
	case r.record.State != pending || context.Cause(r.ctx) != nil:
		return api.InvalidRequest.Errorf("the run is not waiting for approval").WithHint("relay status shows the runs that are")
	case refusal != nil:
		r.stop(refusal)
	default:
		e.queue.add(r)
		close(r.place.approved)
	}
	return nil
}
