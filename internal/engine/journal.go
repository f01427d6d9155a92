package engine

import (
	"slices"
	"sync"
	"time"

	"relay/conversation"
	"relay/internal/store"
	"relay/internal/wire"
)

const (
	runsBucket          = "/runs"
	deliveredBucket     = "/delivered"
	conversationsBucket = "/conversations"
	memoryBucket        = "/memory"
	horizonKey          = "horizon"
)

// journal saves one capability's runs and conversations. On nil, which is a
// relay without a state folder, its methods do nothing.
type journal struct {
	db    *store.DB
	space string

	writing sync.Mutex
	mu      sync.Mutex
	// deferred changes are safe to lose, so they ride with the next commit.
	deferred []store.Change
}

// savedConversation holds turns as bytes, since they need not be UTF-8.
type savedConversation struct {
	ID        string      `json:"id"`
	Owner     string      `json:"owner"`
	Turns     [][2][]byte `json:"turns"`
	Thread    string      `json:"thread,omitzero"`
	Truncated bool        `json:"truncated,omitzero"`
	LastUsed  time.Time   `json:"last_used"`
}

func (j *journal) change(bucket, key string, value any) store.Change {
	change := store.Change{Bucket: j.space + bucket, Key: key}
	if value != nil {
		change.Value = wire.Marshal(value)
	}
	return change
}

func (j *journal) later(bucket, key string, value any) {
	if j != nil {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.deferred = append(j.deferred, j.change(bucket, key, value))
	}
}

func (j *journal) noteDelivered(id string)    { j.later(deliveredBucket, id, true) }
func (j *journal) dropConversation(id string) { j.later(conversationsBucket, id, nil) }

func (j *journal) dropRun(id string, horizon time.Time) {
	// The horizon first: the key must never be gone while it is unchanged.
	j.later(memoryBucket, horizonKey, horizon)
	j.later(runsBucket, id, nil)
	j.later(deliveredBucket, id, nil)
}

// save puts a run on disk, in one step with its conversation if it has one.
func (j *journal) save(r *record, snapshot *conversation.Snapshot) error {
	if j == nil {
		return nil
	}
	changes := []store.Change{j.change(runsBucket, r.ID, r)}
	if snapshot != nil {
		saved := savedConversation{ID: snapshot.ID, Owner: snapshot.Owner, Thread: snapshot.History.Thread(), Truncated: snapshot.History.Truncated, LastUsed: snapshot.LastUsed}
		for _, turn := range snapshot.History.Turns {
			saved.Turns = append(saved.Turns, [2][]byte{[]byte(turn.User), []byte(turn.Assistant)})
		}
		changes = append(changes, j.change(conversationsBucket, saved.ID, saved))
	}
	return j.commit(changes...)
}

func (j *journal) commit(changes ...store.Change) error {
	if j == nil {
		return nil
	}
	j.writing.Lock()
	defer j.writing.Unlock()
	j.mu.Lock()
	deferred := slices.Clone(j.deferred)
	j.mu.Unlock()
	if len(deferred)+len(changes) == 0 {
		return nil
	}
	if err := j.db.Apply(append(deferred, changes...)...); err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.deferred = slices.Delete(j.deferred, 0, len(deferred))
	return nil
}

// loadAll decodes every value of a bucket.
func loadAll[T any](j *journal, bucket string) (all []T, err error) {
	err = j.db.Each(j.space+bucket, func(_ string, value []byte) error {
		all = append(all, *new(T))
		return wire.Unmarshal(value, &all[len(all)-1])
	})
	return all, err
}
