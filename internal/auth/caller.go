package auth

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"sync"
	"time"

	"relay/caller/api"
	"relay/internal/throttle"
	"relay/internal/wire"
)

// Caller is who asks.
type Caller struct {
	// Owner is what conversations belong to. It is empty for a caller who gave no ID.
	Owner string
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
	return Caller{Owner: "id:" + hash, Label: hash[:8], Address: address}
}

// FairnessKey is what rate limits and turns in the queue go by. A caller ID will not
// do, as anyone can make up more of them.
func (c Caller) FairnessKey() string {
	if c.Principal != nil {
		return c.Owner
	}
	return c.Address
}

// MayAccess reports whether the caller may see what owner has. Without an
// owner, knowing the ID is the access.
func (c Caller) MayAccess(owner string) bool { return owner == "" || owner == c.Owner }

// Revoked returns why the caller's key has stopped working, or nil.
func (c Caller) Revoked() error {
	if c.Principal == nil {
		return nil
	}
	return context.Cause(c.Principal.Context)
}

// KeyPrefix starts the ID of a caller who has a named key.
const KeyPrefix = "key:"

// Principal is the holder of a named key. Its limits count across engines.
type Principal struct {
	wire.Grant
	// ID differs from that of any earlier key of the same name.
	ID string
	// Context ends, with the error to give, when the key is revoked or expires.
	Context context.Context

	mu         sync.Mutex
	unfinished int
	rate       *throttle.Table
}

// From returns the holder as a caller at an address.
func (n *Principal) From(address string) Caller {
	return Caller{Owner: KeyPrefix + n.ID, Label: n.Name, Address: address, Principal: n}
}

// Admit calls attempt if the key's limits allow one more run, and counts the
// run if that succeeds. On nil there are no limits.
func (n *Principal) Admit(attempt func() error) error {
	if n == nil {
		return attempt()
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.MaxConcurrency > 0 && n.unfinished >= n.MaxConcurrency {
		return api.Busy.Errorf("your key has reached its limit of unfinished runs, which is %d", n.MaxConcurrency).After(time.Second)
	}
	if n.rate == nil {
		n.rate = throttle.NewTable()
	}
	var err error
	if wait := n.rate.Try(n.ID, throttle.PerMinute(n.RateLimit), func() bool {
		err = attempt()
		return err == nil
	}); wait > 0 {
		return api.RateLimited.Errorf("your key has reached its limit of runs, which is %d a minute", n.RateLimit).After(wait)
	}
	if err == nil {
		n.unfinished++
	}
	return err
}

func (n *Principal) Finished() {
	if n != nil {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.unfinished--
	}
}
