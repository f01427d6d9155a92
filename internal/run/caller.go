package run

import (
	"crypto/sha256"
	"encoding/hex"
)

// Caller is who asks.
type Caller struct {
	// Owner is what conversations belong to. It is empty for a caller who gave no ID.
	Owner string
	// Label stands for the caller in logs.
	Label   string
	Address string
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

// lane is what rate limits and turns in the queue go by. A caller ID will not
// do, as anyone can make up more of them.
func (c Caller) lane() string { return c.Address }

// mayAccess reports whether the caller may see what owner has. Without an
// owner, knowing the ID is the access.
func (c Caller) mayAccess(owner string) bool { return owner == "" || owner == c.Owner }
