package engine

import (
	"bytes"
	"cmp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"relay/caller/api"
	"relay/internal/auth"
	"relay/internal/files"
	"relay/internal/params"
	"relay/internal/redact"
	"relay/internal/text"
	"relay/internal/throttle"
	"relay/internal/wire"
)

const (
	previewBytes      = 80
	largeRequestBytes = 256 << 10
)

// Request is one caller's request.
type Request struct {
	wire.Request
	// Folder holds the uploaded files, if any. The engine takes it over.
	Folder         *files.Folder
	IdempotencyKey string
	// FirstSent is set on a resend: the time of the first attempt.
	FirstSent time.Time

	caller auth.Caller
	// preparedFor is nil until an executor has seen it.
	preparedFor *settings
	// followed is set if the request is to continue.
	followed followed
	// Params is made of givenParams, as they were sent, and earlierParams, those of the turn before.
	givenParams, earlierParams jsontext.Value
	// badParams refuses a follow-up, once it is known to have something to follow.
	badParams error
}

// enter returns a new run, which is on disk and must be worked, or the earlier one that the request repeats.
func (e *Engine) enter(request Request) (r *run, isNew bool, err error) {
	defer func() {
		if !isNew {
			request.Folder.Remove()
		}
	}()
	if err := e.prepare(&request); err != nil {
		return nil, false, err
	}
	if request.Continue {
		request.followed = e.follow(request)
	}
	if request.givenParams, request.Params = request.Params, nil; request.isFollowUp() {
		request.earlierParams = e.paramsBefore(request)
		request.badParams = request.preparedFor.bind(&request)
	} else if err := request.preparedFor.bind(&request); err != nil {
		return nil, false, err
	}
	r = e.runFor(request)
	for {
		first, err := e.joinOrReserve(r)
		if err != nil {
			return nil, false, err
		} else if first == nil {
			err = e.accept(r)
			return r, err == nil, err
		}
		if <-first.saved; first.published {
			return first, false, nil
		}
	}
}

func (e *Engine) prepare(request *Request) error {
	if utf8.RuneCountInString(request.IdempotencyKey) > wire.MaxIdempotencyKey {
		return api.InvalidRequest.Errorf("the idempotency key is longer than %d characters", wire.MaxIdempotencyKey).WithHint("use a shorter one")
	} else if len(request.Input) > e.config().MaxRequestBytes {
		return wire.TooLarge(int64(e.config().MaxRequestBytes))
	}
	return e.config().prepare(request)
}

func (s *settings) prepare(request *Request) (err error) {
	request.preparedFor = s
	_, hasCheckouts := s.Executor.(BaseFinder)
	seed := request.followed.seed // nil the first time
	if (request.Base != "" || seed != nil && seed.commit != "") && !hasCheckouts {
		return wire.TakesNoChanges()
	} else if request.Base == "" && seed == nil && request.Folder.ChangesFile() != "" {
		return api.InvalidRequest.Errorf("the changes have no base").WithHint("put the ID of the commit that they start from in changes_base")
	}
	if err := prepareSchema(request); err != nil {
		return err
	}
	if executor, prepares := s.Executor.(Preparer); prepares {
		err = executor.Prepare(request)
	}
	request.Input = fitted(request.Input)
	if err == nil && (s.TakesFiles || hasCheckouts) && request.Folder == nil {
		request.Folder, err = s.Files.New()
	}
	return err
}

// fitted keeps data from holding much more memory than it counts for.
func fitted(data []byte) []byte {
	if size := len(data); cap(data) > size+size/4+bytes.MinRead {
		return bytes.Clone(data)
	}
	return data
}

func (e *Engine) runFor(request Request) *run {
	caller := request.caller
	r := newRun(record{
		ID: wire.NewID("run_", e.config().Node), CallerID: caller.ID, Share: caller.FairnessKey(), Caller: caller.Label, Address: caller.Address,
		Preview: preview(request.Input, request.Params, e.config().Secrets), Params: request.Params, Created: time.Now(),
		RequestSize: len(request.Input) + len(request.Params) + len(request.OutputSchema),
		Continues:   cmp.Or(request.ConversationID, request.followed.conversationID),
	})
	if request.IdempotencyKey != "" {
		r.record.Key, r.record.Fingerprint = request.key(), request.fingerprint()
	}
	if request.Folder != nil {
		r.record.Attached, r.record.CallerChanges = request.Folder.Inputs, request.Base != "" && request.Folder.Changes.Size > 0
	}
	r.config = request.preparedFor
	r.request, r.body, r.place.granted = request, &body{}, make(chan struct{})
	return r
}

func preview(input, values []byte, secrets []string) string {
	// Masked before the last cut, which could leave half a secret.
	start := redact.String(string(text.Head(input, 8*previewBytes)), secrets)
	if values != nil {
		start += " " + strings.Join(params.Pairs(MaskParams(values, secrets)), " ")
	}
	return text.Head(strings.Join(strings.Fields(text.Printable(start)), " "), previewBytes)
}

// joinOrReserve returns the run that r repeats, or else gives r all its places.
func (e *Engine) joinOrReserve(r *run) (first *run, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	caller := r.request.caller
	if err := caller.Revoked(); err != nil {
		return nil, err
	} else if first, err := e.earlierRun(r); first != nil || err != nil {
		return first, err
	} else if e.draining {
		return nil, errShuttingDown()
	} else if !e.withdrawn.IsZero() {
		return nil, errWithdrawn()
	} else if err := e.queue.pause.refusal(); err != nil {
		return nil, err
	}
	// Budgets come first, or a caller would wait out BUSY only to learn of them.
	if r.ticket, err = e.config().Meter.Reserve(caller); err != nil {
		return nil, err
	}
	wait := e.rates.Try(r.record.Share, throttle.PerMinute(e.config().RateLimit), func() bool {
		err = caller.Principal.Admit(func() error { return e.reserve(r) })
		return err == nil
	})
	if wait > 0 {
		err = api.RateLimited.Errorf("you have reached the limit of %d runs a minute (--rate-limit)", e.config().RateLimit).After(wait)
	}
	if err != nil {
		r.ticket.Release()
	}
	return nil, err
}

func (e *Engine) reserve(r *run) (err error) {
	if r.turn, err = e.turnFor(r); err != nil {
		return err
	} else if err := r.request.badParams; err != nil {
		return err
	} else if err := e.queue.check(r, e.config().Approve); err != nil {
		return err
	} else if err := e.makeRoomForRun(r.record.Share); err != nil {
		return err
	}
	e.joinConversation(r)
	e.addRun(r)
	if e.config().Approve {
		e.queue.hold(r)
	} else {
		e.queue.add(r)
	}
	return nil
}

// accept saves the run before anything starts, or a resend after a crash
// could start it again.
func (e *Engine) accept(r *run) error {
	accepted := r.snapshot()
	err := e.saveAcceptance(r, &accepted)
	e.mu.Lock()
	defer e.mu.Unlock()
	defer close(r.saved)
	if r.published, r.savedAs = err == nil, accepted.State; r.published {
		return nil
	}
	e.config().Log.Warn("refused a run: cannot write to the state folder", "error", err)
	e.release(r)
	e.keys.release(r)
	e.removeRun(r)
	close(r.done)
	return wire.Storage(err)
}

// saveAcceptance leaves a large request to be written while its process runs.
func (e *Engine) saveAcceptance(r *run, accepted *record) error {
	input := r.request.Input
	if e.journal == nil || len(input) < largeRequestBytes || accepted.State != running {
		return e.journal.accept(accepted, input)
	} else if err := e.journal.accept(accepted, nil); err != nil {
		return err
	}
	r.requestSaved = make(chan error, 1)
	go func() { r.requestSaved <- e.journal.saveRequest(accepted.ID, input) }()
	return nil
}

// release gives up all that an unfinished run holds.
func (e *Engine) release(r *run) {
	r.stop(nil)
	e.leaveConversation(r)
	e.queue.remove(r)
	r.ticket.Release()
	r.ticket = nil
	r.request.caller.Principal.Finished()
	if r.holdsConfig {
		r.config.runs.Done()
	}
}
