package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.etcd.io/bbolt"

	"relay/internal/store"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t testing.TB, dir string) *store.DB {
	t.Helper()
	db, err := store.Open(dir, store.Options{})
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func put(key, value string) store.Change {
	return store.Change{Bucket: "b", Key: key, Value: []byte(value)}
}

func want(t *testing.T, db *store.DB, key, value string) {
	t.Helper()
	if got, err := db.Get("b", key); err != nil || string(got) != value {
		t.Fatalf("%s is %.40q, %v; want %.40q", key, got, err, value)
	}
}

func onDisk(t *testing.T, dir string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(dir, "relay.db"))
	must(t, err)
	return content
}

func TestLaterKeepsItsOrderAndOutlivesAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := filepath.Join(t.TempDir(), "state")
		db, large := open(t, dir), strings.Repeat("x", 9000)
		db.Later(put("k", large))
		must(t, db.Apply(put("k", "small")))
		want(t, db, "k", "small")

		must(t, os.Rename(dir, dir+".away"))
		db.Later(put("k", large))
		if db.Apply(put("refused", "x")) == nil || db.Err() == nil {
			t.Error("a folder that is gone took a write")
		}
		must(t, os.Rename(dir+".away", dir))
		time.Sleep(2 * time.Second)
		must(t, db.Err())
		want(t, db, "k", large)
		want(t, db, "refused", "")

		db.Later(put("last", "word"))
		must(t, db.Close())
		want(t, open(t, dir), "last", "word")
	})
}

func TestWritersAndReadersGoOnAcrossCompactions(t *testing.T) {
	db := open(t, t.TempDir())
	var all sync.WaitGroup
	for writer := range 8 {
		all.Go(func() {
			for n := range 20 {
				key, value := fmt.Sprint(writer), strings.Repeat("v", n*500+1)
				err := db.Apply(put(key, value))
				if got, getErr := db.Get("b", key); errors.Join(err, getErr, db.Err()) != nil || string(got) != value {
					t.Errorf("got %d bytes for %d: %v, %v", len(got), len(value), err, getErr)
				} else if writer == 0 {
					db.Compact()
				}
			}
		})
	}
	all.Wait()
}

func TestDeletedTextGoesWithinADayAndWhatIsSetAsideInAWeek(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		db := open(t, dir)
		must(t, db.Apply(put("gone", strings.Repeat("secret", 1e5)), put("bad", "unreadable"), put("kept", "fine")))
		must(t, db.Apply(store.Change{Bucket: "b", Key: "gone"}))
		must(t, db.Each("b", func(key string, _ []byte) error { return map[string]error{"bad": errors.New("no")}[key] }))
		time.Sleep(24 * time.Hour)
		if left := onDisk(t, dir); bytes.Contains(left, []byte("secret")) || len(left) > 1e5 || !bytes.Contains(left, []byte("unreadable")) {
			t.Errorf("after a day the file has %d bytes, or the wrong ones", len(left))
		}
		time.Sleep(7 * 24 * time.Hour)
		if keys, _ := db.Keys("b"); !slices.Equal(keys, []string{"kept"}) || bytes.Contains(onDisk(t, dir), []byte("unreadable")) {
			t.Errorf("the bad record stays; the keys are %q", keys)
		}
	})
}

func valueOf(n int) string { return strings.Repeat(fmt.Sprint(n, " "), 1+n%10*n%7*400) }

func TestNoDamagedPageGivesAPanicOrAWrongValue(t *testing.T) {
	const records = 30
	source := t.TempDir()
	db := open(t, source)
	for n := range records {
		must(t, db.Apply(put(fmt.Sprint(n), valueOf(n))))
	}
	must(t, db.Close())
	whole, size := onDisk(t, source), os.Getpagesize()
	for at := 0; at < len(bytes.TrimRight(whole, "\x00")); at += size {
		zeroed := slices.Clone(whole)
		clear(zeroed[at : at+size])
		for _, damaged := range [][]byte{zeroed, whole[:at]} {
			dir := t.TempDir()
			must(t, os.WriteFile(filepath.Join(dir, "relay.db"), damaged, 0o600))
			checked := store.Check(dir)
			db, err := store.Open(dir, store.Options{})
			if fmt.Sprint(checked) != fmt.Sprint(err) || err != nil && !strings.Contains(err.Error(), "relay.db is damaged: restore") {
				t.Fatalf("at %d, Check says %v and Open %v", at, checked, err)
			} else if err != nil {
				continue
			}
			db.Compact()
			for n := range records {
				if got, err := db.Get("b", fmt.Sprint(n)); err == nil && string(got) != valueOf(n) {
					t.Errorf("at %d, record %d is silently wrong", at, n)
				}
			}
			must(t, errors.Join(db.Apply(store.Change{Bucket: "b"}), db.Close()))
		}
	}
}

func TestAFileCutShortWhileOpenIsAnError(t *testing.T) {
	dir := t.TempDir()
	db := open(t, dir)
	if err := os.Truncate(filepath.Join(dir, "relay.db"), 0); err != nil {
		t.Skip(err)
	}
	for range 2 {
		if _, err := db.Get("b", "k"); err == nil || db.Apply(put("k", "v")) == nil || db.Err() == nil {
			t.Error("no error")
		}
	}
}

func TestAnUpgradeThatIsKilledStartsOver(t *testing.T) {
	const records = 60
	value := strings.Repeat("x", 100_000)
	upgrade := func(_, key string, value []byte) []store.Change {
		if self, _ := os.FindProcess(os.Getpid()); key == os.Getenv("KILL_AT") {
			_ = self.Kill()
			select {}
		}
		return []store.Change{put(key, "new "+string(value))}
	}
	if dir := os.Getenv("UPGRADE_DIR"); dir != "" {
		_, err := store.Open(dir, store.Options{Upgrade: upgrade})
		t.Fatal("not killed: ", err)
	}
	dir := t.TempDir()
	old, err := bbolt.Open(filepath.Join(dir, "relay.db"), 0o600, nil)
	must(t, err)
	must(t, errors.Join(old.Update(func(tx *bbolt.Tx) error {
		meta, _ := tx.CreateBucket([]byte("meta"))
		bucket, err := tx.CreateBucket([]byte("old"))
		for n := range records {
			err = errors.Join(err, bucket.Put(fmt.Appendf(nil, "%02d", n), []byte(value)))
		}
		return errors.Join(err, meta.Put([]byte("format"), []byte("1")))
	}), old.Close()))
	before := onDisk(t, dir)
	for _, key := range []string{"00", "30", "59"} {
		child := exec.Command(os.Args[0], "-test.run", t.Name())
		child.Env = append(os.Environ(), "UPGRADE_DIR="+dir, "KILL_AT="+key)
		if out, err := child.CombinedOutput(); err == nil || len(out) > 0 || !bytes.Equal(before, onDisk(t, dir)) {
			t.Fatalf("killed at %s: %v, %s", key, err, out)
		}
	}
	db, err := store.Open(dir, store.Options{Upgrade: upgrade})
	must(t, err)
	defer db.Close()
	for n := range records {
		want(t, db, fmt.Sprintf("%02d", n), "new "+value)
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 || !slices.Equal(db.Buckets(), []string{"b"}) {
		t.Errorf("the folder has %v, and the buckets %q", left, db.Buckets())
	}
}
