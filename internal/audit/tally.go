package audit

import (
	"cmp"
	"slices"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"relay/internal/engine"
	"relay/internal/wire"
)

// maxCallers bounds a Tally. The caller seen longest ago makes room.
const maxCallers = 1000

// Tally adds up what each caller uses.
type Tally struct {
	mu      sync.Mutex
	callers *simplelru.LRU[string, wire.CallerUsage]
}

// NewTally returns an empty one.
func NewTally() *Tally {
	callers, _ := simplelru.NewLRU[string, wire.CallerUsage](maxCallers, nil)
	return &Tally{callers: callers}
}

// Add counts a finished run.
func (t *Tally) Add(a engine.Account) {
	if !a.Named {
		a.Caller = "shared key at " + a.Address
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	used, _ := t.callers.Get(a.Caller)
	used.Caller, used.Runs, used.Seconds = a.Caller, used.Runs+1, used.Seconds+a.Duration.Seconds()
	if a.Outcome != engine.OK {
		used.Failed++
	}
	if a.Usage != nil {
		used.Add(*a.Usage)
	}
	t.callers.Add(a.Caller, used)
}

// All returns every caller's usage, the busiest first.
func (t *Tally) All() []wire.CallerUsage {
	t.mu.Lock()
	defer t.mu.Unlock()
	all := t.callers.Values()
	slices.SortFunc(all, func(a, b wire.CallerUsage) int { return cmp.Or(b.Runs-a.Runs, cmp.Compare(a.Caller, b.Caller)) })
	return all
}
