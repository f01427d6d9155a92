package client

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"relay/caller"
	"relay/internal/private"
	"relay/internal/text"
	"relay/internal/wire"
)

// offersPath is where the names of a target's capabilities are kept for when it is asleep.
func offersPath(target Login) string {
	dir, err := configDir()
	address, badURL := url.Parse(target.URL)
	if err != nil || badURL != nil {
		return ""
	}
	// A relay with a pin may move.
	return filepath.Join(dir, "offers", digest(wire.Marshal([]string{cmp.Or(target.Pin, address.Host), address.Path, target.Key}))+".json")
}

// rememberOffers may fail, and then names are kept apart by a guess.
func rememberOffers(target Login, root caller.Card, grant wire.Grant) {
	var names []string
	for _, choice := range grant.Among(root.Offers()) {
		names = append(names, wire.PlainName(choice.Name))
	}
	if saved, known := recallOffers(target); offersPath(target) != "" && (!known || !slices.Equal(saved, names)) {
		_ = private.Place(offersPath(target), wire.Marshal(names), os.Rename)
	}
}

func recallOffers(target Login) (names []string, known bool) {
	saved, err := os.ReadFile(offersPath(target))
	known = err == nil && wire.Unmarshal(saved, &names) == nil
	return names, known
}

// offersWhileAsleep is what a target offered when it was last seen, or else what it is likely to.
func offersWhileAsleep(target Login, ofOthers []string) []string {
	if names, known := recallOffers(target); known || target.Key == "" {
		return names
	} else if capability := capabilityIn(target.URL); capability != "" {
		return []string{wire.PlainName(capability)}
	} else if target.Name != "" {
		return []string{cmp.Or(target.Relay, target.Name)}
	}
	return slices.Compact(slices.Sorted(slices.Values(ofOthers)))
}

func capabilityIn(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	_, capability, _ := strings.Cut(parsed.Path, wire.CapabilityPrefix)
	return strings.Trim(capability, "/")
}

// toolNames gives each capability the name that it has with every relay awake.
type toolNames struct {
	targets []Login

	mu    sync.Mutex
	uses  map[string]int
	given map[offer]string
	taken map[string]bool
}

// offer is a capability of the target with this index.
type offer struct {
	target int
	name   string
}

// newToolNames takes what each target offers, whether or not it is awake.
func newToolNames(targets []Login, offers [][]string) *toolNames {
	n := &toolNames{targets: targets, uses: map[string]int{}, given: map[offer]string{}, taken: map[string]bool{}}
	for _, name := range slices.Concat(offers...) {
		n.uses[name]++
	}
	for i := range targets {
		for _, name := range offers[i] {
			n.of(offer{i, name})
		}
	}
	return n
}

// of never gives a name to a second capability, even one that turns up later.
func (n *toolNames) of(o offer) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	if name, given := n.given[o]; given {
		return name
	}
	wanted := o.name
	if login := n.targets[o.target].Name; (n.uses[wanted] > 1 || n.taken[wanted]) && login != "" && login != wanted {
		wanted = text.Head(login, 20) + "_" + wanted
	}
	name := wanted
	for i := 2; n.taken[name]; i++ {
		name = fmt.Sprint(wanted, "-", i)
	}
	n.given[o], n.taken[name] = name, true
	return name
}
