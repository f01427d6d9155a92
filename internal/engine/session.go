package engine

import (
	"context"
	"os"
	"slices"
	"time"

	"relay/caller/api"
	"relay/internal/auth"
)

// Session is one caller's view of an engine, and the only way to its runs. It
// applies access, revocation and delivery, so that no protocol can skip one.
type Session struct {
	engine *Engine
	caller auth.Caller
	// publisher sees every run, and collects none.
	publisher bool
}

// As returns the engine as a caller sees it.
func (e *Engine) As(caller auth.Caller) Session { return Session{engine: e, caller: caller} }

// AsPublisher returns the engine as its publisher sees it.
func (e *Engine) AsPublisher() Session { return Session{engine: e, publisher: true} }

// Start starts a run, joins the run with the same idempotency key, or refuses
// at once with nothing done.
func (s Session) Start(request Request) (*Run, error) {
	request.Caller = s.caller
	return s.view(s.engine.enter(request, func(r *run) { go s.engine.work(r) }))
}

// Do is Start that spares a hand-over between goroutines: it returns once a
// new run has finished, and cancels that run if ctx ends.
func (s Session) Do(ctx context.Context, request Request) (*Run, error) {
	request.Caller = s.caller
	return s.view(s.engine.enter(request, func(r *run) {
		defer context.AfterFunc(ctx, func() { r.cancel("the caller disconnected") })()
		s.engine.work(r)
	}))
}

// Get returns one of the caller's runs.
func (s Session) Get(id string) (*Run, error) {
	if r := s.engine.find(id); r != nil && s.mayAccess(r.record.Owner) {
		return s.view(r, s.caller.Revoked())
	}
	return nil, errNoRun()
}

// List returns the caller's own runs, newest first.
func (s Session) List() (runs []*Run) {
	for _, r := range s.engine.list(func(r *run) bool { return s.publisher || s.caller.ID != "" && r.record.Owner == s.caller.ID }) {
		runs = append(runs, &Run{session: s, run: r})
	}
	return runs
}

func (s Session) mayAccess(owner string) bool { return s.publisher || s.caller.MayAccess(owner) }

func (s Session) view(r *run, err error) (*Run, error) {
	if err != nil {
		return nil, err
	}
	return &Run{session: s, run: r}, nil
}

func errNoRun() error {
	return api.RunNotFound.Errorf("there is no such run: it is another caller's, it expired or was forgotten, or the relay restarted")
}

// Run is a run as one session sees it. It is for one goroutine at a time.
type Run struct {
	session Session
	run     *run
}

// ID never changes.
func (r *Run) ID() string { return r.run.record.ID }

// ConversationID is empty outside a conversation.
func (r *Run) ConversationID() string { return r.run.record.Conversation }

// Summary returns the run's state without its result.
func (r *Run) Summary() api.Run { return r.run.Summary() }

// Cancel stops the run, unless it has already ended.
func (r *Run) Cancel(why string) { r.run.cancel(why) }

// Wait returns once the run has its outcome and its processes are gone, or ctx
// ends. It fails only if the caller's key has stopped working.
func (r *Run) Wait(ctx context.Context) error {
	select {
	case <-r.run.done:
	case <-ctx.Done():
	case <-r.session.caller.Ended():
	}
	return r.session.caller.Revoked()
}

// View returns the run's state, with the outcome if there is one.
func (r *Run) View() (api.Run, error) {
	if err := r.session.caller.Revoked(); err != nil {
		return api.Run{}, err
	}
	return r.run.View(), nil
}

// Deliver gives View to send. Once that reports an outcome sent, while ctx
// lasts, the run may be dropped early.
func (r *Run) Deliver(ctx context.Context, send func(api.Run) (sent bool)) error {
	view, err := r.View()
	if err == nil && send(view) && view.Finished() && ctx.Err() == nil {
		r.delivered("")
	}
	return err
}

// Watch gives send the events that follow event number after, in batches, up to
// the last, which it delivers. If quiet is set, send gets an empty batch after each such pause.
func (r *Run) Watch(ctx context.Context, after int, quiet time.Duration, send func([]api.Event) (sent bool)) error {
	for ctx.Err() == nil && r.session.caller.Revoked() == nil {
		events, changed := r.run.Events(after)
		if events == nil && changed == nil {
			break
		} else if events == nil && r.awaitChange(ctx, changed, quiet) {
			continue
		}
		if !send(events) {
			break
		}
		for _, event := range events {
			if after = event.ID; event.Type == api.EventDone {
				r.delivered("")
				return nil
			}
		}
	}
	return r.session.caller.Revoked()
}

// awaitChange reports false if it stayed quiet.
func (r *Run) awaitChange(ctx context.Context, changed <-chan struct{}, quiet time.Duration) bool {
	var pause <-chan time.Time
	if quiet > 0 {
		pause = time.After(quiet)
	}
	select {
	case <-changed:
	case <-ctx.Done():
	case <-r.session.caller.Ended():
	case <-pause:
		return false
	}
	return true
}

// DeliverFile gives an output file to send, which reports whether all of it went out.
func (r *Run) DeliverFile(name string, send func(*os.File, api.File) (sent bool)) error {
	if err := r.session.caller.Revoked(); err != nil {
		return err
	}
	listed, folder := r.run.files()
	if i := slices.IndexFunc(listed, func(file api.File) bool { return file.Name == name }); i >= 0 {
		if file, err := r.session.engine.config.Files.Folder(folder).Open(i); err == nil {
			defer file.Close()
			if send(file, listed[i]) {
				r.delivered(name)
			}
			return nil
		}
	}
	return api.NotFound.Errorf("the run has no such file").WithHint("use a name from the files of the finished run")
}

func (r *Run) delivered(part string) {
	if !r.session.publisher {
		r.run.FileDelivered(part)
	}
}

// Decide ends a run that waits for approval with refusal or, given nil, queues it.
func (r *Run) Decide(refusal error) error { return r.run.Decide(refusal) }
