package engine

import (
	"context"
	"sync"
	"weak"

	"relay/caller/api"
	"relay/internal/auth"
)

// run is one request, one process, one log of events and one outcome.
type run struct {
	ctx  context.Context
	stop context.CancelCauseFunc
	// saved is closed once the run is published or rolled back, and done once it has its outcome.
	saved, done chan struct{}
	// requestSaved is nil unless the request is saved after the acceptance.
	requestSaved chan error
	// ticket is nil without a meter.
	ticket *auth.Ticket

	// The engine's lock guards these.
	request   Request
	turn      *turn // nil outside a conversation
	place     place
	published bool
	// config is what the run was admitted under, until it gets a slot and holds that of the moment.
	config      *settings
	holdsConfig bool
	// savedAs is the state in which it was accepted.
	savedAs state
	// forgotten says that it goes as soon as it has finished.
	forgotten bool
	// undelivered holds what the caller has yet to take: file names, and "" for the outcome.
	undelivered map[string]bool

	mu sync.Mutex
	// record changes under both locks, so either is enough to read it.
	record   record
	position int
	// body is nil once it is in the state folder. Readers then share one copy.
	body   *body
	shared weak.Pointer[body]
	// changed, if a watcher has made it, is closed at the next event.
	changed chan struct{}
	loading sync.Mutex
}

func newRun(record record) *run {
	r := &run{record: record, saved: make(chan struct{}), done: make(chan struct{})}
	r.ctx, r.stop = context.WithCancelCause(context.Background())
	return r
}

func (r *run) cancel(why string) { r.stop(api.Cancelled.Errorf("%s", why)) }

// update changes the run and wakes its watchers.
func (r *run) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	if r.changed != nil {
		close(r.changed)
		r.changed = nil
	}
}

func (r *run) snapshot() record {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.record
}

func (r *run) summary() api.Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	summary := r.record.summary()
	if r.record.State == queued {
		summary.Position = r.position
	}
	return summary
}

// bodyInMemory returns nil if the body must be read from the state folder.
func (r *run) bodyInMemory() *body {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.body != nil {
		return r.body
	}
	return r.shared.Value()
}

func (r *run) loadBody(from *journal) (*body, error) {
	r.loading.Lock()
	defer r.loading.Unlock()
	if b := r.bodyInMemory(); b != nil {
		return b, nil
	}
	b, err := from.loadBody(new(r.snapshot()))
	if err == nil {
		r.update(func() { r.shared = weak.Make(b) })
	}
	return b, err
}

// events returns some of the events after number id. If there are none yet,
// it returns a channel that closes when there are; past the end, neither.
func (r *run) events(b *body, id int) ([]api.Event, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if events := b.Log.after(id); events != nil {
		return events, nil
	}
	if !r.record.State.finished() {
		if r.changed == nil {
			r.changed = make(chan struct{})
		}
		return nil, r.changed
	}
	// A crash loses the log, and a watcher may have seen any amount of it.
	lostLog := r.record.Failure != nil && r.record.Failure.Code == api.Interrupted
	if id == len(b.Log.Entries) || lostLog {
		return []api.Event{{Type: api.EventDone, ID: id + 1, Run: r.record.view(b)}}, nil
	}
	return nil, nil
}
