package store

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"go.etcd.io/bbolt"
)

// A small record is its checksum and then its value. A larger one is a nested
// bucket of the two: that has pages of its own, which writing or listing its
// neighbours does not touch.
const (
	maxSmallBytes = 2048
	sumKey        = "sum"
	valueKey      = "value"
)

// checksum covers a record's place too, so a damaged key cannot pass for another.
func checksum(bucket, key string, value []byte) []byte {
	place := crc32.ChecksumIEEE([]byte(bucket + "\x00" + key + "\x00"))
	return binary.BigEndian.AppendUint32(nil, crc32.Update(place, crc32.IEEETable, value))
}

// write makes a change, and reports whether it removed or replaced anything.
func write(tx *bbolt.Tx, change Change, sum []byte) (removed bool, err error) {
	name, key := []byte(change.Bucket), []byte(change.Key)
	bucket := tx.Bucket(name)
	switch {
	case bucket == nil && (change.Key == "" || change.Value == nil):
		return false, nil
	case bucket == nil:
		bucket, err = tx.CreateBucket(name)
	case change.Key == "":
		return true, tx.DeleteBucket(name)
	case bucket.Get(key) != nil:
		removed, err = true, bucket.Delete(key)
	case bucket.Bucket(key) != nil:
		removed, err = true, bucket.DeleteBucket(key)
	}
	if err != nil || change.Value == nil {
		return removed, err
	} else if len(change.Value) <= maxSmallBytes {
		return removed, bucket.Put(key, slices.Concat(sum, change.Value))
	}
	nested, err := bucket.CreateBucket(key)
	if err == nil {
		err = nested.Put([]byte(sumKey), sum)
	}
	if err == nil {
		err = nested.Put([]byte(valueKey), change.Value)
	}
	return removed, err
}

// read returns a record as it is stored, unchecked. The value is nil only if there is no record.
func read(bucket *bbolt.Bucket, key []byte) (sum, value []byte) {
	if small := bucket.Get(key); small != nil {
		split := min(crc32.Size, len(small))
		return small[:split], small[split:]
	} else if nested := bucket.Bucket(key); nested != nil {
		if sum, value = nested.Get([]byte(sumKey)), nested.Get([]byte(valueKey)); value == nil {
			value = []byte{}
		}
	}
	return sum, value
}

// load returns a copy of a value, and whether it matches its checksum.
func (f *file) load(bucket, key string) (value []byte, intact bool, err error) {
	intact = true
	err = f.view(func(tx *bbolt.Tx) error {
		found := tx.Bucket([]byte(bucket))
		if found == nil {
			return nil
		}
		sum, stored := read(found, []byte(key))
		if int64(len(stored)) > tx.Size() {
			return errDamaged
		} else if value = bytes.Clone(stored); value != nil {
			intact = bytes.Equal(sum, checksum(bucket, key, value))
		}
		f.touched(tx, len(value))
		return nil
	})
	return value, intact, err
}
