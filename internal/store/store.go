// Package store is the database in a state folder: buckets of checksummed
// records, in one bbolt file.
package store

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"
)

// The version of everything in a state folder.
const (
	format    = "2"
	oldFormat = "1"
)

const fileName = "relay.db"

// Options are how a folder is opened.
type Options struct {
	Log *slog.Logger
	// Upgrade maps a record of format 1 to its changes in format 2. On nil, records stay as they are.
	Upgrade func(bucket, key string, value []byte) []Change
}

// DB is an open state folder. Only one process can have it.
//
// The order of its locks is writing, swap, mu.
type DB struct {
	// Dir is the folder's absolute path.
	Dir  string
	path string
	log  *slog.Logger
	queue

	// file is replaced under both writing and swap, so either is enough to use it.
	swap sync.RWMutex
	file *file

	// These are guarded by writing. compacted is by the wall clock, as timers stop while a laptop sleeps.
	wal       wal
	compacted time.Time
	upkeep    *time.Timer
}

// Open opens a state folder, making or upgrading it if need be.
func Open(dir string, options Options) (*DB, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, fileName)
	if _, err := os.Stat(path); err != nil {
		if err := create(path); err != nil {
			return nil, fmt.Errorf("cannot set up the state folder %s: %w; it needs a writable disk with free space", dir, err)
		}
	}
	if err := verify(path); err != nil {
		return nil, err
	}
	db := &DB{Dir: dir, path: path, log: cmp.Or(options.Log, slog.New(slog.DiscardHandler)), queue: newQueue(), compacted: time.Now().Round(0)}
	if db.file, err = openFile(path, false); err != nil {
		return nil, err
	}
	_ = os.Remove(path + draftSuffix) // left by a crash
	found, err := db.file.format()
	if err == nil && found == oldFormat {
		err = db.upgrade(options.Upgrade)
	} else if err == nil {
		err = db.replayWAL()
	}
	if err != nil {
		_ = db.file.close()
		return nil, err
	}
	db.writing <- struct{}{}
	db.upkeep = time.AfterFunc(upkeepInterval, db.compactIfDue)
	<-db.writing
	return db, nil
}

// Check reports why Open would fail, and changes nothing.
func Check(dir string) error {
	path := filepath.Join(dir, fileName)
	if _, err := os.Stat(path); err == nil {
		probe, err := os.OpenFile(path, os.O_RDWR, 0)
		if err != nil {
			return errCannotOpen(path, err)
		}
		return errors.Join(probe.Close(), verify(path))
	}
	nearest := dir
	for _, err := os.Stat(nearest); errors.Is(err, fs.ErrNotExist) && nearest != filepath.Dir(nearest); _, err = os.Stat(nearest) {
		nearest = filepath.Dir(nearest)
	}
	probe, err := os.CreateTemp(nearest, ".relay-*")
	if err != nil {
		return fmt.Errorf("cannot write in %s: choose another --state-dir", nearest)
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// create builds the database under another name, so that a full disk or a
// crash cannot leave half of one.
func create(path string) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// A folder with other things in it is not ours to close off.
	if entries, err := os.ReadDir(dir); err == nil && len(entries) == 0 {
		_ = os.Chmod(dir, 0o700)
	}
	draft := path + "." + rand.Text()
	defer os.Remove(draft)
	built, err := build(draft, func(*builder) error { return nil })
	if err == nil {
		err = built.close()
	}
	if err == nil {
		err = os.Link(draft, path)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	syncDir(dir)
	return nil
}

// Close saves what Later was given, and releases the folder.
func (db *DB) Close() error {
	err := db.drain()
	db.writing <- struct{}{}
	defer func() { <-db.writing }()
	db.upkeep.Stop()
	if err == nil && db.file.usable() == nil { // or the log there may be another relay's
		err = db.retireWAL()
	}
	db.wal.close()
	return errors.Join(err, db.file.close())
}

// Err says why the folder cannot be written now.
func (db *DB) Err() error {
	db.swap.RLock()
	defer db.swap.RUnlock()
	db.mu.Lock()
	failure := db.failure
	db.mu.Unlock()
	return cmp.Or(db.file.usable(), failure)
}
