package engine

import (
	"context"
	"slices"

	"relay/caller/api"
	"relay/internal/auth"
	"relay/internal/wire"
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
	return s.start(request, func(r *run) { go s.engine.work(r) })
}

// Do is Start that spares a hand-over between goroutines: it returns once a
// new run has finished, and cancels that run if ctx ends.
func (s Session) Do(ctx context.Context, request Request) (*Run, error) {
	return s.start(request, func(r *run) {
		defer context.AfterFunc(ctx, func() { r.cancel("the caller disconnected") })()
		s.engine.work(r)
	})
}

func (s Session) start(request Request, work func(*run)) (*Run, error) {
	request.caller = s.caller
	r, isNew, err := s.engine.enter(request)
	if err != nil {
		return nil, err
	}
	view := s.view(r)
	if isNew {
		work(r)
	}
	return view, nil
}

// Get returns one of the caller's runs.
func (s Session) Get(id string) (*Run, error) {
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	if err := s.caller.Revoked(); err != nil {
		return nil, err
	} else if r := s.engine.find(id); r != nil && s.mayAccess(r.record.CallerID) {
		return s.view(r), nil
	}
	return nil, errNoRun()
}

// List returns the caller's own runs, newest first.
func (s Session) List() (runs []*Run) {
	s.engine.mu.Lock()
	defer s.engine.mu.Unlock()
	for _, r := range s.engine.list(func(r *record) bool { return s.owns(r.CallerID) }) {
		runs = append(runs, &Run{session: s, run: r})
	}
	return runs
}

// FindBase returns the first of a caller's commits that the published ref has.
func (s Session) FindBase(ctx context.Context, commits []string) (wire.Base, error) {
	finder, hasCheckouts := s.engine.config().Executor.(BaseFinder)
	if !hasCheckouts {
		return wire.Base{}, wire.TakesNoChanges()
	} else if len(commits) > wire.MaxBaseCommits || slices.ContainsFunc(commits, func(id string) bool { return !wire.IsCommitID(id) }) {
		return wire.Base{}, api.InvalidRequest.Errorf("commits takes up to %d whole IDs", wire.MaxBaseCommits).WithHint("send the start of what git rev-list HEAD prints")
	}
	return finder.FindBase(ctx, commits)
}

// owns leaves out what has no caller ID, as nothing says whose that is.
func (s Session) owns(callerID string) bool {
	return s.publisher || callerID != "" && callerID == s.caller.ID && s.caller.Revoked() == nil
}

func (s Session) mayAccess(callerID string) bool { return s.publisher || s.caller.MayAccess(callerID) }

func (s Session) view(r *run) *Run { return &Run{session: s, run: r, body: r.bodyInMemory()} }

func errNoRun() error {
	return api.RunNotFound.Errorf("there is no such run: it is another caller's, it expired or was forgotten, or the relay restarted")
}
