package engine

import (
	"slices"
	"time"

	"relay/caller/api"
)

// maxWaitingTurns bounds the turns that wait for an earlier one, as each
// holds its input in memory.
const maxWaitingTurns = 128

// queue hands out slots. The engine's lock guards it.
type queue struct {
	slots, maxQueued int
	running          []*run
	// waiting is in order of rounds. A caller has one run in each round, so a
	// caller with many cannot hold up a caller with one.
	waiting []*run
	round   int
}

// check refuses a run that can neither start nor wait.
func (q *queue) check(r *run) error {
	r.awaitsTurn = !r.turn.isDue()
	alike := 0
	for _, other := range q.waiting {
		if other.awaitsTurn == r.awaitsTurn {
			alike++
		}
	}
	switch {
	case r.awaitsTurn && alike >= maxWaitingTurns:
		return busy("%d turns are already waiting for earlier ones, which is the limit", maxWaitingTurns)
	case r.awaitsTurn || len(q.running) < q.slots || alike < q.maxQueued:
		return nil
	case q.maxQueued > 0:
		return busy("every slot is taken and the queue is full (--max-concurrency is %d, --max-queue is %d)", q.slots, q.maxQueued)
	}
	return busy("every slot is taken (--max-concurrency is %d)", q.slots)
}

func busy(format string, args ...any) *api.Error {
	return api.Busy.Errorf(format, args...).After(time.Second)
}

func (q *queue) add(r *run) {
	r.round = q.round + 1
	for _, other := range q.waiting {
		if other.request.Caller.FairnessKey() == r.request.Caller.FairnessKey() {
			r.round = max(r.round, other.round+1)
		}
	}
	place := len(q.waiting)
	for place > 0 && q.waiting[place-1].round > r.round {
		place--
	}
	q.waiting = slices.Insert(q.waiting, place, r)
	q.dispatch()
}

// remove passes r's slot on in the same step, so that no newcomer takes it
// from a run that has waited.
func (q *queue) remove(r *run) {
	same := func(other *run) bool { return other == r }
	q.running, q.waiting = slices.DeleteFunc(q.running, same), slices.DeleteFunc(q.waiting, same)
	q.dispatch()
}

func (q *queue) dispatch() {
	q.waiting = slices.DeleteFunc(q.waiting, func(r *run) bool {
		if len(q.running) < q.slots && r.turn.isDue() && r.ctx.Err() == nil {
			q.running, q.round = append(q.running, r), max(q.round, r.round)
			r.grantSlot()
		}
		return r.hasSlot
	})
	for i, r := range q.waiting {
		r.setPosition(i + 1)
	}
}
