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
					return false // it is delivered below
				}
				onEvent(event)
			}
			return true
		})
	}
	if err = cmp.Or(err, found.Wait(bounded)); err == nil {
		err = found.Deliver(ctx, func(view api.Run) bool {
			state = view
			return true
		})
	}
	return state, err
}

// Patch implements Runs.
func (l Local) Patch(_ context.Context, run api.Run) (patch []byte, err error) {
	found, err := l.Session.Get(run.RunID)
	if err != nil {
		return nil, err
	}
	missing := found.DeliverFile(wire.PatchName, func(file *os.File, listed api.File) bool {
		patch, err = io.ReadAll(io.NewSectionReader(file, 0, listed.Size))
		return err == nil
	})
	return patch, cmp.Or(missing, err)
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
