package mcp

import (
	"context"
	"time"

	"relay/caller/api"
	"relay/internal/auth"
	"relay/internal/engine"
	"relay/internal/wire"
)

// Local is a caller's Runs in this process.
type Local struct {
	Engine *engine.Engine
	Caller auth.Caller
}

// Start implements Runs.
func (l Local) Start(_ context.Context, request wire.Request) (api.Run, error) {
	started, err := l.Engine.Submit(engine.Request{Request: request, Caller: l.Caller})
	if err != nil {
		return api.Run{}, err
	}
	return started.Summary(), nil
}

// Wait implements Runs.
func (l Local) Wait(ctx context.Context, id string, until time.Time, onEvent func(api.Event)) (api.Run, error) {
	found, err := l.Engine.Find(id, l.Caller)
	if err != nil {
		return api.Run{}, err
	}
	bounded, release := context.WithDeadline(ctx, until)
	defer release()
	if onEvent != nil {
		for event := range found.Watch(bounded) {
			if event.Type != api.EventDone {
				onEvent(event)
			}
		}
	}
	found.Await(bounded)
	if err := l.Caller.Revoked(); err != nil {
		return api.Run{}, err
	}
	state := found.View()
	if state.Finished() && ctx.Err() == nil {
		found.Delivered()
	}
	return state, nil
}

// Cancel implements Runs.
func (l Local) Cancel(ctx context.Context, id string) (api.Run, error) {
	found, err := l.Engine.Find(id, l.Caller)
	if err != nil {
		return api.Run{}, err
	}
	found.Cancel("the run was cancelled")
	found.Await(ctx)
	return found.Summary(), l.Caller.Revoked()
}
