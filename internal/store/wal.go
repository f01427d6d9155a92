package store

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"hash/crc32"
	"maps"
	"os"
	"slices"
	"strings"
)

// The write-ahead log takes a small commit in one write and one sync, where
// bbolt needs a dozen pages and two syncs. Within flushDelay, a checkpoint
// moves what it holds into the database.
//
// It is a row of frames: a checksum, a length, and changes. Checksums start from
// the database's epoch, which each checkpoint replaces, so that frames which
// were moved, or which belong to another database, are never read.
const (
	walSuffix     = "-wal"
	epochKey      = "epoch"
	walBytes      = 1 << 20
	maxFrameBytes = walBytes / 4
	frameHeader   = 8
)

type place struct{ bucket, key string }

// wal is guarded by writing.
type wal struct {
	file *os.File
	// epoch is empty unless the last checkpoint succeeded, and then nothing may be appended.
	epoch string
	end   int64
}

func frameSum(epoch string, rest []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(epoch)), crc32.IEEETable, rest)
}

// encodeFrame returns nil for changes that are not for the log.
func encodeFrame(epoch string, changes []Change) []byte {
	frame := make([]byte, frameHeader, 2048)
	for _, c := range changes {
		if c.Key == "" || len(frame)+len(c.Value) > maxFrameBytes {
			return nil
		}
		for _, field := range [][]byte{[]byte(c.Bucket), []byte(c.Key), c.Value} {
			size := len(field) + 1
			if field == nil {
				size = 0
			}
			frame = append(binary.AppendUvarint(frame, uint64(size)), field...)
		}
	}
	binary.BigEndian.PutUint32(frame[4:], uint32(len(frame)-frameHeader))
	binary.BigEndian.PutUint32(frame, frameSum(epoch, frame[4:]))
	return frame
}

// decodeFrames stops at the first frame that is not whole.
func decodeFrames(epoch string, data []byte) (changes []Change) {
	for len(data) >= frameHeader {
		end := frameHeader + int64(binary.BigEndian.Uint32(data[4:]))
		if end > int64(len(data)) || binary.BigEndian.Uint32(data) != frameSum(epoch, data[4:end]) {
			break
		}
		var fields [][]byte
		for rest := data[frameHeader:end]; len(rest) > 0; {
			size, n := binary.Uvarint(rest)
			if n <= 0 || size > uint64(len(rest)-n+1) {
				return changes
			}
			var field []byte
			if rest = rest[n:]; size > 0 {
				field, rest = rest[:size-1], rest[size-1:]
			}
			fields = append(fields, field)
		}
		for ; len(fields) >= 3; fields = fields[3:] {
			changes = append(changes, Change{string(fields[0]), string(fields[1]), fields[2]})
		}
		data = data[end:]
	}
	return changes
}

// create fills the file, so that a later sync has no blocks to allocate.
func (w *wal) create(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	page := make([]byte, 4096) // larger writes would be cached, and written again, in larger units
	for size := 0; err == nil && size < walBytes; size += len(page) {
		_, err = file.Write(page)
	}
	if w.file = file; err == nil {
		err = file.Sync()
	}
	if err != nil {
		w.remove(path)
	}
	return err
}

func (w *wal) close() {
	if w.file != nil {
		_ = w.file.Close()
	}
	*w = wal{}
}

// remove is for just after a checkpoint.
func (w *wal) remove(path string) {
	w.close()
	_ = os.Remove(path)
}

// appendToWAL reports whether the changes are on disk.
func (db *DB) appendToWAL(changes []Change) bool {
	w := &db.wal
	frame := encodeFrame(w.epoch, changes)
	if w.epoch == "" || frame == nil || w.end+int64(len(frame)) > walBytes || db.file.usable() != nil {
		return false
	}
	if w.file == nil { // so all that an earlier log held has been moved
		if w.create(db.path+walSuffix) != nil {
			return false
		}
		syncDir(db.Dir)
	}
	if _, err := w.file.WriteAt(frame, w.end); err != nil || syncData(w.file) != nil {
		return false
	}
	w.end += int64(len(frame))
	db.noteLogged(changes)
	return true
}

func (db *DB) noteLogged(changes []Change) {
	db.mu.Lock()
	defer db.mu.Unlock()
	for _, c := range changes {
		db.logged[place{c.Bucket, c.Key}] = c.Value
		db.flushSoon()
	}
}

// replayWAL takes up what a crash left. It writes nothing, so it works on a full disk.
func (db *DB) replayWAL() error {
	data, err := os.ReadFile(db.path + walSuffix)
	if os.IsNotExist(err) {
		return nil
	} else if err != nil {
		return errCannotOpen(db.path+walSuffix, err)
	}
	epoch, err := db.file.meta(epochKey)
	if epoch != "" {
		db.noteLogged(decodeFrames(epoch, data))
	}
	return err
}

// checkpoint commits what the log holds, and then more, to the database.
func (db *DB) checkpoint(more []Change) error {
	changes := make([]Change, 0, len(db.logged)+len(more))
	for at, value := range db.logged {
		changes = append(changes, Change{at.bucket, at.key, value})
	}
	slices.SortFunc(changes, func(a, b Change) int { return strings.Compare(a.Key, b.Key) })
	epoch := rand.Text()
	db.wal.epoch = ""
	if err := db.file.commit(append(changes, more...), epoch); err != nil {
		return err
	}
	db.wal.epoch, db.wal.end = epoch, 0
	db.mu.Lock()
	defer db.mu.Unlock()
	clear(db.logged)
	return nil
}

// retireWAL leaves everything in the database, and no old text in the log.
func (db *DB) retireWAL() error {
	if len(db.logged) > 0 {
		if err := db.checkpoint(nil); err != nil {
			return err
		}
	}
	db.wal.remove(db.path + walSuffix)
	return nil
}

// loggedValue returns a copy of a value that is newer than the database's.
func (db *DB) loggedValue(bucket, key string) (value []byte, found bool) {
	db.mu.Lock()
	defer db.mu.Unlock()
	value, found = db.logged[place{bucket, key}]
	return bytes.Clone(value), found
}

// allLogged must come before a read of the database, or a checkpoint between the two would hide changes.
func (db *DB) allLogged() map[place][]byte {
	db.mu.Lock()
	defer db.mu.Unlock()
	return maps.Clone(db.logged)
}
