package auth

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Kind is what a budget counts.
type Kind string

// The kinds, as --budget names them.
const (
	Runs   Kind = "runs"
	Tokens Kind = "tokens"
	USD    Kind = "usd"
)

const (
	// Money is counted in millionths of a dollar, so that sums are exact.
	microsPerUSD = 1e6
	maxBudget    = 1e15
)

// Budget is the most that may be used in a calendar day, week or month.
type Budget struct {
	Kind    Kind
	limit   int64
	period  string
	written string
}

func (b Budget) String() string { return b.written }

var budgetSyntax = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(runs|tokens|usd) ?= ?([0-9]*\.?[0-9]+)([km]?) ?/ ?(day|week|month)$`)
})

// ParseBudgets reads budgets as --budget takes them.
func ParseBudgets(written []string) (budgets []Budget, err error) {
	for _, one := range written {
		b, err := parseBudget(one)
		if err != nil {
			return nil, err
		} else if slices.ContainsFunc(budgets, func(other Budget) bool { return other.Kind == b.Kind && other.period == b.period }) {
			return nil, fmt.Errorf("there are two budgets of %s a %s: keep one", b.Kind, b.period)
		}
		budgets = append(budgets, b)
	}
	return budgets, nil
}

func parseBudget(written string) (Budget, error) {
	words := strings.Fields(strings.ToLower(written))
	parts := budgetSyntax().FindStringSubmatch(strings.Join(words, " "))
	if parts == nil {
		return Budget{}, fmt.Errorf("the budget %.80q must be KIND=N/PERIOD, as in runs=50/day, tokens=500k/week or usd=20/month", written)
	}
	b := Budget{Kind: Kind(parts[1]), period: parts[4], written: strings.Join(words, "")}
	exponent := map[string]int{"k": 3, "m": 6}[parts[3]]
	if b.Kind == USD {
		exponent += 6
	}
	limit, err := strconv.ParseFloat(fmt.Sprint(parts[2], "e", exponent), 64)
	switch {
	case err != nil || limit > maxBudget:
		return b, fmt.Errorf("the budget %.80q is too large: leave it out for no limit", written)
	case limit < 1 || limit != math.Trunc(limit):
		return b, fmt.Errorf("the budget %.80q must be more than zero, in whole runs, tokens or millionths of a dollar", written)
	}
	b.limit = int64(limit)
	return b, nil
}

// shown turns a count into the budget's own unit.
func (b Budget) shown(amount int64) float64 {
	if b.Kind == USD {
		return float64(amount) / microsPerUSD
	}
	return float64(amount)
}

// span returns the first day of the period that today is in, and of the next.
func (b Budget) span(today date) (first, next date) {
	switch t := today.utc(); b.period {
	case "week":
		first = today - date(t.Weekday()+6)%7 // Monday
		return first, first + 7
	case "month":
		first = today - date(t.Day()-1)
		return first, dateOf(first.utc().AddDate(0, 1, 0))
	}
	return today, today + 1
}

// date is a calendar day, counted from 1970.
type date int64

const secondsPerDay = 24 * 60 * 60

// dateOf goes by t's own time zone.
func dateOf(t time.Time) date {
	year, month, day := t.Date()
	return date(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay)
}

func (d date) utc() time.Time { return time.Unix(int64(d)*secondsPerDay, 0).UTC() }

func (d date) String() string { return d.utc().Format(time.DateOnly) }

func (d date) startIn(zone *time.Location) time.Time {
	year, month, day := d.utc().Date()
	start := time.Date(year, month, day, 0, 0, 0, 0, zone)
	if dateOf(start) < d { // summer time skipped midnight
		_, start = start.ZoneBounds()
	}
	return start
}
