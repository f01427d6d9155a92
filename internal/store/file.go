package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

const (
	// The meta bucket's values are bare, so that every version can read the format.
	metaBucket = "meta"
	formatKey  = "format"
	// staleKey is there while free pages may hold text that was removed.
	staleKey = "stale"

	// lockTimeout covers a relay that is only just exiting.
	lockTimeout = time.Second
	growBytes   = 4 << 20
	// Reading any record maps about faultBytes of the file, and maxMappedBytes are let go together.
	faultBytes     = 64 << 10
	maxMappedBytes = 2 << 20
)

// Callers see these two, so they name no path.
var (
	errGone    = errors.New("its state folder was deleted or replaced; its publisher must restart it")
	errDamaged = errors.New(fileName + " is damaged")
)

// file is one bbolt file. Damage to it is an error, never a panic.
type file struct {
	path     string
	bolt     *bbolt.DB
	handle   *os.File
	identity fs.FileInfo
	mapped   atomic.Int64
	// broken is set by a panic that may have left bbolt's locks held.
	broken atomic.Bool
}

func openFile(path string, readOnly bool) (*file, error) {
	f := &file{path: path}
	options := &bbolt.Options{Timeout: lockTimeout, ReadOnly: readOnly, NoStatistics: true}
	options.OpenFile = func(name string, flag int, mode os.FileMode) (_ *os.File, err error) {
		if f.handle, err = os.OpenFile(name, flag, mode); err == nil {
			f.identity, err = f.handle.Stat()
		}
		return f.handle, err
	}
	err := guard(func() (err error) {
		f.bolt, err = bbolt.Open(path, 0o600, options)
		return err
	})
	// The relay that held the lock has put a compacted file in this one's place.
	if err == nil && f.usable() != nil {
		err = errors.Join(bolterrors.ErrTimeout, f.close())
	}
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("the state folder %s is in use by another relay: stop that one, or give this one its own --state-dir", filepath.Dir(path))
	} else if isSystemError(err) {
		return nil, errCannotOpen(path, err)
	} else if err != nil {
		return nil, explainDamage(path)
	}
	f.bolt.AllocSize = growBytes
	return f, nil
}

func errCannotOpen(path string, err error) error {
	return fmt.Errorf("cannot open %s: %w; mend that, or choose another --state-dir", path, err)
}

func (f *file) close() error {
	if f.broken.Load() {
		return f.handle.Close()
	}
	return f.bolt.Close()
}

// guard turns the panics and memory faults of reading a damaged page into errDamaged.
func guard(do func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			err = errDamaged
		}
	}()
	return do()
}

// usable says why a commit would be lost.
func (f *file) usable() error {
	if f.broken.Load() {
		return errDamaged
	}
	now, err := os.Stat(f.path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(now, f.identity) {
		return errGone
	}
	return err
}

func (f *file) view(read func(*bbolt.Tx) error) error {
	if f.broken.Load() {
		return errDamaged
	}
	began := false
	err := guard(func() error {
		return f.bolt.View(func(tx *bbolt.Tx) error {
			began = true
			return read(tx)
		})
	})
	if !began && errors.Is(err, errDamaged) {
		f.broken.Store(true)
	}
	return err
}

func (f *file) update(write func(*bbolt.Tx) error) error {
	err := guard(func() error { return f.bolt.Update(write) })
	if errors.Is(err, errDamaged) {
		f.broken.Store(true)
	}
	return err
}

func (f *file) commit(changes []Change, epoch string) error {
	if err := f.usable(); err != nil {
		return err
	}
	return f.update(func(tx *bbolt.Tx) error {
		stale := false
		for _, change := range changes {
			removed, err := write(tx, change, checksum(change.Bucket, change.Key, change.Value))
			if stale = stale || removed; err != nil {
				return err
			}
			f.touched(tx, 0)
		}
		meta := tx.Bucket([]byte(metaBucket))
		if err := meta.Put([]byte(epochKey), []byte(epoch)); err != nil || !stale {
			return err
		}
		return meta.Put([]byte(staleKey), []byte("true"))
	})
}

// touched notes a read of the mapped file, whose pages would otherwise stay resident.
func (f *file) touched(tx *bbolt.Tx, size int) {
	if f.mapped.Add(int64(size+faultBytes)) >= maxMappedBytes {
		f.mapped.Store(0)
		unmapPages(tx)
	}
}

func (f *file) meta(key string) (value string, err error) {
	err = f.view(func(tx *bbolt.Tx) error {
		if meta := tx.Bucket([]byte(metaBucket)); meta != nil {
			value = string(meta.Get([]byte(key)))
		}
		return nil
	})
	return value, err
}

// format returns the file's format, if this relay reads it.
func (f *file) format() (string, error) {
	found, err := f.meta(formatKey)
	if number, _ := strconv.Atoi(found); err != nil || number < 1 {
		return "", explainDamage(f.path)
	} else if found != format && found != oldFormat {
		return "", fmt.Errorf("the state folder %s has format %q, and this relay reads format %s: use the newer relay that wrote it", filepath.Dir(f.path), found, format)
	}
	return found, nil
}

func isSystemError(err error) bool {
	_, is := errors.AsType[syscall.Errno](err)
	return is
}
