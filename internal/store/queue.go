package store

import (
	"sync"
	"time"
)

// flushDelay is how long Later's changes wait for a commit to ride with.
const flushDelay = time.Second

// Change sets a key, or deletes it if Value is nil. With no key, it deletes the bucket.
// Value must not be modified afterwards.
type Change struct {
	Bucket, Key string
	Value       []byte
}

// batch is the changes of one commit.
type batch struct {
	changes []Change
	// retry is the part from Later, which outlives a failure.
	retry []Change
	// direct says that the changes must reach the database itself.
	direct bool
	done   chan struct{}
	err    error
}

// queue gathers the next commit while one is being written.
type queue struct {
	// writing has a token while someone writes to disk. It is taken before mu.
	writing chan struct{}

	mu      sync.Mutex
	next    *batch
	flush   *time.Timer
	failure error
	closed  bool
	// logged is what only the write-ahead log has. It changes under writing too.
	logged map[place][]byte
}

func newQueue() queue {
	return queue{writing: make(chan struct{}, 1), next: newBatch(), logged: map[place][]byte{}}
}

func newBatch() *batch { return &batch{done: make(chan struct{})} }

// Apply makes all the changes or none, and returns once they are on disk,
// with all that Later was given before. Concurrent calls share a commit.
func (db *DB) Apply(changes ...Change) error { return db.await(db.enqueue(changes, true)) }

// Append is a faster Apply, by way of the write-ahead log. It is not for keys,
// as damage to the log cannot be told from a write that a crash cut short.
func (db *DB) Append(changes ...Change) error { return db.await(db.enqueue(changes, false)) }

// Enqueue is Append in two steps. The first fixes the order of the changes and
// never blocks, so it can be taken under a lock. Always call commit.
func (db *DB) Enqueue(changes ...Change) (commit func() error) {
	b := db.enqueue(changes, false)
	return func() error { return db.await(b) }
}

func (db *DB) enqueue(changes []Change, direct bool) *batch {
	db.mu.Lock()
	defer db.mu.Unlock()
	b := db.next
	b.changes, b.direct = append(b.changes, changes...), b.direct || direct
	return b
}

func (db *DB) await(b *batch) error {
	select {
	case <-b.done:
	case db.writing <- struct{}{}:
		db.write(b)
		<-db.writing
	}
	return b.err
}

// Later queues changes that are safe to lose in a crash, and never blocks.
// They keep their order with Apply's, and reads see them once they are on disk.
func (db *DB) Later(changes ...Change) {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.next.changes = append(db.next.changes, changes...)
	db.next.retry = append(db.next.retry, changes...)
	db.flushSoon()
}

func (db *DB) flushSoon() {
	if db.flush == nil && !db.closed {
		db.flush = time.AfterFunc(flushDelay, func() { _ = db.Apply() })
	}
}

// write commits b, unless another of its callers has.
func (db *DB) write(b *batch) {
	db.mu.Lock()
	if db.next != b {
		db.mu.Unlock()
		return
	}
	failed := db.failure != nil
	if db.next = newBatch(); b.direct && db.flush != nil {
		db.flush.Stop()
		db.flush = nil
	}
	db.mu.Unlock()
	defer close(b.done)
	// After a failure even an empty commit is tried, so that Err clears without traffic.
	if len(b.changes)+len(db.logged) == 0 && !failed || !b.direct && db.appendToWAL(b.changes) {
		return
	}
	b.err = db.checkpoint(b.changes)

	db.mu.Lock()
	defer db.mu.Unlock()
	if db.failure = b.err; b.err != nil {
		db.next.changes = append(append([]Change{}, b.retry...), db.next.changes...)
		db.next.retry = append(b.retry, db.next.retry...)
		db.flushSoon()
	}
}

// drain writes what is queued, for the last time.
func (db *DB) drain() error {
	db.mu.Lock()
	db.closed = true
	db.mu.Unlock()
	return db.Apply()
}

func (db *DB) isClosed() bool {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.closed
}
