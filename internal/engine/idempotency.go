package engine

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"relay/caller/api"
	"relay/internal/auth"
	"relay/internal/wire"
)

// resendSlack allows for a resend that was slower on its way than the first
// attempt, and so looks younger than it is.
const resendSlack = 5 * time.Second

// idempotencyKeys finds the run that a repeat joins. The engine's lock guards it.
type idempotencyKeys struct {
	runs map[string]*run
	// knownSince has the time after which every key is still known, for each
	// scope and, under "", for all. So what one caller drops costs no other a resend.
	knownSince map[string]time.Time
}

func newIdempotencyKeys() idempotencyKeys {
	return idempotencyKeys{runs: map[string]*run{}, knownSince: map[string]time.Time{"": time.Now()}}
}

func scopeOf(callerID string) string {
	if strings.HasPrefix(callerID, auth.KeyPrefix) {
		return callerID
	}
	return "shared"
}

func (r Request) key() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(r.caller.ID+"\x00"+r.IdempotencyKey)))
}

func (r Request) fingerprint() string {
	hash, rest := sha256.New(), r.Request
	rest.Input, rest.Params = nil, r.paramsAsked()
	hash.Write(rest.Encode())
	if r.Folder != nil && len(r.Folder.Inputs) > 0 {
		hash.Write(wire.Marshal(r.Folder.Inputs))
	}
	if r.Folder.ChangesFile() != "" && !r.Continue { // those are not the caller's
		hash.Write(wire.Marshal(r.Folder.Changes))
	}
	hash.Write([]byte{0})
	hash.Write(r.Input)
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// earlierRun returns the run that r repeats, or nil if r is surely new.
func (e *Engine) earlierRun(r *run) (*run, error) {
	first, sent, since := e.keys.runs[r.record.Key], r.request.FirstSent, e.keys.knownSince
	if first != nil && e.expireRun(first) {
		first = nil
	}
	switch {
	case first != nil && first.record.Fingerprint != r.record.Fingerprint:
		return nil, api.IdempotencyConflict.Errorf("that idempotency key was used for a different request")
	case first != nil || sent.IsZero():
		return first, nil
	case !sent.After(since[""]) || !sent.After(since[scopeOf(r.record.CallerID)]):
		return nil, api.OutcomeUnknown.Errorf("this request was sent before, and the relay's memory does not reach back that far")
	case e.config().Node != "":
		return nil, api.OutcomeUnknown.Errorf("this request was sent before, and another node may have it")
	}
	return nil, nil
}

func (k *idempotencyKeys) add(r *run) {
	if r.record.Key != "" {
		k.runs[r.record.Key] = r
	}
}

// release lets the key start a run again, and reports whether r had it.
func (k *idempotencyKeys) release(r *run) bool {
	had := k.runs[r.record.Key] == r
	if had {
		delete(k.runs, r.record.Key)
	}
	return had
}

// forgetKey releases the key of a run that did run, so that a resend of it is refused.
func (e *Engine) forgetKey(r *run) {
	scope, created := scopeOf(r.record.CallerID), r.record.Created
	if until := created.Add(min(resendSlack, time.Since(created))); e.keys.release(r) && until.After(e.keys.knownSince[scope]) {
		e.keys.knownSince[scope] = until
		e.journal.noteKnownSince(scope, until)
	}
}
