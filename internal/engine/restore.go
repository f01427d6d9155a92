package engine

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"relay/caller/api"
	"relay/internal/auth"
	"relay/internal/files"
	"relay/internal/store"
	"relay/internal/wire"
)

// restore loads what an earlier relay saved, and applies today's limits to it.
// It only queues its writes, so that on a full disk what was saved is still served.
func (e *Engine) restore() error {
	j := e.journal
	e.saveTTLs()
	if err := errors.Join(e.restoreKnownSince(), e.restoreConversations(), e.restoreLatest(), e.restoreRuns()); err != nil {
		return err
	}
	folders := map[string]bool{}
	for _, r := range e.runs {
		folders[r.record.Folder] = true
	}
	e.config().Files.Prune(folders)
	homes, _ := os.ReadDir(e.config().Homes)
	for _, home := range homes {
		if e.conversations.families[home.Name()] == 0 {
			files.RemoveAll(filepath.Join(e.config().Homes, home.Name()))
		}
	}
	return errors.Join(
		j.prune(bodiesBucket, func(id string) bool { return e.runs[id] != nil }),
		j.prune(deliveredBucket, func(id string) bool { return e.runs[id] != nil }),
		j.prune(turnsBucket, func(id string) bool { return e.conversations.all[id] != nil }),
	)
}

// prune deletes what belonged to records that were set aside.
func (j *journal) prune(bucket string, exists func(id string) bool) error {
	keys, err := j.db.Keys(j.space + bucket)
	for _, key := range keys {
		if id, _, _ := strings.Cut(key, "/"); !exists(id) {
			j.db.Later(j.put(bucket, key, nil))
		}
	}
	return err
}

// backdate brings a time that lies in the future to now, or what has it would outlive its TTL.
func backdate(t *time.Time) (changed bool) {
	now := time.Now()
	if changed = t.After(now); changed {
		*t = now
	}
	return changed
}

func (e *Engine) isGone(callerID string) bool {
	return e.config().IsRevoked != nil && e.config().IsRevoked(callerID)
}

func (e *Engine) restoreKnownSince() error {
	j, since := e.journal, e.keys.knownSince
	err := j.db.Each(j.space+memoryBucket, func(key string, value []byte) error {
		var saved knownSince
		switch {
		case !strings.HasPrefix(key, knownSinceKey):
		case wire.Unmarshal(value, &saved) != nil:
			return errors.New("it is not a time")
		case e.isGone(saved.Scope):
			j.dropKnownSince(saved.Scope)
		default:
			backdate(&saved.Since)
			since[saved.Scope] = saved.Since
		}
		return nil
	})
	j.noteKnownSince("", since[""])
	return err
}

func (e *Engine) restoreConversations() error {
	j, s := e.journal, &e.conversations
	var all []*openConversation
	err := j.db.Each(j.space+conversationsBucket, func(id string, value []byte) error {
		c := &openConversation{}
		if err := wire.Unmarshal(value, &c.savedConversation); err != nil {
			return err
		} else if c.ID != id || c.First < 0 || c.Next <= c.First || !wire.ValidFileName(c.Family) {
			return errors.New("it is not a conversation")
		}
		all = append(all, c)
		return nil
	})
	slices.SortFunc(all, func(a, b *openConversation) int { return a.LastUsed.Compare(b.LastUsed) })
	for _, c := range all {
		if backdate(&c.LastUsed) {
			e.resave(c)
		}
		s.add(c)
		s.weigh(c, 1)
		s.offer(c.Share, c)
	}
	for _, c := range all {
		if s.count.Held(c.Share) > s.count.Limit || e.isGone(c.CallerID) {
			e.dropConversation(c)
		}
	}
	return err
}

func (e *Engine) resave(c *openConversation) {
	e.journal.db.Later(e.journal.put(conversationsBucket, c.ID, wire.Marshal(c.savedConversation)))
}

func (e *Engine) restoreRuns() error {
	j := e.journal
	ids, err := j.db.Keys(j.space + runsBucket)
	if err != nil {
		return err
	}
	var all []*run
	err = j.db.Each(j.space+runsBucket, func(id string, value []byte) error {
		var saved record
		if err := wire.Unmarshal(value, &saved); err != nil {
			return err
		} else if saved.ID != id || !saved.isWhole() {
			return errors.New("it is not a run")
		}
		all = append(all, newRun(saved))
		return nil
	})
	if len(all) < len(ids) { // a run that was set aside took its idempotency key with it
		e.keys.knownSince[""] = time.Now()
		j.noteKnownSince("", e.keys.knownSince[""])
	}
	for _, r := range all {
		cutShort := !r.record.State.finished()
		var ticket *auth.Ticket
		if saved := &r.record; saved.State == running {
			ticket = e.config().Meter.Resume(auth.Caller{ID: saved.CallerID, Label: saved.Caller, Address: saved.Address}, saved.Started)
		}
		if cutShort {
			e.interrupt(&r.record)
		}
		if backdate(&r.record.Created); backdate(&r.record.Finished) || cutShort {
			changes := j.runChanges(&r.record, nil, nil)
			ticket.Enter(true, func(usage ...store.Change) { j.db.Later(append(changes, usage...)...) })
		}
	}
	slices.SortFunc(all, func(a, b *run) int { return a.record.Finished.Compare(b.record.Finished) })
	delivered, deliveredErr := j.db.Keys(j.space + deliveredBucket)
	for _, r := range all {
		r.published, r.forgotten = true, e.isGone(r.record.CallerID)
		r.stop(nil)
		close(r.saved)
		close(r.done)
		holder := e.keys.runs[r.record.Key]
		e.addRun(r)
		_, wasDelivered := slices.BinarySearch(delivered, r.record.ID)
		if e.keep(r, wasDelivered); holder != nil && e.keys.runs[r.record.Key] == nil {
			e.keys.add(holder) // a run that never ran does not take the key from one that did
		}
	}
	return errors.Join(err, deliveredErr)
}

func (r *record) isWhole() bool {
	if r.State.finished() {
		return (r.Reply != nil) == (r.State == succeeded) && (r.Failure == nil) == (r.State == succeeded)
	}
	return r.State.waits() || r.State == running
}

// interrupt ends a run that a crash cut short.
func (e *Engine) interrupt(r *record) {
	failure := api.Interrupted.Errorf("the relay died before the run finished")
	if r.State.waits() {
		failure = api.Interrupted.Errorf("the relay died before the run started").WithHint("nothing ran, so ask again")
		failure.Retryable = true
	} else if c := e.conversations.all[r.Continues]; c != nil && c.Thread != "" {
		c.Thread = "" // it holds half a turn
		e.resave(c)
	}
	r.Finished = time.Now()
	r.fail(failure)
	e.config().OnFinish(e.account(r, nil, nil))
}
