package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/protocol/mcp"
	"relay/internal/wire"
)

// What a login's key opens.
const (
	opensRoom         = "room"
	opensCapabilities = "capabilities"
)

const firstRoomRetry = 5 * time.Second

func opensOf(grant wire.Grant) string {
	if grant.Room != "" {
		return opensRoom
	}
	return opensCapabilities
}

// AddRoomTools gives server the member commands, if any target is a role in a
// room. A target that does not say is asked, and found waits for the first try.
func AddRoomTools(ctx context.Context, server *mcp.Server, targets []Login) (rooms *mcp.Rooms, found func()) {
	rooms = mcp.NewRooms(server)
	var asking sync.WaitGroup
	for i, target := range targets {
		member, err := caller.New(configOf(target))
		if err != nil || target.Key == "" || target.Opens == opensCapabilities {
			continue
		}
		// The name depends on nothing that a relay says, so it cannot move.
		name := cmp.Or(target.Name, fmt.Sprint("link-", i+1))
		if target.Opens == opensRoom {
			rooms.Add(name, Room{member})
			continue
		}
		rooms.Expect(name)
		settle := func() bool {
			_, grant, err := target.Inspect(ctx)
			switch {
			case err != nil && !errors.Is(err, api.Unauthorized): // trying a refused key again would lock this address out
				return false
			case grant.Room != "":
				rooms.Add(name, Room{member})
			default:
				rooms.Drop(name)
			}
			return true
		}
		asking.Go(func() {
			if !settle() {
				go retryUntil(ctx, settle)
			}
		})
	}
	return rooms, asking.Wait
}

func retryUntil(ctx context.Context, succeeds func() bool) {
	for pause := firstRoomRetry; ; pause = min(2*pause, time.Minute) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		if succeeds() {
			return
		}
	}
}
