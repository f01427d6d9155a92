package mcp

import (
	"cmp"
	"context"
	"io"
	"os"
	"time"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/wire"
)

// Local is a caller's Runs in this process.
type Local struct{ Session engine.Session }

// Start implements Runs.
func (l Local) Start(_ context.Context, request wire.Request) (api.Run, error) {
	started, err := l.Session.Start(engine.Request{Request: request})
	if err != nil {
		return api.Run{}, err
	}
	return started.Summary(), nil
}

// Wait implements Runs.
func (l Local) Wait(ctx context.Context, id string, until time.Time, onEvent func(api.Event)) (state api.Run, err error) {
	found, err := l.Session.Get(id)
	if err != nil {
		return state, err
	}
	bounded, release := context.WithDeadline(ctx, until)
	defer release()
	if onEvent != nil {
		err = found.Watch(bounded, 0, 0, func(events []api.Event) bool {
			for _, event := range events {
				if event.Type == api.EventDone {
					return false // it is read below
				}
				onEvent(event)
			}
			return true
		})
	}
	if err = cmp.Or(err, found.Wait(bounded)); err == nil {
		state, err = found.View()
	}
	return state, err
}

// delivered lets the run be dropped early, which must wait for its last page.
func (l Local) delivered(ctx context.Context, id string) {
	if found, err := l.Session.Get(id); err == nil {
		_ = found.Deliver(ctx, func(api.Run) bool { return true })
	}
}

// ReadFile implements Runs.
func (l Local) ReadFile(_ context.Context, run api.Run, file api.File, read func(io.Reader) error) error {
	found, err := l.Session.Get(run.RunID)
	if err != nil {
		return err
	}
	missing := found.DeliverFile(file.Name, func(content *os.File, listed api.File) bool {
		err = read(io.NewSectionReader(content, 0, listed.Size))
		return err == nil
	})
	return cmp.Or(missing, err)
}

// Cancel implements Runs.
func (l Local) Cancel(ctx context.Context, id string) (api.Run, error) {
	found, err := l.Session.Get(id)
	if err != nil {
		return api.Run{}, err
	}
	found.Cancel("the run was cancelled")
	err = found.Wait(ctx)
	return found.Summary(), err
}
