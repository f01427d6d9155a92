package room

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"relay/caller/api"
	"relay/internal/store"
	"relay/internal/wire"
)

const (
	maxEvents   = 1_000_000
	maxLogBytes = 1 << 30
	// A page has at least one message, however long.
	maxPageMessages = 100
	maxPageBytes    = 256 << 10
)

// room is one log and those who wait on it.
type room struct {
	name string
	host *Host
	// life ends when the room is closed or deleted, or the relay stops.
	life context.Context
	end  context.CancelCauseFunc

	// writing is held across a write to disk, which mu never is.
	writing sync.Mutex
	gone    error
	// damaged is set at the start, if only a part of the log could be replayed.
	damaged bool

	mu sync.Mutex
	state
	size int
	// changed is closed, and replaced, at each event that anyone waits for.
	changed chan struct{}
	// unsaved reads ride with whichever commit comes next.
	unsaved  []read
	presence map[*member]*presence
	lapse    *time.Timer
	// answering holds the capabilities' roles that are at work.
	answering map[*member]bool
}

// presence is the one thing that the log does not hold.
type presence struct {
	seen  time.Time
	calls int
}

func (h *Host) newRoom(name string) *room {
	r := &room{name: name, host: h, changed: make(chan struct{}), presence: map[*member]*presence{}, answering: map[*member]bool{}}
	r.life, r.end = context.WithCancelCause(h.life)
	return r
}

func (r *room) bucket() string { return "room/" + r.name }

func keyOf(id int) string { return fmt.Sprintf("%010d", id) }

// replay applies the saved log, and reports whether it is whole. It stops at
// a bad event, since those after it would be misread, and leaves it on disk.
func (r *room) replay() (whole bool) {
	// Format 1 had no checksums, so an event may name a role that never was.
	defer func() { whole = recover() == nil && whole }()
	keys, err := r.host.Store.Keys(r.bucket())
	for range keys {
		var e event
		value, err := r.host.Store.Get(r.bucket(), keyOf(r.last+1))
		if err != nil || wire.Unmarshal(value, &e) != nil || e.ID != r.last+1 {
			return false
		}
		r.size += len(value)
		r.apply(e)
	}
	return err == nil && len(keys) > 0
}

func (r *room) errDamaged() error {
	return api.StorageError.Errorf("the log of the room %s is damaged after event %d", r.name, r.last).WithHint("its owner can run relay room delete %s, and create it again", r.name)
}

// commit saves and applies the events that decide returns, all or none, and
// returns the first one's ID. Nothing else changes the state meanwhile.
func (r *room) commit(decide func() ([]event, error), also ...store.Change) (first int, err error) {
	r.writing.Lock()
	defer r.writing.Unlock()
	if r.gone != nil {
		return 0, r.gone
	}
	r.mu.Lock()
	events, err := decide()
	if err == nil && len(events) > 0 {
		err = r.checkOpen(events[0])
	}
	news := err == nil && len(events) > 0
	if err == nil && len(r.unsaved) > 0 {
		events, r.unsaved = append(events, event{Message: Message{Type: typeRead}, Reads: r.unsaved}), nil
	}
	r.mu.Unlock()
	if err != nil || len(events) == 0 {
		return 0, err
	}

	size, changes := 0, also
	for i := range events {
		events[i].ID, events[i].Time = r.last+1+i, time.Now().UTC()
		value := wire.Marshal(events[i])
		size, changes = size+len(value), append(changes, store.Change{Bucket: r.bucket(), Key: keyOf(events[i].ID), Value: value})
	}
	if err := r.host.Store.Apply(changes...); err != nil {
		return 0, wire.Storage(err)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range events {
		r.apply(e)
	}
	if r.size += size; news {
		close(r.changed)
		r.changed = make(chan struct{})
		r.followUp()
	}
	return events[0].ID, nil
}

// add commits one event that needs no decision.
func (r *room) add(e event) (int, error) {
	return r.commit(func() ([]event, error) { return []event{e}, nil })
}

func (r *room) checkOpen(e event) error {
	switch {
	case r.closed:
		return r.errClosed()
	case (r.last >= maxEvents || r.size >= maxLogBytes) && e.Type != typeClose:
		return api.RequestTooLarge.Errorf("the room has reached its limit of %d events or %d bytes", maxEvents, maxLogBytes).WithHint("ask its owner for a new room")
	}
	return nil
}

func (r *room) errClosed() error { return api.RoomClosed.Errorf("the room %s is closed", r.name) }

// followUp starts what the state calls for and no request will do.
func (r *room) followUp() {
	if r.closed {
		r.end(r.errClosed())
	}
	r.watchOffer()
	r.startAnswering()
}

// await reports whether ready, which runs under mu, came true in time.
func (r *room) await(ctx context.Context, until time.Time, ready func() bool) (bool, error) {
	for timeUp := time.After(time.Until(until)); ; {
		r.mu.Lock()
		done, changed := ready(), r.changed
		r.mu.Unlock()
		switch {
		case done:
			return true, nil
		case r.life.Err() != nil:
			return false, context.Cause(r.life)
		}
		select {
		case <-changed:
		case <-r.life.Done():
		case <-timeUp:
			return false, nil
		case <-ctx.Done():
			return false, api.Cancelled.Errorf("the caller left")
		}
	}
}

// locked returns what look finds in the state.
func locked[T any](r *room, look func() T) T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return look()
}

func (r *room) load(id int) (e event, err error) {
	value, err := r.host.Store.Get(r.bucket(), keyOf(id))
	if err != nil {
		return e, wire.Storage(err)
	} else if wire.Unmarshal(value, &e) != nil {
		return e, errNoRoom(r.name) // it was deleted under the reader
	}
	return e, nil
}

// page loads as many of the messages as fit in one reply.
func (r *room) page(ids []int) (messages []Message, more bool, err error) {
	size := 0
	for _, id := range ids {
		e, err := r.load(id)
		if err != nil {
			return nil, false, err
		}
		if size += len(e.Body); len(messages) == maxPageMessages || len(messages) > 0 && size > maxPageBytes {
			return messages, true, nil
		}
		messages = append(messages, e.Message)
	}
	return messages, false, nil
}

func (r *room) loadAll(ids []int) (messages []Message, err error) {
	for _, id := range ids {
		e, err := r.load(id)
		if err != nil {
			return nil, err
		}
		messages = append(messages, e.Message)
	}
	return messages, nil
}

// find returns the member with a role that a request names.
func (r *room) find(role string) (*member, error) {
	if m := r.member(strings.TrimSpace(role)); m != nil {
		return m, nil
	}
	return nil, api.UnknownRole.Errorf("there is no role %.80q; the room has: %s", role, strings.Join(r.roles(), ", "))
}

// findLive refuses a role that a capability holds, which reads no mail and edits nothing.
func (r *room) findLive(role string) (*member, error) {
	m, err := r.find(role)
	if err == nil && m.capability != "" {
		return nil, api.InvalidRequest.Errorf("the capability %s holds %s, which only answers questions", m.capability, m.role).WithHint("name a role with a live agent; members reach this one with relay room ask")
	}
	return m, err
}
