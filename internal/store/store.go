// Package store is the database in a state folder.
package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// format is the version of everything in a state folder.
const format = "1"

const (
	fileName   = "relay.db"
	metaBucket = "meta"
	formatKey  = "format"
	// lockTimeout covers a relay that is only just exiting.
	lockTimeout = time.Second
)

// DB is an open state folder. Only one process can have it.
type DB struct {
	// Dir is the folder's absolute path.
	Dir  string
	bolt *bbolt.DB
	queue
}

// Options are how a folder is opened.
type Options struct {
	Log *slog.Logger
	// Upgrade maps a record of format 1 to its changes in format 2. On nil, records stay as they are.
	Upgrade func(bucket, key string, value []byte) []Change
}

// Open opens a state folder, making it if need be.
func Open(dir string, _ Options) (*DB, error) {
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
	bolt, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: lockTimeout})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("the state folder %s is in use by another relay: stop that one, or give this one its own --state-dir", dir)
	} else if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w; restore it, or choose another --state-dir", path, err)
	}
	db := &DB{Dir: dir, bolt: bolt, queue: newQueue()}
	if found, _ := db.Get(metaBucket, formatKey); string(found) != format {
		_ = db.Close()
		return nil, fmt.Errorf("the state folder %s has format %q, and this relay reads format %s: use the newer relay that wrote it", dir, found, format)
	}
	return db, nil
}

// Check reports why Open would fail, and makes nothing.
func Check(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, fileName)); err == nil {
		db, err := Open(dir, Options{})
		if err != nil {
			return err
		}
		return db.Close()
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
	bolt, err := bbolt.Open(draft, 0o600, nil)
	if err != nil {
		return err
	}
	db := &DB{bolt: bolt, queue: newQueue()}
	if err := errors.Join(db.Apply(Change{metaBucket, formatKey, []byte(format)}), db.Close()); err != nil {
		return err
	}
	if err := os.Link(draft, path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// Close saves what Later was given, and releases the folder.
func (db *DB) Close() error { return errors.Join(db.drain(), db.bolt.Close()) }

// Err says why the folder cannot be written now.
func (db *DB) Err() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	return db.failure
}

func (db *DB) commit(changes []Change) error {
	return db.bolt.Update(func(tx *bbolt.Tx) error {
		for _, change := range changes {
			bucket, err := tx.CreateBucketIfNotExists([]byte(change.Bucket))
			if err != nil {
				return err
			}
			if change.Key == "" {
				err = tx.DeleteBucket([]byte(change.Bucket))
			} else if change.Value == nil {
				err = bucket.Delete([]byte(change.Key))
			} else {
				err = bucket.Put([]byte(change.Key), change.Value)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Get returns a copy of a key's value, or nil.
func (db *DB) Get(bucket, key string) (value []byte, err error) {
	err = db.bolt.View(func(tx *bbolt.Tx) error {
		if found := tx.Bucket([]byte(bucket)); found != nil {
			value = append(value, found.Get([]byte(key))...)
		}
		return nil
	})
	return value, err
}

// Each visits a bucket's records in the order of their keys.
func (db *DB) Each(bucket string, visit func(key string, value []byte) error) error {
	return db.bolt.View(func(tx *bbolt.Tx) error {
		found := tx.Bucket([]byte(bucket))
		if found == nil {
			return nil
		}
		return found.ForEach(func(key, value []byte) error { return visit(string(key), value) })
	})
}

// Keys lists a bucket's keys, in order.
func (db *DB) Keys(bucket string) (keys []string, err error) {
	err = db.Each(bucket, func(key string, _ []byte) error {
		keys = append(keys, key)
		return nil
	})
	return keys, err
}

// Buckets lists the buckets, in order.
func (db *DB) Buckets() (names []string) {
	_ = db.bolt.View(func(tx *bbolt.Tx) error {
		return tx.ForEach(func(name []byte, _ *bbolt.Bucket) error {
			names = append(names, string(name))
			return nil
		})
	})
	return names
}
