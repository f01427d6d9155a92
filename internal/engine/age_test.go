package engine

import (
	"testing"
	"time"
	"unsafe"
)

// withWallMoved moves only the wall reading of t, which package time has no way to do.
func withWallMoved(t *testing.T, from time.Time, by time.Duration) time.Time {
	moved := from
	*(*int64)(unsafe.Pointer(&moved)) += int64(by/time.Second) << 30
	if moved.Sub(from) != 0 || moved.Round(0).Sub(from.Round(0)) != by {
		t.Fatal("the layout of time.Time has changed")
	}
	return moved
}

func TestAgeCountsASleepAndIgnoresAClockSetBack(t *testing.T) {
	const day = 24 * time.Hour
	if got := age(withWallMoved(t, time.Now(), -day)); got < day {
		t.Errorf("after a day's sleep, the age is %v", got)
	}
	if got := age(withWallMoved(t, time.Now().Add(-time.Hour), day)); got < time.Hour {
		t.Errorf("an hour on, with the clock set back a day, the age is %v", got)
	}
}
