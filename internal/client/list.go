package client

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/network/discovery"
	"relay/internal/wire"
)

// Listed is a capability or a relay, and where to call it.
type Listed struct {
	api.Choice
	URL string `json:"url"`
}

// List returns the capabilities at the options' target, less those that a named key is not for.
func (o Options) List(ctx context.Context) (listed []Listed, err error) {
	o.Capability = ""
	config, err := o.Config()
	if err != nil {
		return nil, err
	}
	key := config.AccessKey
	config.Capability, config.AccessKey = "", ""
	card, _, err := inspect(ctx, &config)
	offers := card.Offers()
	if config.AccessKey = key; len(card.Choices) > 0 && config.ExpectAgent == "" && strings.HasPrefix(key, wire.IssuedKeyPrefix) {
		if grant, err := CheckKey(ctx, config, card); err == nil { // the list itself needs no key
			offers = grant.Among(offers)
		}
	}
	for _, choice := range offers {
		address := strings.TrimRight(config.Target, "/")
		if len(card.Choices) > 0 {
			address += wire.CapabilityPrefix + url.PathEscape(choice.Name)
		}
		listed = append(listed, Listed{choice, address})
	}
	return listed, err
}

// discoverTime leaves room, within two seconds, for starting and printing.
const discoverTime = 1800 * time.Millisecond

// Discover returns the relays that announce themselves and answer.
func Discover(ctx context.Context) ([]Listed, error) {
	ctx, release := context.WithTimeout(ctx, discoverTime)
	defer release()
	var mu sync.Mutex
	var relays []Listed
	var checking sync.WaitGroup
	err := discovery.Browse(ctx, func(found discovery.Found) bool {
		checking.Go(func() {
			if card, err := caller.Describe(ctx, caller.Config{Target: found.URL, Pin: found.Pin, NoProxy: true}); err == nil {
				mu.Lock()
				defer mu.Unlock()
				relays = append(relays, Listed{api.Choice{Name: card.Name, Description: cmp.Or(card.Description, wire.ChoiceNames(card.Choices))}, found.URL})
			}
		})
		return true
	})
	checking.Wait()
	slices.SortFunc(relays, func(a, b Listed) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.URL, b.URL)) })
	return relays, err
}
