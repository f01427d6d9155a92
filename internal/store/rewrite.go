package store

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"time"

	"go.etcd.io/bbolt"
)

const (
	draftSuffix = ".new"
	// A draft is written in commits of about draftBytes, which bounds the memory that it takes.
	draftBytes = 512 << 10

	upkeepInterval  = time.Hour
	compactInterval = 20 * time.Hour
)

// Compact rewrites the file if anything was removed from it, since bbolt's
// free pages keep their text and are never given back. Writes wait meanwhile.
// It also happens by itself, daily. A failure is logged, and tried again.
func (db *DB) Compact() {
	_ = db.Apply() // what fails here stays queued
	db.writing <- struct{}{}
	defer func() { <-db.writing }()
	db.compact()
}

func (db *DB) compactIfDue() {
	db.writing <- struct{}{}
	defer func() { <-db.writing }()
	if db.isClosed() {
		return
	}
	if time.Since(db.compacted).Abs() >= compactInterval {
		db.compact()
	}
	db.upkeep.Reset(upkeepInterval)
}

func (db *DB) compact() {
	oldest := asideTime(time.Now().Add(-asideRetention))
	aside, _ := db.Keys(asideBucket)
	err := db.file.usable()
	if err == nil {
		err = db.retireWAL()
	}
	stale, metaErr := db.file.meta(staleKey)
	err = cmp.Or(err, metaErr)
	if err == nil && (stale != "" || len(aside) > 0 && aside[0] < oldest) {
		err = db.rewrite(func(draft *builder, name string, bucket *bbolt.Bucket, key []byte) (int, error) {
			if name == asideBucket && string(key) < oldest {
				return 0, nil
			}
			// The checksum is copied, so that a damaged record stays known as such.
			sum, value := read(bucket, key)
			return len(value), draft.add(Change{name, string(key), value}, sum)
		})
	}
	if db.compacted = time.Now().Round(0); err != nil {
		db.compacted = time.Time{}
		db.log.Warn("cannot compact the database, so deleted text stays in it for now", "file", db.path, "error", err)
	}
}

func (db *DB) upgrade(convert func(bucket, key string, value []byte) []Change) error {
	if convert == nil {
		convert = func(bucket, key string, value []byte) []Change { return []Change{{bucket, key, value}} }
	}
	err := db.rewrite(func(draft *builder, name string, bucket *bbolt.Bucket, key []byte) (int, error) {
		value := bucket.Get(key)
		for _, change := range convert(name, string(key), value) {
			if err := draft.add(change, checksum(change.Bucket, change.Key, change.Value)); err != nil {
				return 0, err
			}
		}
		return len(value), nil
	})
	if errors.Is(err, errDamaged) {
		return explainDamage(db.path)
	} else if err != nil {
		return fmt.Errorf("cannot upgrade %s to format %s: %w; it is unchanged, and needs free space for a copy of itself", db.path, format, err)
	}
	db.log.Info("upgraded the state folder; earlier versions of relay cannot read it now", "folder", db.Dir, "format", format)
	return nil
}

// rewrite builds a new file from each record, and renames it into place: a
// crash at any point leaves one whole file. carry returns the bytes that it read.
func (db *DB) rewrite(carry func(draft *builder, name string, bucket *bbolt.Bucket, key []byte) (int, error)) error {
	old, draftPath := db.file, db.path+draftSuffix
	if err := old.usable(); err != nil {
		return err
	}
	defer os.Remove(draftPath)
	draft, err := build(draftPath, func(draft *builder) error {
		return old.view(func(tx *bbolt.Tx) error {
			err := tx.ForEach(func(name []byte, bucket *bbolt.Bucket) error {
				if string(name) == metaBucket {
					return nil
				}
				return bucket.ForEach(func(key, _ []byte) error {
					size, err := carry(draft, string(name), bucket, key)
					old.touched(tx, size)
					return err
				})
			})
			if err != nil {
				return err
			}
			return draft.flush() // while the values that it holds are valid
		})
	})
	if err != nil {
		return err
	}
	defer syncDir(db.Dir)
	if runtime.GOOS == "windows" {
		return db.replaceClosed(draft)
	}
	// Both files are locked during the rename, so no other relay can come between.
	db.swap.Lock()
	if err = os.Rename(draftPath, db.path); err == nil {
		draft.path = db.path
		db.file, draft = draft, old
	}
	db.swap.Unlock()
	_ = draft.close() // whichever is not in use
	return err
}

// replaceClosed is for Windows, which does not rename open files.
func (db *DB) replaceClosed(draft *file) error {
	db.swap.Lock()
	defer db.swap.Unlock()
	err := errors.Join(draft.close(), db.file.close(), os.Rename(draft.path, db.path))
	reopened, openErr := openFile(db.path, false)
	if openErr == nil {
		db.file = reopened
	}
	return errors.Join(err, openErr)
}

// syncDir makes a new name last, on the systems that can sync a folder.
func syncDir(path string) {
	if dir, err := os.Open(path); err == nil {
		_, _ = dir.Sync(), dir.Close()
	}
}

// builder fills a new file.
type builder struct {
	file    *file
	changes []Change
	sums    [][]byte
	size    int
}

// build returns a new file, open and on disk, with what fill adds.
func build(path string, fill func(*builder) error) (*file, error) {
	f, err := openFile(path, false)
	if err != nil {
		return nil, cmp.Or(errors.Unwrap(err), err) // the advice is not for a draft
	}
	f.bolt.NoSync, f.bolt.NoGrowSync = true, true
	err = f.update(func(tx *bbolt.Tx) error {
		meta, err := tx.CreateBucket([]byte(metaBucket))
		if err != nil {
			return err
		}
		return meta.Put([]byte(formatKey), []byte(format))
	})
	if err == nil {
		err = fill(&builder{file: f})
	}
	if err == nil {
		err = f.bolt.Sync()
	}
	if err != nil {
		_ = f.close()
		return nil, err
	}
	f.bolt.NoSync, f.bolt.NoGrowSync = false, false
	return f, nil
}

func (b *builder) add(change Change, sum []byte) error {
	const overhead = 256
	b.changes, b.sums = append(b.changes, change), append(b.sums, sum)
	if b.size += len(change.Value) + overhead; b.size < draftBytes {
		return nil
	}
	return b.flush()
}

func (b *builder) flush() error {
	changes, sums := b.changes, b.sums
	*b = builder{file: b.file}
	return b.file.update(func(tx *bbolt.Tx) error {
		unmapPages(tx)
		for i, change := range changes {
			if _, err := write(tx, change, sums[i]); err != nil {
				return err
			}
		}
		return nil
	})
}
