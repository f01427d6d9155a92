package engine

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"relay/caller/api"
	"relay/internal/auth"
	"relay/internal/files"
	"relay/internal/redact"
	"relay/internal/text"
	"relay/internal/throttle"
	"relay/internal/wire"
)

const previewBytes = 80

// Request is one caller's request.
type Request struct {
	wire.Request
	// Caller is set by the session.
	Caller auth.Caller
	// Folder holds the uploaded files, if any. Submit takes it over.
	Folder         *files.Folder
	IdempotencyKey string
	// FirstSent is set on a resend: the time of the first attempt.
	FirstSent time.Time
}

func (e *Engine) enter(request Request, start func(*run)) (r *run, err error) {
	if utf8.RuneCountInString(request.IdempotencyKey) > wire.MaxIdempotencyKey {
		request.Folder.Remove()
		return nil, api.InvalidRequest.Errorf("the idempotency key is longer than %d characters", wire.MaxIdempotencyKey).WithHint("use a shorter one")
	}
	if len(request.Input) > e.config.MaxRequestBytes {
		request.Folder.Remove()
		return nil, wire.TooLarge(int64(e.config.MaxRequestBytes))
	}
	if executor, prepares := e.config.Executor.(Preparer); prepares {
		if request.Input, err = executor.Prepare(request.Input); err != nil {
			request.Folder.Remove()
			return nil, err
		}
	}
	if e.config.TakesFiles && request.Folder == nil {
		if request.Folder, err = e.config.Files.New(); err != nil {
			return nil, err
		}
	}
	accepted := record{ID: wire.NewID("run_", e.config.Node), Owner: request.Caller.ID, Preview: e.preview(request.Input), Created: time.Now(), Continues: request.ConversationID}
	accepted.Caller, accepted.Address, accepted.Pending = request.Caller.Label, request.Caller.Address, e.config.Approve
	if request.IdempotencyKey != "" {
		accepted.Key, accepted.Fingerprint = request.key(), request.fingerprint()
	}
	r, err = e.joinOrAdmit(request, accepted)
	if err != nil || r.ID() != accepted.ID {
		request.Folder.Remove()
	} else {
		start(r)
	}
	return r, err
}

func (e *Engine) preview(input []byte) string {
	// Masked before the last cut, which could leave half a secret.
	start := redact.String(string(text.Head(input, 8*previewBytes)), e.config.Secrets)
	return text.Head(strings.Join(strings.Fields(text.Printable(start)), " "), previewBytes)
}

func (r Request) key() string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(r.Caller.ID+"\x00"+r.IdempotencyKey)))
}

func (r Request) fingerprint() string {
	hash, rest := sha256.New(), r.Request
	rest.Input = nil
	hash.Write(rest.Encode())
	if r.Folder != nil && len(r.Folder.Inputs) > 0 {
		hash.Write(wire.Marshal(r.Folder.Inputs))
	}
	hash.Write([]byte{0})
	hash.Write(r.Input)
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func (e *Engine) joinOrAdmit(request Request, accepted record) (r *run, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.expire()
	switch first := e.keyed[accepted.Key]; {
	case request.Caller.Revoked() != nil:
		return nil, request.Caller.Revoked()
	case first != nil && first.record.Fingerprint == accepted.Fingerprint:
		return first, nil
	case first != nil:
		return nil, api.IdempotencyConflict.Errorf("that idempotency key was used for a different request")
	case !request.FirstSent.IsZero() && !request.FirstSent.After(e.horizon):
		return nil, api.OutcomeUnknown.Errorf("this request was sent before, and the relay's memory does not reach back that far")
	case !request.FirstSent.IsZero() && e.config.Node != "":
		return nil, api.OutcomeUnknown.Errorf("this request was sent before, and another node may have it")
	case e.draining:
		return nil, errShuttingDown()
	}
	wait := e.rates.Try(request.Caller.FairnessKey(), throttle.PerMinute(e.config.RateLimit), func() bool {
		err = request.Caller.Principal.Admit(func() (err error) {
			r, err = e.admit(request, accepted)
			return err
		})
		return err == nil
	})
	if wait > 0 {
		return nil, api.RateLimited.Errorf("you have reached the limit of %d runs a minute (--rate-limit)", e.config.RateLimit).After(wait)
	}
	return r, err
}

func (e *Engine) admit(request Request, accepted record) (r *run, err error) {
	r = e.newRun(accepted)
	r.request = request
	if r.turn, err = e.claimTurn(request); err != nil {
		return nil, err
	}
	if r.turn != nil {
		r.record.Conversation = r.turn.claim.ID()
	}
	if err := e.accept(r); err != nil {
		r.turn.release()
		return nil, err
	}
	e.runs[r.ID()] = r
	if accepted.Key != "" {
		e.keyed[accepted.Key] = r
	}
	if accepted.Pending {
		e.hold(r)
	} else {
		e.queue.add(r)
	}
	return r, nil
}

// accept saves the run before anything starts, or a resend after a crash
// could start it again.
func (e *Engine) accept(r *run) error {
	check := e.queue.check
	if r.record.Pending {
		check = e.checkPending
	}
	if err := check(r); err != nil {
		return err
	}
	if err := e.makeRoom(); err != nil {
		return err
	}
	if err := e.journal.save(&r.record, nil); err != nil {
		e.config.Log.Warn("refused a run: cannot write to the state folder", "error", err)
		return wire.Storage(err)
	}
	return nil
}
