package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"relay/caller/api"
	"relay/internal/auth"
	"relay/internal/network/tunnel"
	"relay/internal/throttle"
	"relay/internal/wire"
)

var wrongKeyRate = throttle.Rate{Burst: 20, Interval: time.Second}

// gate decides who is calling, from the headers alone.
type gate struct {
	// Comparing hashes hides the key's length too.
	keyHash   [sha256.Size]byte
	named     *auth.Ring
	wrongKeys *throttle.Table
	// owners says that the one key is the owner's.
	owners bool
	// keyIsGenerated says that the shared key is as hard to guess as a named one.
	keyIsGenerated atomic.Bool
}

// newGate lets in key, unless that is empty, and the named keys.
func newGate(key string, named *auth.Ring) *gate {
	return &gate{keyHash: sha256.Sum256([]byte(key)), named: named, wrongKeys: throttle.NewTable()}
}

// identify returns what it knows of the caller even when it refuses.
func (g *gate) identify(r *http.Request) (auth.Caller, error) {
	address, key := hostOf(r.RemoteAddr), bearerToken(r)
	hash := sha256.Sum256([]byte(key))
	var shared bool
	var named *auth.Principal
	isWrong := func() bool {
		if shared = subtle.ConstantTimeCompare(hash[:], g.keyHash[:]) == 1; !shared {
			named = g.named.Find(key)
		}
		// No key is no guess. Any web page can make a browser send such a
		// request, and could otherwise lock its address out.
		return !shared && named == nil && key != ""
	}
	// A tunnel's callers have one address, so a key that cannot be guessed passes
	// whatever the others have tried. A chosen key must wait, or guessing would pay.
	var wait time.Duration
	if address != tunnel.Address || isWrong() || shared && !g.keyIsGenerated.Load() {
		wait = g.wrongKeys.Try(address, wrongKeyRate, isWrong)
	}
	stranger := auth.Caller{Address: address}
	switch {
	case wait > 0:
		return stranger, api.RateLimited.Errorf("too many wrong keys came from this address, so this one was not checked").After(wait)
	case key == "":
		return stranger, api.Unauthorized.Errorf("the request has no access key")
	case named != nil:
		caller := named.From(address)
		return caller, caller.Revoked()
	case !shared:
		return stranger, api.Unauthorized.Errorf("the access key is wrong, or was revoked")
	case g.owners:
		return auth.Caller{Label: "(owner)", Address: address}, nil
	}
	id := r.Header.Get(wire.CallerIDHeader)
	if utf8.RuneCountInString(id) > wire.MaxCallerID {
		id = ""
	}
	return auth.SharedKeyCaller(id, address), nil
}

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}
