package store

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"io"
	"os"

	"go.etcd.io/bbolt"
)

func explainDamage(path string) error {
	return fmt.Errorf("%s is damaged: restore it from a backup, or move it away to start afresh, without its keys, runs, conversations and rooms", path)
}

// verify reads a file's whole structure, so that damage is found at the start. It changes nothing.
// bbolt's own Check would hold the file in memory, and faults on a goroutine where nothing can recover.
func verify(path string) error {
	if info, err := os.Stat(path); err == nil && info.Size() == 0 {
		return explainDamage(path) // bbolt would take it for a new one
	}
	f, err := openFile(path, true)
	if err != nil {
		return err
	}
	defer f.close()
	if _, err := f.format(); err != nil {
		return err
	}
	err = f.view(func(tx *bbolt.Tx) error {
		if info, err := f.handle.Stat(); err != nil || info.Size() < tx.Size() || !f.headersIntact(tx) {
			return errDamaged
		}
		return f.walk(tx, tx.Cursor().Bucket(), 0)
	})
	if err != nil {
		return explainDamage(path)
	}
	return nil
}

// walk checks that every key is in order and can be found.
func (f *file) walk(tx *bbolt.Tx, bucket *bbolt.Bucket, depth int) error {
	const maxDepth = 2
	var previous []byte
	seeker := bucket.Cursor()
	return bucket.ForEach(func(key, value []byte) error {
		if found, _ := seeker.Seek(key); bytes.Compare(previous, key) >= 0 || !bytes.Equal(found, key) || int64(len(value)) > tx.Size() {
			return errDamaged
		}
		previous = key
		f.touched(tx, 0)
		if value != nil && depth > 0 {
			return nil
		} else if nested := bucket.Bucket(key); nested != nil && depth < maxDepth {
			return f.walk(tx, nested, depth+1)
		}
		return errDamaged
	})
}

// pageHeader and metaPage are parts of bbolt's file format.
type pageHeader struct {
	ID           uint64
	Flags, Count uint16
	Overflow     uint32
}

type metaPage struct {
	Header pageHeader
	Summed struct {
		Magic, Version, PageSize, Flags     uint32
		Root, Sequence, Freelist, Pages, Tx uint64
	}
	Checksum uint64
}

// headersIntact checks the pages that no cursor reaches. With one bad meta page
// bbolt would silently go back a commit, which may have revoked a key; with a
// bad list of free pages it would write over live ones.
func (f *file) headersIntact(tx *bbolt.Tx) bool {
	page := func(id uint64) io.Reader {
		return bufio.NewReader(io.NewSectionReader(f.handle, int64(id)*int64(f.bolt.Info().PageSize), tx.Size()))
	}
	var newest metaPage
	for id := range uint64(2) {
		var meta metaPage
		sum := fnv.New64a()
		if binary.Read(page(id), binary.NativeEndian, &meta) != nil || binary.Write(sum, binary.NativeEndian, meta.Summed) != nil || sum.Sum64() != meta.Checksum {
			return false
		} else if meta.Summed.Tx >= newest.Summed.Tx {
			newest = meta
		}
	}
	return freelistIntact(page(newest.Summed.Freelist), newest)
}

func freelistIntact(page io.Reader, meta metaPage) bool {
	const freelistFlag, countFollows = 0x10, 0xFFFF
	var header pageHeader
	if binary.Read(page, binary.NativeEndian, &header) != nil || header.ID != meta.Summed.Freelist || header.Flags != freelistFlag {
		return false
	}
	count := uint64(header.Count)
	if count == countFollows && binary.Read(page, binary.NativeEndian, &count) != nil {
		return false
	}
	for previous := uint64(1); count > 0; count-- {
		var id uint64
		if binary.Read(page, binary.NativeEndian, &id) != nil || id <= previous || id >= meta.Summed.Pages {
			return false
		}
		previous = id
	}
	return true
}
