package engine

import (
	"math"
	"slices"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"relay/caller/api"
	"relay/internal/wire"
)

const (
	// keptFileRuns sizes the budget for files, in runs that are at their limit.
	keptFileRuns = 8
	// resendSlack allows for a resend that was slower on its way than the
	// first attempt, and so looks younger than it is.
	resendSlack = 5 * time.Second
)

// shelf tracks the finished runs. The engine's lock guards it.
type shelf struct {
	// Both are oldest first.
	finished, delivered *simplelru.LRU[*run, struct{}]
	bytes, fileBytes    int64
}

func newShelf() shelf {
	finished, _ := simplelru.NewLRU[*run, struct{}](math.MaxInt, nil)
	delivered, _ := simplelru.NewLRU[*run, struct{}](math.MaxInt, nil)
	return shelf{finished: finished, delivered: delivered}
}

func (e *Engine) find(id string) *run {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.expire()
	return e.runs[id]
}

func (e *Engine) list(wanted func(*run) bool) (runs []*run) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.expire()
	for _, r := range e.runs {
		if wanted(r) {
			runs = append(runs, r)
		}
	}
	slices.SortFunc(runs, func(a, b *run) int { return b.record.Created.Compare(a.record.Created) })
	return runs
}

// FileDelivered notes that the caller has been sent an output file.
func (r *run) FileDelivered(name string) {
	e := r.engine
	e.mu.Lock()
	defer e.mu.Unlock()
	if r.unfetched[name] {
		if delete(r.unfetched, name); len(r.unfetched) == 0 {
			r.unfetched = nil
			e.shelf.delivered.Add(r, struct{}{})
			e.journal.noteDelivered(r.ID())
		}
	}
}

// shelve keeps a run that has finished.
func (e *Engine) shelve(r *run, delivered bool) {
	e.shelf.finished.Add(r, struct{}{})
	e.shelf.bytes += r.record.size()
	e.shelf.fileBytes += wire.TotalSize(r.record.files())
	if r.record.Failure != nil && r.record.Failure.Retryable {
		e.releaseKey(r) // nothing ran, so a repeat may
	}
	if delivered || r.record.status() == api.StatusCancelled {
		e.shelf.delivered.Add(r, struct{}{})
		return
	}
	r.unfetched = map[string]bool{"": true}
	for _, file := range r.record.files() {
		r.unfetched[file.Name] = true
	}
}

func (e *Engine) releaseKey(r *run) {
	if e.keyed[r.record.Key] == r {
		delete(e.keyed, r.record.Key)
	}
}

func (e *Engine) expire() {
	for {
		oldest, _, found := e.shelf.finished.GetOldest()
		// The wall clock, unlike the monotonic one, runs while a laptop sleeps.
		if !found || time.Since(oldest.record.Finished.Round(0)) < e.config.RunTTL {
			return
		}
		e.drop(oldest)
	}
}

// makeRoom drops delivered runs until one more run fits, or refuses.
func (e *Engine) makeRoom() error {
	for {
		var limit string
		var value int64
		switch {
		case len(e.runs) >= e.config.MaxKeptRuns:
			limit, value = "runs (--max-kept-runs)", int64(e.config.MaxKeptRuns)
		case e.shelf.bytes >= int64(e.config.MaxKeptBytes):
			limit, value = "bytes (--max-kept-bytes)", int64(e.config.MaxKeptBytes)
		case e.shelf.fileBytes >= keptFileRuns*e.config.Files.MaxBytes:
			limit, value = "bytes of files", keptFileRuns*e.config.Files.MaxBytes
		default:
			return nil
		}
		oldest, _, found := e.shelf.delivered.GetOldest()
		if !found {
			return busy("results that nobody has collected fill the limit of %d %s", value, limit).
				WithHint("collect yours (relay runs, then relay result), or try again when some have expired")
		}
		e.drop(oldest)
	}
}

func (e *Engine) drop(r *run) {
	delete(e.runs, r.ID())
	e.shelf.finished.Remove(r)
	e.shelf.delivered.Remove(r)
	e.shelf.bytes -= r.record.size()
	e.shelf.fileBytes -= wire.TotalSize(r.record.files())
	r.unfetched = nil
	if e.keyed[r.record.Key] == r {
		e.releaseKey(r)
		if forgotten := r.record.Created.Add(min(resendSlack, time.Since(r.record.Created))); forgotten.After(e.horizon) {
			e.horizon = forgotten
		}
	}
	e.journal.dropRun(r.ID(), e.horizon)
	if r.record.Folder != "" {
		e.removing.Go(e.config.Files.Folder(r.record.Folder).Remove)
	}
}
