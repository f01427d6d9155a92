package store

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/bbolt"
)

// asideBucket keeps unreadable records, under keys that start with the time, for asideRetention.
const (
	asideBucket    = "set-aside"
	asideRetention = 7 * 24 * time.Hour
)

var errChecksum = errors.New("a record in " + fileName + " is damaged")

func asideTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func (db *DB) load(bucket, key string) (value []byte, intact bool, err error) {
	if value, found := db.loggedValue(bucket, key); found {
		return value, true, nil
	}
	db.swap.RLock()
	defer db.swap.RUnlock()
	return db.file.load(bucket, key)
}

// Get returns a copy of a value, or nil if there is none.
func (db *DB) Get(bucket, key string) ([]byte, error) {
	value, intact, err := db.load(bucket, key)
	if err != nil {
		return nil, err
	} else if !intact {
		return nil, errChecksum
	}
	return value, nil
}

// Each visits a bucket's records in the order of their keys. It sets aside
// any that is damaged or whose visit fails. A visit may keep its value, and use db.
func (db *DB) Each(bucket string, visit func(key string, value []byte) error) error {
	keys, err := db.Keys(bucket)
	if err != nil {
		return err
	}
	for _, key := range keys {
		switch value, intact, err := db.load(bucket, key); {
		case err != nil:
			return fmt.Errorf("cannot read %s: %w", db.path, err)
		case !intact:
			db.setAside(bucket, key, value, errChecksum)
		case value != nil:
			if err := visit(key, value); err != nil {
				db.setAside(bucket, key, value, err)
			}
		}
	}
	return nil
}

func (db *DB) setAside(bucket, key string, value []byte, cause error) {
	db.log.Warn("a record cannot be read, and is set aside", "file", db.path, "bucket", bucket, "key", key, "error", cause)
	db.Later(Change{asideBucket, fmt.Sprintf("%s %.200s %.200s", asideTime(time.Now()), bucket, key), value}, Change{bucket, key, nil})
}

// Keys lists a bucket's keys in order, and reads no large value.
func (db *DB) Keys(bucket string) (keys []string, err error) {
	logged := db.allLogged()
	db.swap.RLock()
	defer db.swap.RUnlock()
	err = db.file.view(func(tx *bbolt.Tx) error {
		found := tx.Bucket([]byte(bucket))
		if found == nil {
			return nil
		}
		return found.ForEach(func(key, _ []byte) error {
			if _, newer := logged[place{bucket, string(key)}]; !newer {
				keys = append(keys, string(key))
			}
			db.file.touched(tx, 0)
			return nil
		})
	})
	for at, value := range logged {
		if at.bucket == bucket && value != nil {
			keys = append(keys, at.key)
		}
	}
	slices.Sort(keys)
	return keys, err
}

// Buckets lists the buckets in order, without the store's own.
func (db *DB) Buckets() (names []string) {
	for at, value := range db.allLogged() {
		if value != nil && at.bucket != asideBucket {
			names = append(names, at.bucket)
		}
	}
	db.swap.RLock()
	defer db.swap.RUnlock()
	_ = db.file.view(func(tx *bbolt.Tx) error { // Open has read them all
		return tx.ForEach(func(name []byte, _ *bbolt.Bucket) error {
			if name := string(name); name != metaBucket && name != asideBucket {
				names = append(names, name)
			}
			return nil
		})
	})
	slices.Sort(names)
	return slices.Compact(names)
}
