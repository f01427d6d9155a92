package engine

import (
	"cmp"
	"sync"
	"time"

	"relay/caller/api"
)

// settings is a Config, which never changes, and the runs that started under it.
type settings struct {
	Config
	runs sync.WaitGroup
}

// config returns the settings of this moment. A run that has started has its own.
func (e *Engine) config() *settings { return e.current.Load() }

// Reconfigure gives other settings to the runs that start from now on, and
// undoes Withdraw. The name, and where the data is, must stay the same.
// wait returns once no run has the executor that was replaced.
func (e *Engine) Reconfigure(config Config) (wait func()) {
	config = config.withDefaults()
	next := &settings{Config: config}
	queue, kept, conversations := newQueue(next), newKeptRuns(config), newConversations(config)
	e.mu.Lock()
	defer e.mu.Unlock()
	previous := e.current.Swap(next)
	e.withdrawn = time.Time{}
	e.queue.settings, e.queue.slots = next, queue.slots
	e.queue.forSlot.SetLimit(queue.forSlot.Limit)
	e.queue.inputs.SetLimit(queue.inputs.Limit)
	e.kept.count.SetLimit(kept.count.Limit)
	e.kept.bytes.SetLimit(kept.bytes.Limit)
	e.kept.fileBytes.SetLimit(kept.fileBytes.Limit)
	e.conversations.count.SetLimit(conversations.count.Limit)
	e.conversations.bytes.SetLimit(conversations.bytes.Limit)
	e.saveTTLs()
	e.queue.dispatch()
	return previous.runs.Wait
}

// prepareAgain is for a run that waited while the settings changed.
func (e *Engine) prepareAgain(r *run) error {
	request := r.request
	if request.preparedFor == r.config {
		return nil
	} else if len(r.record.Attached) > 0 && !r.config.TakesFiles {
		return api.InvalidRequest.Errorf("the capability stopped taking files while the run waited").WithHint("nothing ran, so ask again without them")
	}
	// The values stay as they were approved, so a new default does not replace an old one.
	request.earlierParams = request.Params
	err := cmp.Or(r.config.bind(&request), r.config.prepare(&request))
	e.mu.Lock()
	defer e.mu.Unlock()
	r.update(func() {
		r.request.Input, r.request.Folder, r.request.Params, r.record.Params = request.Input, request.Folder, request.Params, request.Params
	})
	if r.turn != nil {
		r.turn.params = request.Params
	}
	return err
}

// Withdraw refuses new work, and whatever has not yet started, until
// Reconfigure. wait returns once no run has the executor.
func (e *Engine) Withdraw() (wait func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.withdrawn = time.Now()
	for _, r := range e.runs {
		if r.record.State.waits() {
			r.stop(errWithdrawn())
		}
	}
	previous := e.config()
	e.queue.settings = &settings{Config: previous.Config}
	e.current.Store(e.queue.settings)
	return previous.runs.Wait
}

// OwesResults reports whether a run is uncollected, or had not finished by Withdraw.
func (e *Engine) OwesResults() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, r := range e.runs {
		if !r.record.State.finished() || r.undelivered != nil || r.record.Finished.After(e.withdrawn) {
			return true
		}
	}
	return false
}

func errWithdrawn() error {
	return api.NotFound.Errorf("the publisher has removed this capability").WithHint("nothing ran; relay list shows those that are left")
}
