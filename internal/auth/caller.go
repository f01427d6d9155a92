package auth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"relay/caller/api"
	"relay/internal/throttle"
	"relay/internal/wire"
)

// Caller is who asks.
type Caller struct {
	// ID is what runs and conversations belong to. It is empty for a caller who gave none.
	ID string
	// Label stands for the caller in logs.
	Label   string
	Address string
	// Principal is nil under the shared key.
	Principal *Principal
}

// SharedKeyCaller is a holder of the shared key. The ID it claims guards its
// conversations, so only hashes of it are kept.
func SharedKeyCaller(id, address string) Caller {
	if id == "" {
		return Caller{Label: "anonymous", Address: address}
	}
	sum := sha256.Sum256([]byte(id))
	hash := hex.EncodeToString(sum[:])
	return Caller{ID: "id:" + hash, Label: hash[:8], Address: address}
}

// FairnessKey is what shares, rate limits and turns in the queue go by. A caller
// ID will not do, as anyone can make up more of them.
func (c Caller) FairnessKey() string {
	if c.Principal != nil {
		return c.ID
	}
	return c.Address
}

// MayAccess reports whether the caller may see what owner has. Without an
// owner, knowing the ID is the access.
func (c Caller) MayAccess(owner string) bool { return owner == "" || owner == c.ID }

// Revoked returns why the caller's key has stopped working, or nil.
func (c Caller) Revoked() error {
	if c.Principal == nil {
		return nil
	}
	return context.Cause(c.Principal.Context)
}

// Ended is closed once Revoked has an error to give.
func (c Caller) Ended() <-chan struct{} {
	if c.Principal == nil {
		return nil
	}
	return c.Principal.Context.Done()
}

const (
	// KeyPrefix starts the ID of a caller who is a Principal.
	KeyPrefix = "key:"
	// RoomPrefix starts the ID of a Principal that is a room, and has no key.
	RoomPrefix = "room/"
)

// Principal is the holder of a named key. Its limits count across engines.
type Principal struct {
	wire.Grant
	// ID differs from that of any earlier key of the same name.
	ID string
	// Context ends, with the error to give, when the key is revoked or expires.
	Context context.Context

	// earlier is the first Principal of a key that has been changed since. Its counts go on.
	earlier *Principal
	// latest, on that first one, is the key as it is now.
	latest atomic.Pointer[Principal]

	mu         sync.Mutex
	unfinished int
	rate       *throttle.Table
}

func (p *Principal) counts() *Principal { return cmp.Or(p.earlier, p) }

// From returns the holder as a caller at an address.
func (p *Principal) From(address string) Caller {
	return Caller{ID: KeyPrefix + p.ID, Label: p.Name, Address: address, Principal: p}
}

// Admit calls attempt if the key's limits allow one more run, and counts the
// run if that succeeds. On nil there are no limits.
func (p *Principal) Admit(attempt func() error) error {
	if p == nil {
		return attempt()
	}
	used := p.counts()
	used.mu.Lock()
	defer used.mu.Unlock()
	if p.MaxConcurrency > 0 && used.unfinished >= p.MaxConcurrency {
		return api.Busy.Errorf("your key has reached its limit of unfinished runs, which is %d", p.MaxConcurrency).After(time.Second)
	}
	if used.rate == nil {
		used.rate = throttle.NewTable()
	}
	var err error
	if wait := used.rate.Try(strconv.Itoa(p.RateLimit), throttle.PerMinute(p.RateLimit), func() bool {
		err = attempt()
		return err == nil
	}); wait > 0 {
		return api.RateLimited.Errorf("your key has reached its limit of runs, which is %d a minute", p.RateLimit).After(wait)
	}
	if err == nil {
		used.unfinished++
	}
	return err
}

// Finished follows each run that Admit counted.
func (p *Principal) Finished() {
	if p != nil {
		used := p.counts()
		used.mu.Lock()
		defer used.mu.Unlock()
		used.unfinished--
	}
}
