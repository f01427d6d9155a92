// Package auth knows who is calling: their keys, of which it keeps only hashes, their shares, budgets and usage.
package auth

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"relay/caller/api"
	"relay/internal/store"
	"relay/internal/wire"
)

const (
	bucket  = "keys"
	maxKeys = 10000
)

// saved is a key on disk. Its JSON is part of the state folder's format.
type saved struct {
	wire.Grant
	ID      string    `json:"id"`
	Hash    string    `json:"hash"`
	Created time.Time `json:"created"`
}

type key struct {
	saved
	holder *Principal
	end    context.CancelCauseFunc
	expiry *time.Timer
}

// Ring holds a relay's named keys. On nil, it finds none.
type Ring struct {
	// OnRemove, if set, hears the caller ID of each key that is revoked or replaced.
	OnRemove func(callerID string)

	db *store.DB
	// changing is held across a write to disk, which mu never is.
	changing                   sync.Mutex
	mu                         sync.Mutex
	byName, byHash, byCallerID map[string]*key
}

// Open loads the keys of a state folder.
func Open(db *store.DB) (*Ring, error) {
	r := &Ring{db: db, byName: map[string]*key{}, byHash: map[string]*key{}, byCallerID: map[string]*key{}}
	return r, db.Each(bucket, func(name string, value []byte) error {
		var one saved
		// Format 1 had no checksums, and a limit whose name is damaged must not read as no limit.
		decoder := json.NewDecoder(bytes.NewReader(value))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&one); err != nil {
			return err
		} else if one.Name != name || one.ID == "" || len(one.Hash) != 2*sha256.Size {
			return errors.New("the key is incomplete")
		} else if _, err := ParseBudgets(one.Budgets); err != nil {
			return err
		}
		r.add(one, nil)
		return nil
	})
}

// A key has 128 random bits, so a fast hash cannot be searched, nor the map's timing used.
func hash(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

// add takes the key's earlier version, if it has one.
func (r *Ring) add(one saved, earlier *key) *key {
	k := &key{saved: one, holder: &Principal{Grant: one.Grant, ID: one.ID}}
	if earlier != nil {
		k.holder.earlier = earlier.holder.counts()
	}
	if earlier != nil && earlier.holder.Context.Err() == nil {
		k.holder.Context, k.end = earlier.holder.Context, earlier.end // its work goes on
	} else {
		k.holder.Context, k.end = context.WithCancelCause(context.Background())
	}
	k.holder.counts().latest.Store(k.holder)
	if !one.ExpiresAt.IsZero() {
		k.expiry = time.AfterFunc(time.Until(one.ExpiresAt), k.expire)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byName[one.Name], r.byHash[one.Hash], r.byCallerID[KeyPrefix+one.ID] = k, k, k
	return k
}

func (k *key) expire() { k.end(api.Unauthorized.Errorf("the access key has expired")) }

// active goes by the wall clock, as timers stop while a laptop sleeps.
func (k *key) active() bool {
	if !k.ExpiresAt.IsZero() && !time.Now().Before(k.ExpiresAt.Round(0)) {
		k.expire()
	}
	return k.holder.Context.Err() == nil
}

func (k *key) describe() wire.Key {
	described := wire.Key{Grant: k.Grant, CreatedAt: k.Created, Status: "active"}
	if !k.active() {
		described.Status = "expired"
	}
	return described
}

// Find returns the holder of a key, whose Context may be over, or nil.
func (r *Ring) Find(secret string) *Principal {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	k := r.byHash[hash(secret)]
	if k == nil {
		return nil
	}
	k.active()
	return k.holder
}

// List describes every key, by name.
func (r *Ring) List() (all []wire.Key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(r.byName)) {
		all = append(all, r.byName[name].describe())
	}
	return all
}

// Holders returns the holder of every key, by name.
func (r *Ring) Holders() (all []*Principal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(r.byName)) {
		all = append(all, r.byName[name].holder)
	}
	return all
}

// Issue makes a key, in place of an expired one of that name, and returns its secret.
func (r *Ring) Issue(grant wire.Grant) (described wire.Key, secret string, err error) {
	r.changing.Lock()
	defer r.changing.Unlock()
	old := r.byName[grant.Name]
	switch {
	case old != nil && old.active():
		return described, "", api.InvalidRequest.Errorf("%s already has a key", grant.Name).WithHint("for a new link, run: relay invite %[1]s --renew; to change it, relay invite %[1]s --update; to start afresh, relay revoke %[1]s", grant.Name)
	case old == nil && len(r.byName) >= maxKeys:
		return described, "", api.InvalidRequest.Errorf("there are %d keys, which is the limit", maxKeys).WithHint("revoke some")
	}
	secret = wire.NewKey()
	one := saved{Grant: grant, ID: rand.Text(), Hash: hash(secret), Created: time.Now().UTC().Truncate(time.Second)}
	if err := r.db.Apply(store.Change{Bucket: bucket, Key: one.Name, Value: wire.Marshal(one)}); err != nil {
		return described, "", wire.Storage(err)
	}
	if old != nil {
		r.remove(old)
	}
	return r.add(one, nil).describe(), secret, nil
}

// Change edits a key's grant and, with renew, replaces its secret. Its holder stays the same caller.
func (r *Ring) Change(name string, renew bool, edit func(*wire.Grant) error) (described wire.Key, secret string, err error) {
	r.changing.Lock()
	defer r.changing.Unlock()
	old := r.byName[name]
	if old == nil {
		return described, "", errNoKey(name)
	}
	one := old.saved
	if err := edit(&one.Grant); err != nil {
		return described, "", err
	}
	if renew && !one.ExpiresAt.IsZero() && one.ExpiresAt.Before(time.Now()) {
		return described, "", api.InvalidRequest.Errorf("%s's key has expired, so a new link would not work", name).WithHint("add --expires 30d, or --expires never")
	} else if renew {
		secret = wire.NewKey()
		one.Hash = hash(secret)
	}
	if err := r.db.Apply(store.Change{Bucket: bucket, Key: name, Value: wire.Marshal(one)}); err != nil {
		return described, "", wire.Storage(err)
	}
	if old.expiry != nil {
		old.expiry.Stop()
	}
	if renew {
		old.end(api.Unauthorized.Errorf("the access key was replaced by a new link"))
	}
	return r.add(one, old).describe(), secret, nil
}

func errNoKey(name string) error {
	return api.NotFound.Errorf("there is no key named %.80q", name).WithHint("relay keys lists them")
}

// Revoke ends a key at once, even if that cannot be saved.
func (r *Ring) Revoke(name string) (wire.Key, error) {
	r.changing.Lock()
	defer r.changing.Unlock()
	k := r.byName[name]
	if k == nil {
		return wire.Key{}, errNoKey(name)
	}
	k.end(api.Unauthorized.Errorf("the access key was revoked"))
	if err := r.db.Apply(store.Change{Bucket: bucket, Key: name}); err != nil {
		return wire.Key{}, wire.Storage(err).WithHint("the key is off only until a restart: free disk space, then revoke it again")
	}
	r.remove(k)
	return wire.Key{Grant: k.Grant, CreatedAt: k.Created, Status: "revoked"}, nil
}

// remove leaves the hash until a restart, so that the audit log can name whoever goes on trying it.
func (r *Ring) remove(k *key) {
	if k.expiry != nil {
		k.expiry.Stop()
	}
	r.mu.Lock()
	delete(r.byName, k.Name)
	delete(r.byCallerID, KeyPrefix+k.ID)
	if r.mu.Unlock(); r.OnRemove != nil {
		r.OnRemove(KeyPrefix + k.ID)
	}
}

// IsRevoked reports whether a caller ID is that of a key which is gone.
func (r *Ring) IsRevoked(callerID string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.HasPrefix(callerID, KeyPrefix) && !strings.HasPrefix(callerID, KeyPrefix+RoomPrefix) && r.byCallerID[callerID] == nil
}
