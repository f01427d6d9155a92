package main

import (
	"cmp"
	"context"
	"time"

	"relay/caller/api"
	"relay/internal/client"
	"relay/internal/room"
)

// memberFlags reach a room as one of its roles.
type memberFlags struct {
	Target string `placeholder:"LINK" help:"Your role's link or login (default: RELAY_TARGET, else your only login)."`
	Pin    string `placeholder:"SHA256" help:"Trust only the server with this public key."`
	JSON   bool   `hidden:""`
}

type blockingFlags struct {
	memberFlags
	Wait duration `default:"45s" placeholder:"45s" help:"Give up after this long, with exit 3. Repeating is safe."`
}

// enter gives do the room, once the request's texts have been read.
func (f *memberFlags) enter(out *output, request *room.Request, do func(context.Context, client.Room) error) error {
	if err := readTexts(request, out); err != nil {
		return err
	}
	return (&callFlags{JSON: true}).bounded(out, func(ctx context.Context) error {
		member, err := client.Options{Target: f.Target, Pin: f.Pin}.OpenRoom()
		if err != nil {
			return err
		}
		return do(ctx, member)
	})
}

// showRoomResult prints a result, and only then tells the room that it was delivered.
func showRoomResult(ctx context.Context, out *output, member client.Room, result room.Result, acknowledge bool) error {
	if err := out.object(result.Raw); err != nil {
		return err
	} else if result.Status == room.TimedOut {
		return errUnfinished
	}
	if acknowledge {
		_ = member.Acknowledge(ctx, result) // if this is lost, they are delivered again
	}
	return nil
}

// do is the whole of a command that does not block.
func (f *memberFlags) do(out *output, action string, request room.Request) error {
	return f.enter(out, &request, func(ctx context.Context, member client.Room) error {
		result, err := member.Call(ctx, action, request)
		if err != nil {
			return err
		}
		return showRoomResult(ctx, out, member, result, request.Since == nil)
	})
}

func (f *blockingFlags) do(out *output, action string, request room.Request) error {
	return f.enter(out, &request, func(ctx context.Context, member client.Room) error {
		result, err := member.Await(ctx, action, request, time.Now().Add(time.Duration(f.Wait)))
		if err != nil {
			return err
		}
		return showRoomResult(ctx, out, member, result, true)
	})
}

// stream prints each message on a line, until the room closes or --wait is up.
func (f *blockingFlags) stream(out *output) error {
	return f.enter(out, &room.Request{}, func(ctx context.Context, member client.Room) error {
		closed, err := member.Follow(ctx, time.Now().Add(time.Duration(f.Wait)), out.object)
		if err != nil {
			return err
		} else if closed {
			return out.object(map[string]string{"type": api.EventDone, "status": room.Closed})
		}
		return cmp.Or(out.object(map[string]string{"type": api.EventDone, "status": room.TimedOut, "hint": "run the same command again; a longer --wait lasts longer"}), errUnfinished)
	})
}
