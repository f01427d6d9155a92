package engine

import (
	"math"
	"strings"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"relay/internal/auth"
)

// smallShare is the part of a limit below which a caller takes room from larger ones.
const smallShare = 64

// budget is one limit on what is kept.
type budget struct {
	auth.Shares
	// unit names it in a refusal.
	unit string
	// single says that each item counts for one.
	single bool
}

// retention chooses what goes when a caller needs room. The engine's lock guards it.
type retention[T comparable] struct {
	// spare has the items that may go, by share, oldest first.
	spare map[string]*simplelru.LRU[T, struct{}]
}

func (k *retention[T]) offer(share string, item T) {
	if k.spare == nil {
		k.spare = map[string]*simplelru.LRU[T, struct{}]{}
	}
	if k.spare[share] == nil {
		k.spare[share], _ = simplelru.NewLRU[T, struct{}](math.MaxInt, nil) // fails only for a size below 1
	}
	k.spare[share].Add(item, struct{}{})
}

func (k *retention[T]) withdraw(share string, item T) {
	if items := k.spare[share]; items != nil && items.Remove(item) && items.Len() == 0 {
		delete(k.spare, share)
	}
}

// makeRoom drops spare items until the share may take more. It returns the budget that still forbids that, if any.
func (k *retention[T]) makeRoom(share string, drop func(T), budgets ...*budget) (full *budget) {
	for _, b := range budgets {
		for !b.Allows(share) {
			items := k.spare[k.giver(share, b)]
			if items == nil {
				return b
			}
			oldest, _, _ := items.GetOldest()
			if drop(oldest); b.single && b.Held(share) < b.Limit {
				break // one for one, so that nobody loses what they had because others came
			}
		}
	}
	return nil
}

// giver is the caller itself, unless so many others have come that it has next to nothing.
// A named key never gives to an address, of which one holder of the shared key can have many.
func (k *retention[T]) giver(share string, b *budget) string {
	largest := share
	if b.Held(share) <= b.Limit/smallShare {
		for other := range k.spare {
			if b.Held(other) > b.Held(largest) && (isNamed(share) || !isNamed(other)) {
				largest = other
			}
		}
	}
	return largest
}

func isNamed(share string) bool { return strings.HasPrefix(share, auth.KeyPrefix) }
