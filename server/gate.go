package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"relay/internal/run"
	"relay/internal/throttle"
	"relay/internal/wire"
)

var wrongKeyRate = throttle.Rate{Burst: 20, Interval: time.Second}

// gate decides who is calling, from the headers alone.
type gate struct {
	// Comparing hashes hides the key's length too.
	keyHash   [sha256.Size]byte
	wrongKeys *throttle.Table
}

func newGate(key string) *gate {
	return &gate{keyHash: sha256.Sum256([]byte(key)), wrongKeys: throttle.NewTable()}
}

func (g *gate) identify(r *http.Request) (run.Caller, error) {
	address, _, _ := net.SplitHostPort(r.RemoteAddr)
	key := bearerToken(r)
	hash := sha256.Sum256([]byte(key))
	right := false
	wait := g.wrongKeys.Try(address, wrongKeyRate, func() bool {
		right = subtle.ConstantTimeCompare(hash[:], g.keyHash[:]) == 1
		// No key is no guess. Any web page can make a browser send such a
		// request, and could otherwise lock its address out.
		return !right && key != ""
	})
	switch {
	case wait > 0:
		return run.Caller{}, wire.RateLimited.Errorf("too many wrong keys came from this address, so this one was not checked").After(wait)
	case key == "":
		return run.Caller{}, wire.Unauthorized.Errorf("the request has no access key")
	case !right:
		return run.Caller{}, wire.Unauthorized.Errorf("the access key is wrong")
	}
	id := r.Header.Get(wire.CallerIDHeader)
	if utf8.RuneCountInString(id) > wire.MaxCallerID {
		id = ""
	}
	return run.SharedKeyCaller(id, address), nil
}

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}
