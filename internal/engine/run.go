package engine

import (
	"context"
	"iter"
	"os"
	"slices"
	"sync"
	"time"

	"relay/caller/api"
)

// Run is one request, one process, one log of events and one outcome.
type Run struct {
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

func (e *Engine) newRun(record record) *Run {
	r := &Run{engine: e, record: record, granted: make(chan struct{}), done: make(chan struct{})}
	r.ctx, r.stop = context.WithCancelCause(context.Background())
	return r
}

// ID never changes.
func (r *Run) ID() string { return r.record.ID }

// ConversationID is empty outside a conversation.
func (r *Run) ConversationID() string { return r.record.Conversation }

// Done is closed once the run has its outcome and its processes are gone.
func (r *Run) Done() <-chan struct{} { return r.done }

// Await returns once the run is done or ctx ends, and reports whether it was the run.
func (r *Run) Await(ctx context.Context) bool {
	select {
	case <-r.done:
		return true
	case <-ctx.Done():
		return false
	}
}

// Cancel stops the run on its caller's behalf, unless it has already ended.
func (r *Run) Cancel(why string) { r.stop(api.Cancelled.Errorf("%s", why)) }

// Summary returns the run's state without its result.
func (r *Run) Summary() api.Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.summary()
}

func (r *Run) summary() api.Run {
	summary := r.record.summary()
	if summary.Status == api.StatusQueued {
		summary.Position = r.position
	}
	return summary
}

// View returns the run's state, with the outcome if there is one.
func (r *Run) View() api.Run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.view()
}

func (r *Run) view() api.Run {
	view := r.summary()
	view.Reply, view.Error = r.record.reply(), r.record.Failure
	return view
}

// Events returns some of the events after number id. If there are none yet,
// it returns a channel that closes when there are; past the end, neither.
func (r *Run) Events(id int) ([]api.Event, <-chan struct{}) {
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

// Watch yields every event from the first to the last, or until ctx ends.
func (r *Run) Watch(ctx context.Context) iter.Seq[api.Event] {
	return func(yield func(api.Event) bool) {
		for last := 0; ctx.Err() == nil; {
			events, changed := r.Events(last)
			for _, event := range events {
				if last = event.ID; !yield(event) || event.Type == api.EventDone {
					return
				}
			}
			if events == nil {
				select {
				case <-changed:
				case <-ctx.Done():
				}
			}
		}
	}
}

// OpenFile opens an output file.
func (r *Run) OpenFile(name string) (*os.File, api.File, error) {
	r.mu.Lock()
	listed, folder := r.record.files(), r.record.Folder
	r.mu.Unlock()
	if i := slices.IndexFunc(listed, func(file api.File) bool { return file.Name == name }); i >= 0 {
		if file, err := r.engine.config.Files.Folder(folder).Open(i); err == nil {
			return file, listed[i], nil
		}
	}
	return nil, api.File{}, api.NotFound.Errorf("the run has no such file").WithHint("use a name from the files of the finished run")
}

// update changes the record and wakes the watchers.
func (r *Run) update(change func(*record)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.record)
	if r.changed != nil {
		close(r.changed)
		r.changed = nil
	}
}

func (r *Run) setPosition(position int) {
	if r.position != position {
		r.update(func(record *record) {
			r.position = position
			record.Log.addStatus(api.StatusQueued, position)
		})
	}
}

func (r *Run) grantSlot() {
	r.hasSlot = true
	r.update(func(record *record) {
		record.Started = time.Now()
		record.Log.addStatus(api.StatusRunning, 0)
	})
	close(r.granted)
}
