package store

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAppendedChangesSurviveACrash(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	db, err := Open(t.TempDir(), Options{})
	check(err)
	defer db.Close()
	expect := func(db *DB, want ...string) {
		t.Helper()
		var got []string
		for _, bucket := range db.Buckets() {
			check(db.Each(bucket, func(key string, value []byte) error {
				got = append(got, bucket+"/"+key+"="+string(value))
				return nil
			}))
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	// afterCrash opens a copy of the folder, whose log is cut off by some bytes.
	afterCrash := func(cut int64) *DB {
		dir := t.TempDir()
		check(os.CopyFS(dir, os.DirFS(db.Dir)))
		if cut > 0 {
			check(os.Truncate(filepath.Join(dir, fileName+walSuffix), db.wal.end-cut))
		}
		copied, err := Open(dir, Options{})
		check(err)
		t.Cleanup(func() { _ = copied.Close() })
		return copied
	}
	db.closed = true // no timer makes a checkpoint

	check(db.Apply(Change{"a", "old", []byte("1")}))
	check(db.Append(Change{"a", "new", []byte("2")}, Change{"b", "empty", []byte{}}))
	check(db.Append(Change{"a", "old", nil}, Change{"a", "new", []byte("3")}))
	expect(db, "a/new=3", "b/empty=")
	expect(afterCrash(1), "a/new=2", "a/old=1", "b/empty=")
	recovered := afterCrash(0)
	expect(recovered, "a/new=3", "b/empty=")
	recovered.Compact()
	expect(recovered, "a/new=3", "b/empty=")

	// Frames from before a checkpoint must not come back.
	check(db.Apply(Change{"a", "new", nil}))
	expect(afterCrash(0), "b/empty=")

	large := strings.Repeat("x", maxFrameBytes/2)
	for i := range 20 {
		check(db.Append(Change{"b", "empty", []byte(large[i:])}))
	}
	expect(afterCrash(0), "b/empty="+large[19:])
	db.Compact()
	if _, err := os.Stat(db.path + walSuffix); err == nil {
		t.Error("the log, with its old text, outlasted compaction")
	}
	check(db.Append(Change{"b", "empty", []byte("4")}))
	check(db.Append(Change{"b", "last", []byte("5")}))
	expect(afterCrash(0), "b/empty=4", "b/last=5")
}
