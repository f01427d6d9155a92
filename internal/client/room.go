package client

import (
	"context"
	"net/http"
	"time"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/room"
	"relay/internal/wire"
)

// longestRoomPoll is short enough for proxies, and to notice a dead link.
const longestRoomPoll = 20 * time.Second

// Room is a room as one of its roles reaches it.
type Room struct{ client *caller.Client }

// OpenRoom returns the room that the options' key is for.
func (o Options) OpenRoom() (r Room, err error) {
	config, err := o.Config()
	if err == nil {
		r.client, err = caller.New(config)
	}
	return r, err
}

// Call does one action.
func (r Room) Call(ctx context.Context, action string, request room.Request) (result room.Result, err error) {
	if err := r.client.Call(ctx, http.MethodPost, wire.RoomPath+action, request, &result.Raw); err != nil {
		return result, err
	}
	if result.Raw.Kind() != '{' || wire.Unmarshal(result.Raw, &result) != nil {
		return result, api.InvalidResponse.Errorf("the reply is not the JSON that a room sends")
	}
	return result, nil
}

// Await repeats an action that is safe to repeat until it is done, or until.
func (r Room) Await(ctx context.Context, action string, request room.Request, until time.Time) (room.Result, error) {
	for {
		request.WaitSeconds = min(max(0, time.Until(until)), longestRoomPoll).Seconds()
		result, err := r.Call(ctx, action, request)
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

// Acknowledge tells the room that a result was delivered.
func (r Room) Acknowledge(ctx context.Context, result room.Result) (err error) {
	if len(result.Messages) > 0 || result.AskID != 0 {
		_, err = r.Call(ctx, "ack", room.Request{Cursor: result.Cursor, ID: result.AskID})
	}
	return err
}

// Follow delivers each message, until the room closes or until.
func (r Room) Follow(ctx context.Context, until time.Time, deliver func(message any) error) (closed bool, err error) {
	for {
		result, err := r.Await(ctx, "wait", room.Request{OnlyMail: true}, until)
		if err != nil {
			return false, err
		}
		for _, message := range result.Messages {
			if err := deliver(message); err != nil {
				return false, err
			}
		}
		closed = result.Status == room.Closed && !result.More
		if err := r.Acknowledge(ctx, result); err != nil || closed || !time.Now().Before(until) {
			return closed, err
		}
	}
}
