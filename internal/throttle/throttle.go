// Package throttle keeps a token bucket for each of many callers.
package throttle

import (
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"
)

// maxBuckets bounds memory. The caller charged longest ago starts afresh.
const maxBuckets = 16384

// Rate is a burst that refills by one token every Interval.
type Rate struct {
	Burst    int
	Interval time.Duration
}

// PerMinute is n tokens a minute. The Rate for 0 limits nothing.
func PerMinute(n int) Rate {
	return Rate{Burst: n, Interval: time.Minute / time.Duration(max(n, 1))}
}

// Table holds the buckets.
type Table struct {
	mu      sync.Mutex
	buckets *simplelru.LRU[string, *rate.Limiter]
}

// NewTable returns a table in which every bucket is full.
func NewTable() *Table {
	buckets, _ := simplelru.NewLRU[string, *rate.Limiter](maxBuckets, nil) // fails only for a size below 1
	return &Table{buckets: buckets}
}

// Try calls attempt if who has a token, and takes that token if attempt
// reports true. Otherwise it returns how long who must wait. Attempts run one
// at a time, so that parallel ones cannot overdraw a bucket.
func (t *Table) Try(who string, limit Rate, attempt func() (charge bool)) (wait time.Duration) {
	if limit.Burst == 0 {
		attempt()
		return 0
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	now := time.Now()
	bucket, known := t.buckets.Get(who)
	if known {
		if missing := 1 - bucket.TokensAt(now); missing > 0 {
			return max(1, time.Duration(missing*float64(limit.Interval)))
		}
	}
	if attempt() {
		if !known {
			bucket = rate.NewLimiter(rate.Every(limit.Interval), limit.Burst)
			t.buckets.Add(who, bucket)
		}
		bucket.AllowN(now, 1)
	}
	return 0
}
