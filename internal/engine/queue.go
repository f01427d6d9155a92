package engine

import (
	"slices"
	"time"

	"relay/caller/api"
	"relay/internal/auth"
)

// What a caller who is alone may have waiting beside the queue. Each run holds its input in memory.
const (
	maxWaitingTurns = 128
	maxPending      = 32
	// maxWaitingInputs bounds their bytes, in requests of the largest size.
	maxWaitingInputs = 32
)

// queue hands out slots. The engine's lock guards it.
type queue struct {
	pause *Pause
	// settings are what a run gets with its slot.
	settings       *settings
	slots, running int
	// waiting is in order of rounds. A caller has one run in each round, so a
	// caller with many cannot hold up a caller with one.
	waiting []*run
	round   int
	// These count who waits for what, and inputs the bytes of those who wait for no slot.
	forSlot, forTurn, forApproval, inputs auth.Shares
}

// place is a run's in the queue.
type place struct {
	round   int
	hasSlot bool
	// countedIn is nil unless the run waits.
	countedIn *auth.Shares
	// granted is closed when it gets a slot, and approved, if it needs that, when it is approved.
	granted, approved chan struct{}
}

func sharesOf[N int | int64](limit N) auth.Shares {
	return auth.Shares{Limit: int64(limit), Firsts: auth.FirstPlaces}
}

func newQueue(s *settings) queue {
	limits := s.Limits
	return queue{
		settings: s,
		slots:    limits.MaxConcurrency, forSlot: sharesOf(limits.MaxQueue), forTurn: sharesOf(maxWaitingTurns), forApproval: sharesOf(maxPending),
		inputs: sharesOf(maxWaitingInputs * max(limits.MaxRequestBytes, 1<<20)),
	}
}

// check refuses a run that can neither start nor wait.
func (q *queue) check(r *run, needsApproval bool) error {
	switch share := r.record.Share; {
	case needsApproval && !q.forApproval.Allows(share):
		return busy("too many of your runs wait for approval: the limit is %d, and fewer while others' wait too", maxPending)
	case needsApproval:
	case r.isDue() && (q.running < q.slots || q.forSlot.Allows(share)):
		return nil
	case r.isDue() && q.forSlot.Limit > 0:
		return busy("every slot is taken and your share of the queue is full (--max-concurrency is %d, --max-queue is %d)", q.slots, q.forSlot.Limit)
	case r.isDue():
		return busy("every slot is taken (--max-concurrency is %d)", q.slots)
	case !q.forTurn.Allows(share):
		return busy("too many of your turns wait for earlier ones: the limit is %d, and fewer while others' wait too", maxWaitingTurns)
	}
	if !q.inputs.Allows(r.record.Share) {
		return busy("your waiting requests fill your share of %d bytes", q.inputs.Limit)
	}
	return nil
}

// count moves a run from one count of waiting runs to another, or to none.
func (q *queue) count(r *run, in *auth.Shares) {
	add := func(shares *auth.Shares, n int64) {
		if shares != nil {
			shares.Add(r.record.Share, n)
		}
		if shares != nil && shares != &q.forSlot {
			q.inputs.Add(r.record.Share, n*int64(r.record.RequestSize))
		}
	}
	add(r.place.countedIn, -1)
	add(in, 1)
	r.place.countedIn = in
}

// hold keeps a run out of the queue until it is approved.
func (q *queue) hold(r *run) {
	q.count(r, &q.forApproval)
	r.place.approved = make(chan struct{})
	r.update(func() {
		r.record.State.become(pending)
		r.body.Log.addStatus(api.StatusPendingApproval, 0)
	})
}

func (q *queue) add(r *run) {
	r.update(func() { r.record.State.become(queued) })
	if r.isDue() {
		q.count(r, &q.forSlot)
	} else {
		q.count(r, &q.forTurn)
	}
	r.place.round = q.round + 1
	for _, other := range q.waiting {
		if other.record.Share == r.record.Share {
			r.place.round = max(r.place.round, other.place.round+1)
		}
	}
	i := len(q.waiting)
	for i > 0 && q.waiting[i-1].place.round > r.place.round {
		i--
	}
	q.waiting = slices.Insert(q.waiting, i, r)
	q.dispatch()
}

// remove passes r's slot on in the same step, so that no newcomer takes it
// from a run that has waited. It may be repeated.
func (q *queue) remove(r *run) {
	if r.place.hasSlot {
		q.running, r.place.hasSlot = q.running-1, false
	}
	q.count(r, nil)
	q.waiting = slices.DeleteFunc(q.waiting, func(other *run) bool { return other == r })
	q.dispatch()
}

func (q *queue) dispatch() {
	q.waiting = slices.DeleteFunc(q.waiting, func(r *run) bool {
		if q.running < q.slots && r.isDue() && r.ctx.Err() == nil && q.pause.Current() == nil {
			q.grantSlot(r)
		}
		return r.place.hasSlot
	})
	for i, r := range q.waiting {
		if r.position != i+1 {
			r.update(func() {
				r.position = i + 1
				r.body.Log.addStatus(api.StatusQueued, r.position)
			})
		}
	}
}

func (q *queue) grantSlot(r *run) {
	q.running, q.round, r.place.hasSlot = q.running+1, max(q.round, r.place.round), true
	q.count(r, nil)
	r.config, r.holdsConfig = q.settings, true
	r.config.runs.Add(1)
	r.update(func() {
		r.record.State.become(running)
		r.record.Started = time.Now()
		r.body.Log.addStatus(api.StatusRunning, 0)
	})
	close(r.place.granted)
}
