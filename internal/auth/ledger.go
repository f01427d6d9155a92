package auth

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"relay/caller/api"
	"relay/internal/store"
	"relay/internal/wire"
)

const (
	usageBucket = "usage"
	// The oldest day goes when there are more than maxDays. Past maxRows it goes
	// too, down to minDays, which covers any budget's period.
	maxDays, minDays = 400, 32
	maxRows          = 50000
	// maxAddressRows is how many rows a day the shared key's addresses get. The rest share one.
	maxAddressRows = 100
	otherAddresses = "shared key at other addresses"
)

// totals is what some runs used.
type totals struct {
	Runs         int64 `json:"runs"`
	Failures     int64 `json:"failures,omitzero"`
	Milliseconds int64 `json:"milliseconds,omitzero"`
	InputTokens  int64 `json:"input_tokens,omitzero"`
	OutputTokens int64 `json:"output_tokens,omitzero"`
	MicroUSD     int64 `json:"micro_usd,omitzero"`
	// These count the runs that reported each.
	WithTokens int64 `json:"with_tokens,omitzero"`
	WithCost   int64 `json:"with_cost,omitzero"`
}

func (t totals) plus(o totals) totals {
	return totals{
		t.Runs + o.Runs, t.Failures + o.Failures, t.Milliseconds + o.Milliseconds, t.InputTokens + o.InputTokens,
		t.OutputTokens + o.OutputTokens, t.MicroUSD + o.MicroUSD, t.WithTokens + o.WithTokens, t.WithCost + o.WithCost,
	}
}

func (t totals) of(kind Kind) int64 {
	switch kind {
	case Tokens:
		return t.InputTokens + t.OutputTokens
	case USD:
		return t.MicroUSD
	}
	return t.Runs
}

// account is one caller at one capability.
type account struct {
	Space string `json:"space"`
	// CallerID is empty under the shared key.
	CallerID string `json:"caller_id,omitzero"`
	Name     string `json:"name"`
}

// scopes are what budgets go by. No space starts with KeyPrefix.
func (a account) scopes() []string {
	if a.CallerID == "" {
		return []string{a.Space}
	}
	return []string{a.Space, a.CallerID}
}

// row is an account's day. Its JSON is part of the state folder's format.
type row struct {
	Day     date    `json:"day"`
	Account account `json:"account"`
	Used    totals  `json:"used"`
}

func (r row) key() string {
	return strings.Join([]string{r.Day.String(), r.Account.Space, r.Account.CallerID, r.Account.Name}, " ")
}

// page is one day of the ledger.
type page struct {
	day         date
	rows        map[account]totals
	addressRows int
	// byScope also counts the runs that are under way.
	byScope map[string]totals
}

func (p *page) charge(a account, used totals) {
	for _, scope := range a.scopes() {
		p.byScope[scope] = p.byScope[scope].plus(used)
	}
}

func (p *page) enter(a account, used totals) row {
	if _, known := p.rows[a]; !known && a.CallerID == "" {
		if p.addressRows++; p.addressRows > maxAddressRows {
			a.Name = otherAddresses
		}
	}
	p.rows[a] = p.rows[a].plus(used)
	return row{p.day, a, p.rows[a]}
}

// Ledger adds up what is used, by day, caller and capability. A run belongs to the day on which it started.
type Ledger struct {
	db  *store.DB
	now func() time.Time

	mu    sync.Mutex
	pages map[date]*page
	// waiting counts, by scope, the runs that are admitted and have not started.
	waiting map[string]int64
}

// OpenLedger loads the usage in a state folder. Given nil, it keeps it in memory.
func OpenLedger(db *store.DB) (*Ledger, error) {
	l := &Ledger{db: db, now: time.Now, pages: map[date]*page{}, waiting: map[string]int64{}}
	if db == nil {
		return l, nil
	}
	return l, db.Each(usageBucket, func(key string, value []byte) error {
		var saved row
		if err := wire.Unmarshal(value, &saved); err != nil {
			return err
		} else if saved.key() != key {
			return errors.New("it is not a day's usage")
		}
		p := l.pageOf(saved.Day)
		p.charge(saved.Account, saved.Used)
		if p.rows[saved.Account] = saved.Used; saved.Account.CallerID == "" {
			p.addressRows++
		}
		return nil
	})
}

func (l *Ledger) pageOf(day date) *page {
	if l.pages[day] == nil {
		l.makeRoom()
		l.pages[day] = &page{day: day, rows: map[account]totals{}, byScope: map[string]totals{}}
	}
	return l.pages[day]
}

// makeRoom goes by count and not by age, so that a wrong clock cannot empty the ledger.
func (l *Ledger) makeRoom() {
	rows := 0
	for _, p := range l.pages {
		rows += len(p.rows)
	}
	for len(l.pages) >= maxDays || len(l.pages) >= minDays && rows > maxRows {
		oldest := l.pages[slices.Min(slices.Collect(maps.Keys(l.pages)))]
		delete(l.pages, oldest.day)
		rows -= len(oldest.rows)
		for a := range oldest.rows {
			l.db.Later(store.Change{Bucket: usageBucket, Key: row{Day: oldest.day, Account: a}.key()})
		}
	}
}

// Report adds up the finished runs of every day that the last span touches.
func (l *Ledger) Report(span time.Duration) wire.UsageReport {
	now := l.now()
	first, today := dateOf(now.Add(-span)), dateOf(now)
	all, byDay := tally{}, map[date]tally{}
	l.mu.Lock()
	for day, p := range l.pages {
		if day < first || len(p.rows) == 0 {
			continue
		}
		byDay[day] = tally{}
		for a, used := range p.rows {
			all[a.Name], byDay[day][a.Name] = all[a.Name].plus(used), byDay[day][a.Name].plus(used)
		}
	}
	l.mu.Unlock()
	report := wire.UsageReport{Since: first.String(), Until: today.String()}
	report.Callers, _ = all.shown()
	for _, day := range slices.Sorted(maps.Keys(byDay)) {
		callers, sum := byDay[day].shown()
		report.Days = append(report.Days, wire.DailyUse{Day: day.String(), Use: sum, Callers: callers})
	}
	return report
}

// tally is use by callers' names.
type tally map[string]totals

func (t tally) shown() (busiestFirst []wire.NamedUse, sum wire.Use) {
	var all totals
	for name, used := range t {
		busiestFirst, all = append(busiestFirst, wire.NamedUse{Name: name, Use: used.shown()}), all.plus(used)
	}
	slices.SortFunc(busiestFirst, func(a, b wire.NamedUse) int { return cmp.Or(cmp.Compare(b.Runs, a.Runs), cmp.Compare(a.Name, b.Name)) })
	return busiestFirst, all.shown()
}

func (t totals) shown() wire.Use {
	use := wire.Use{
		Runs: t.Runs, Failures: t.Failures, Seconds: float64(t.Milliseconds) / 1000,
		RunsWithoutTokens: t.Runs - t.WithTokens, RunsWithoutCost: t.Runs - t.WithCost,
	}
	if t.WithTokens > 0 {
		use.Tokens, use.InputTokens, use.OutputTokens = new(t.of(Tokens)), &t.InputTokens, &t.OutputTokens
	}
	if t.WithCost > 0 {
		use.CostUSD = new(float64(t.MicroUSD) / microsPerUSD)
	}
	return use
}

// Summary is a report's callers as relay status gives them.
func (l *Ledger) Summary() (all []wire.CallerUsage) {
	for _, c := range l.Report(wire.DefaultUsageSpan).Callers {
		used := api.Usage{InputTokens: *cmp.Or(c.InputTokens, new(int64)), OutputTokens: *cmp.Or(c.OutputTokens, new(int64)), CostUSD: *cmp.Or(c.CostUSD, new(float64))}
		all = append(all, wire.CallerUsage{Caller: c.Name, Runs: int(c.Runs), Failed: int(c.Failures), Seconds: c.Seconds, Usage: used})
	}
	return all
}
