package main

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/network/discovery"
	"relay/internal/wire"
)

// discoverTime leaves room, within two seconds, for starting and printing.
const discoverTime = 1800 * time.Millisecond

type discoverCommand struct {
	jsonFlag
}

func (c *discoverCommand) run(out *output) error {
	ctx, release := context.WithTimeout(context.Background(), discoverTime)
	defer release()
	var mu sync.Mutex
	var relays []listedCapability
	var checking sync.WaitGroup
	err := discovery.Browse(ctx, func(found discovery.Found) bool {
		checking.Go(func() {
			if card, err := caller.Describe(ctx, caller.Config{Target: found.URL, Pin: found.Pin}); err == nil {
				mu.Lock()
				defer mu.Unlock()
				relays = append(relays, listedCapability{api.Choice{Name: card.Name, Description: cmp.Or(card.Description, wire.ChoiceNames(card.Choices))}, found.URL})
			}
		})
		return true
	})
	checking.Wait()
	if err != nil {
		out.warn("cannot look for relays: %v", err)
	} else if len(relays) == 0 && out.person {
		out.note("None answered. A publisher needs --lan or --announce, and the network must pass multicast.")
	}
	slices.SortFunc(relays, func(a, b listedCapability) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.URL, b.URL)) })
	return showListed(out, "relays", relays)
}
