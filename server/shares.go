package server

import (
	"context"
	"strings"
	"sync"
	"time"

	"relay/caller/api"
	"relay/internal/auth"
)

// What a caller who is alone may have under way. auth.Shares divides each among several.
const (
	maxOpenCalls = 1024
	// uploadHeadroom lets repeats and refusals through beside the runs that fit.
	uploadHeadroom = 4
	// minByteBudget is for bodies being read, and again for replies being sent.
	minByteBudget = 16 << 20
	// unchargedBytes is too little to count: the limit on connections bounds it.
	unchargedBytes = 8 << 10
	// budgetTimeout is how long a request waits for its caller's earlier ones to make room.
	budgetTimeout = 2 * time.Second
)

// traffic is what callers have under way over HTTP. Its zero value works.
type traffic struct {
	places places
	// envelopes last as long as their calls, so they must not hold up bodies.
	bodies, envelopes budget
	replies           replyCache
}

// places counts things that are held singly, such as streams.
type places struct {
	mu     sync.Mutex
	shares map[placeKind]*auth.Shares
}

// placeKind has no capability where the whole relay shares the places.
type placeKind struct{ what, capability string }

// take gives the caller a place, or refuses at once.
func (p *places) take(caller auth.Caller, kind placeKind, limit int) (release func(), err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.shares == nil {
		p.shares = map[placeKind]*auth.Shares{}
	}
	shares, key := p.shares[kind], caller.FairnessKey()
	if shares == nil {
		shares = &auth.Shares{Firsts: auth.FirstPlaces}
		p.shares[kind] = shares
	}
	if shares.Total() == 0 {
		shares.Limit = int64(limit)
	}
	if !shares.Allows(key) {
		return nil, errShareUsed(shares.Held(key), kind.what)
	}
	shares.Add(key, 1)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		shares.Add(key, -1)
	}, nil
}

func errShareUsed(held int64, what string) error {
	return api.Busy.Errorf("you have %d %s under way, which is your share", held, what).
		WithHint("close some or let them finish, then try again").After(time.Second)
}

// budget counts bytes in memory. Its zero value works.
type budget struct {
	mu     sync.Mutex
	shares auth.Shares
	// wanted is the limit from when nothing is held, as Shares cannot change it before.
	wanted int64
	// freed, if someone waits, is closed when bytes are given back.
	freed chan struct{}
}

// fit makes room for several of the largest body or reply that a capability allows.
func (b *budget) fit(largest int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.wanted = max(b.wanted, 8*int64(largest))
}

func (b *budget) allows(key string, size int64) bool {
	if b.shares.Total() == 0 {
		b.shares.Limit, b.shares.Firsts = max(minByteBudget, b.wanted), auth.FirstPlaces
	}
	// Shares lets every caller go over by one amount, which is too much if that is
	// large. The shared key, with its many addresses, leaves room for a named one.
	limit := b.shares.Limit
	ceiling := 3 * limit
	if strings.HasPrefix(key, auth.KeyPrefix) {
		ceiling += 3 * limit / 2
	}
	return b.shares.Allows(key) && (size <= limit/8 || b.shares.Total()+size <= ceiling)
}

// take charges the caller, after a short wait for room if need be.
func (b *budget) take(ctx context.Context, key string, size int, what string) error {
	var timeout <-chan time.Time
	for {
		b.mu.Lock()
		if b.allows(key, int64(size)) {
			b.shares.Add(key, int64(size))
			b.mu.Unlock()
			return nil
		}
		if b.freed == nil {
			b.freed = make(chan struct{})
		}
		freed, held := b.freed, b.shares.Held(key)
		b.mu.Unlock()
		if timeout == nil {
			timeout = time.After(budgetTimeout)
		}
		select {
		case <-freed:
			continue
		case <-ctx.Done():
		case <-timeout:
		}
		return api.Busy.Errorf("there is no room beside the %s under way, of which %d bytes are yours", what, held).
			WithHint("have fewer large ones under way at once, and try again").After(time.Second)
	}
}

// add charges the caller whatever it holds, or gives back a negative size.
func (b *budget) add(key string, size int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.shares.Add(key, int64(size))
	if size < 0 && b.freed != nil {
		close(b.freed)
		b.freed = nil
	}
}

// lease is what one request holds of a budget.
type lease struct {
	budget *budget
	key    string

	mu   sync.Mutex
	size int
}

func (b *budget) leaseTo(caller auth.Caller) *lease {
	return &lease{budget: b, key: caller.FairnessKey()}
}

// grow raises the lease to size. A nil lease, which is the publisher's, is free.
func (l *lease) grow(ctx context.Context, size int) error {
	if l == nil || size <= unchargedBytes {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if size <= l.size {
		return nil
	}
	err := l.budget.take(ctx, l.key, size-l.size, "request bodies")
	if err == nil {
		l.size = size
	}
	return err
}

func (l *lease) shrink(size int) {
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if size < l.size {
		l.budget.add(l.key, size-l.size)
		l.size = size
	}
}

func (l *lease) release() { l.shrink(0) }
