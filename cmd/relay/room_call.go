package main

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/room"
	"relay/internal/wire"
)

// longestRoomPoll is short enough for proxies, and to notice a dead link.
const longestRoomPoll = 20 * time.Second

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

// roomResult is a reply as it is printed, with the fields that steer a command.
type roomResult struct {
	raw jsontext.Value
	room.Mail
	AskID int `json:"ask_id"`
}

// seat is a role's way into its room.
type seat struct {
	ctx    context.Context
	client *caller.Client
	out    *output
}

func (f *memberFlags) sit(out *output, request *room.Request, do func(seat) error) error {
	if err := readTexts(request, out); err != nil {
		return err
	}
	flags := callFlags{Target: f.Target, Pin: f.Pin, JSON: true}
	return flags.bounded(out, func(ctx context.Context) error {
		config, err := flags.config()
		if err != nil {
			return err
		}
		client, err := caller.New(config)
		if err != nil {
			return err
		}
		return do(seat{ctx, client, out})
	})
}

func (s seat) call(action string, request room.Request) (result roomResult, err error) {
	if err := s.client.Call(s.ctx, http.MethodPost, wire.RoomPath+action, request, &result.raw); err != nil {
		return result, err
	}
	if result.raw.Kind() != '{' || wire.Unmarshal(result.raw, &result) != nil {
		return result, api.InvalidResponse.Errorf("the reply is not the JSON that a room sends")
	}
	return result, nil
}

// await repeats an action that is safe to repeat until it is done, or until.
func (s seat) await(action string, request room.Request, until time.Time) (roomResult, error) {
	for {
		request.WaitSeconds = min(max(0, time.Until(until)), longestRoomPoll).Seconds()
		result, err := s.call(action, request)
		if failure := wire.AsError(err, api.LocalError); err != nil && failure.Code == api.ConnectionError && !failure.Retryable {
			failure.Retryable = true
			return result, failure.WithHint("run the same command again; that is safe")
		} else if err != nil || result.Status != room.TimedOut || !time.Now().Before(until) {
			return result, err
		}
		// By its text, a question that wait has meanwhile delivered would be asked anew.
		request.ID = result.AskID
	}
}

// show prints a result, and only then tells the room that it was delivered.
func (s seat) show(result roomResult, acknowledge bool) error {
	if err := s.out.object(result.raw); err != nil {
		return err
	} else if result.Status == room.TimedOut {
		return errUnfinished
	}
	if acknowledge && (len(result.Messages) > 0 || result.AskID != 0) {
		// If this is lost, they are delivered again.
		_, _ = s.call("ack", room.Request{Cursor: result.Cursor, ID: result.AskID})
	}
	return nil
}

// do is the whole of a command that does not block.
func (f *memberFlags) do(out *output, action string, request room.Request) error {
	return f.sit(out, &request, func(s seat) error {
		result, err := s.call(action, request)
		if err != nil {
			return err
		}
		return s.show(result, request.Since == nil)
	})
}

func (f *blockingFlags) do(out *output, action string, request room.Request) error {
	return f.sit(out, &request, func(s seat) error {
		result, err := s.await(action, request, time.Now().Add(time.Duration(f.Wait)))
		if err != nil {
			return err
		}
		return s.show(result, true)
	})
}

// stream prints each message on a line, until the room closes or until.
func (s seat) stream(until time.Time) error {
	for {
		result, err := s.await("wait", room.Request{OnlyMail: true}, until)
		if err != nil {
			return err
		}
		for _, message := range result.Messages {
			if err := s.out.object(message); err != nil {
				return err
			}
		}
		if len(result.Messages) > 0 {
			if _, err := s.call("ack", room.Request{Cursor: result.Cursor}); err != nil {
				return err
			}
		}
		if result.Status == room.Closed && !result.More {
			return s.out.object(map[string]string{"type": api.EventDone, "status": room.Closed})
		} else if !time.Now().Before(until) {
			return cmp.Or(s.out.object(map[string]string{"type": api.EventDone, "status": room.TimedOut, "hint": "run the same command again; a longer --wait lasts longer"}), errUnfinished)
		}
	}
}
