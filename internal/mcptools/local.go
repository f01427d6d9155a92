package mcptools

import (
	"context"
	"time"

	"relay/internal/run"
	"relay/internal/wire"
)

// Local is a caller's Runs in this process.
type Local struct {
	Engine *run.Engine
	Caller run.Caller
}

// Start implements Runs.
func (l Local) Start(_ context.Context, request wire.Request) (wire.Run, error) {
	started, err := l.Engine.Submit(run.Request{Request: request, Caller: l.Caller})
	if err != nil {
		return wire.Run{}, err
	}
	return started.Summary(), nil
}

// Wait implements Runs.
func (l Local) Wait(ctx context.Context, id string, until time.Time, onEvent func(wire.Event)) (wire.Run, error) {
	found, err := l.Engine.Find(id, l.Caller)
	if err != nil {
		return wire.Run{}, err
	}
	bounded, release := context.WithDeadline(ctx, until)
	defer release()
	if onEvent != nil {
		for event := range found.Watch(bounded) {
			if event.Type != wire.DoneEvent {
				onEvent(event)
			}
		}
	}
	found.Await(bounded)
	if err := l.Caller.Barred(); err != nil {
		return wire.Run{}, err
	}
	state := found.View()
	if state.Finished() && ctx.Err() == nil {
		found.Delivered()
	}
	return state, nil
}

// Cancel implements Runs.
func (l Local) Cancel(ctx context.Context, id string) (wire.Run, error) {
	found, err := l.Engine.Find(id, l.Caller)
	if err != nil {
		return wire.Run{}, err
	}
	found.Cancel("the run was cancelled")
	found.Await(ctx)
	return found.Summary(), l.Caller.Barred()
}
