package engine

import (
	"context"
	"sync"
	"time"

	"relay/caller/api"
)

// run is one request, one process, one log of events and one outcome.
type run struct {
	engine *Engine
	ctx    context.Context
	stop   context.CancelCauseFunc
	done   chan struct{}

	// The engine's lock guards these.
	request    Request
	turn       *turn // nil outside a conversation
	round      int
	awaitsTurn bool
	hasSlot    bool
	granted    chan struct{}
	approved   chan struct{} // nil unless it needs approval
	// unfetched holds what the caller has yet to take: file names, and "" for the outcome.
	unfetched map[string]bool

	mu       sync.Mutex
	record   record
	position int
	// changed, if a watcher has made it, is closed at the next event.
	changed chan struct{}
}

func (e *Engine) newRun(record record) *run {
	r := &run{engine: e, record: record, granted: make(chan struct{}), done: make(chan struct{})}
	r.ctx, r.stop = context.WithCancelCause(context.Background())
	return r
}

// ID never changes.
func (r *run) ID() string { return r.record.ID }

// cancel stops the run on its caller's behalf, unless it has already ended.
func (r *run) cancel(why string) { r.stop(api.Cancelled.Errorf("%s", why)) }

// Summary returns the run's state without its result.
func (r *run) Summary() api.Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.summary()
}

func (r *run) summary() api.Run {
	summary := r.record.summary()
	if summary.Status == api.StatusQueued {
		summary.Position = r.position
	}
	return summary
}

// View returns the run's state, with the outcome if there is one.
func (r *run) View() api.Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.view()
}

func (r *run) view() api.Run {
	view := r.summary()
	view.Reply, view.Error = r.record.reply(), r.record.Failure
	return view
}

// Events returns some of the events after number id. If there are none yet,
// it returns a channel that closes when there are; past the end, neither.
func (r *run) Events(id int) ([]api.Event, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if events := r.record.Log.after(id); events != nil {
		return events, nil
	}
	if r.record.Finished.IsZero() {
		if r.changed == nil {
			r.changed = make(chan struct{})
		}
		return nil, r.changed
	}
	// A crash loses the log, and a watcher may have seen any amount of it.
	lostLog := r.record.Failure != nil && r.record.Failure.Code == api.Interrupted
	if id == len(r.record.Log.Entries) || lostLog {
		return []api.Event{{Type: api.EventDone, ID: id + 1, Run: r.view()}}, nil
	}
	return nil, nil
}

func (r *run) files() (listed []api.File, folder string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.record.files(), r.record.Folder
}

// update changes the record and wakes the watchers.
func (r *run) update(change func(*record)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.record)
	if r.changed != nil {
		close(r.changed)
		r.changed = nil
	}
}

func (r *run) setPosition(position int) {
	if r.position != position {
		r.update(func(record *record) {
			r.position = position
			record.Log.addStatus(api.StatusQueued, position)
		})
	}
}

func (r *run) grantSlot() {
	r.hasSlot = true
	r.update(func(record *record) {
		record.Started = time.Now()
		record.Log.addStatus(api.StatusRunning, 0)
	})
	close(r.granted)
}
