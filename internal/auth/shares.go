package auth

import "strings"

// FirstPlaces is how many named keys, and how many addresses under the shared
// key, are sure of one place in whatever is counted singly.
const FirstPlaces = 32

// Shares divides something limited among callers, by their fairness keys.
//
// A caller may take more while it holds less than is still free of twice the
// limit. So one alone gets the whole limit, a second greedy one half of it, a
// third a quarter, and some is always left for the next. It is not safe for
// concurrent use.
type Shares struct {
	// Limit is what a caller who is alone may hold.
	Limit int64
	// Firsts is how many callers of each kind get a first place however full it is.
	Firsts int

	held             map[string]int64
	named, addressed holdings
}

// holdings are those of one kind of caller.
type holdings struct {
	callers int
	// counted leaves out what each has past the limit, which must cost nobody else.
	counted, total int64
}

func (s *Shares) kindOf(caller string) *holdings {
	if strings.HasPrefix(caller, KeyPrefix) {
		return &s.named
	}
	return &s.addressed
}

// Allows reports whether the caller may take more.
func (s *Shares) Allows(caller string) bool {
	own, kind := s.held[caller], s.kindOf(caller)
	switch {
	case own == 0 && s.Limit > 0 && kind.callers < s.Firsts:
		return true
	case kind == &s.addressed && kind.counted >= 2*s.Limit-s.Limit/4:
		return false // one holder of the shared key can have many addresses
	}
	return own < 2*s.Limit-s.named.counted-s.addressed.counted
}

// Add changes what the caller holds, by a negative amount to give some back.
func (s *Shares) Add(caller string, amount int64) {
	if s.held == nil {
		s.held = map[string]int64{}
	}
	before, kind := s.held[caller], s.kindOf(caller)
	after := before + amount
	kind.counted += min(after, s.Limit) - min(before, s.Limit)
	kind.total += amount
	kind.callers += int(min(after, 1) - min(before, 1))
	if s.held[caller] = after; after == 0 {
		delete(s.held, caller)
	}
}

// SetLimit changes Limit. Callers keep what they hold.
func (s *Shares) SetLimit(limit int64) {
	for caller, held := range s.held {
		s.kindOf(caller).counted += min(held, limit) - min(held, s.Limit)
	}
	s.Limit = limit
}

// Held returns what the caller holds.
func (s *Shares) Held(caller string) int64 { return s.held[caller] }

// Total returns what all callers hold.
func (s *Shares) Total() int64 { return s.named.total + s.addressed.total }
