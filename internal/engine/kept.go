package engine

import (
	"slices"

	"relay/internal/wire"
)

// keptFileRuns sizes the budget for files, in runs that are at their limit.
const keptFileRuns = 8

// keptRuns bounds the runs that an engine has. Only delivered ones are spare.
type keptRuns struct {
	retention[*run]
	count, bytes, fileBytes budget
	finished                int
}

func newKeptRuns(config Config) keptRuns {
	return keptRuns{
		count:     budget{Shares: sharesOf(config.MaxKeptRuns), unit: "runs (--max-kept-runs)", single: true},
		bytes:     budget{Shares: sharesOf(config.MaxKeptBytes), unit: "bytes (--max-kept-bytes)"},
		fileBytes: budget{Shares: sharesOf(keptFileRuns * config.Files.MaxBytes), unit: "bytes of files"},
	}
}

// weigh adds a finished run to the byte budgets or, with -1, takes it out.
func (k *keptRuns) weigh(r *record, sign int) {
	k.finished += sign
	k.bytes.Add(r.Share, int64(sign*(r.RequestSize+r.BodySize)))
	k.fileBytes.Add(r.Share, int64(sign)*wire.TotalSize(r.files()))
}

func (e *Engine) addRun(r *run) {
	e.runs[r.record.ID] = r
	e.kept.count.Add(r.record.Share, 1)
	e.keys.add(r)
}

func (e *Engine) removeRun(r *run) {
	delete(e.runs, r.record.ID)
	e.kept.count.Add(r.record.Share, -1)
}

func (e *Engine) find(id string) *run {
	if r := e.runs[id]; r != nil && r.published && !e.expireRun(r) {
		return r
	}
	return nil
}

// list returns runs newest first.
func (e *Engine) list(wanted func(*record) bool) (runs []*run) {
	for _, r := range e.runs {
		if wanted(&r.record) && r.published && !e.expireRun(r) {
			runs = append(runs, r)
		}
	}
	slices.SortFunc(runs, func(a, b *run) int { return b.record.Created.Compare(a.record.Created) })
	return runs
}

// keep holds on to a run that has finished.
func (e *Engine) keep(r *run, delivered bool) {
	e.kept.weigh(&r.record, 1)
	if r.record.Failure != nil && r.record.Failure.Retryable {
		e.keys.release(r) // nothing ran, so a repeat may
	}
	switch {
	case r.forgotten:
		e.keys.release(r)
		e.dropRun(r)
	case delivered || r.record.State == cancelled:
		e.kept.offer(r.record.Share, r)
	default:
		r.undelivered = map[string]bool{"": true}
		for _, file := range r.record.files() {
			r.undelivered[file.Name] = true
		}
	}
}

// noteDelivery takes the name of a file, or "" for the outcome.
func (e *Engine) noteDelivery(r *run, part string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if r.undelivered[part] {
		if delete(r.undelivered, part); len(r.undelivered) == 0 {
			r.undelivered = nil
			e.kept.offer(r.record.Share, r)
			e.journal.noteDelivered(r.record.ID)
		}
	}
}

// expireRun drops a run if its time is up, and reports whether it did.
func (e *Engine) expireRun(r *run) bool {
	expired := r.record.State.finished() && age(r.record.Finished) >= e.config().RunTTL
	if expired {
		e.dropRun(r)
	}
	return expired
}

// makeRoomForRun drops delivered runs until one more fits in the share, or refuses.
func (e *Engine) makeRoomForRun(share string) error {
	k := &e.kept
	full := func() *budget { return k.makeRoom(share, e.dropRun, &k.count, &k.bytes, &k.fileBytes) }
	if full() == nil {
		return nil
	}
	// Before it comes to a refusal, expired runs go, and then the requests of the rest.
	for _, r := range slices.Backward(e.list(func(r *record) bool { return r.Share == share && r.State.finished() })) {
		if r.record.RequestSize > 0 && !k.bytes.Allows(share) {
			k.bytes.Add(share, -int64(r.record.RequestSize))
			r.update(func() { r.record.RequestSize, r.record.Params, r.request.Input = 0, nil, nil })
			e.journal.dropRequest(&r.record)
		}
	}
	if b := full(); b != nil {
		return busy("results that you have not collected fill your share of %d %s", b.Limit, b.unit).
			WithHint("relay runs lists them: collect each with relay result ID --output-dir DIR, or drop it with relay forget ID")
	}
	return nil
}

// dropRun removes a finished run.
func (e *Engine) dropRun(r *run) {
	e.removeRun(r)
	e.kept.weigh(&r.record, -1)
	e.kept.withdraw(r.record.Share, r)
	r.undelivered = nil
	e.forgetKey(r) // first, as the key must never be gone unnoted
	e.journal.dropRun(r.record.ID)
	if r.record.Folder != "" {
		e.removing.Go(e.config().Files.Folder(r.record.Folder).Remove)
	}
}
