package auth

import (
	"cmp"
	"math"
	"strings"
	"time"

	"relay/caller/api"
	"relay/internal/store"
	"relay/internal/wire"
)

// Meter holds one capability's runs to its budgets and to their callers', and
// enters them in the ledger. On nil, it counts and refuses nothing.
type Meter struct {
	ledger      *Ledger
	space, name string
	budgets     []Budget
}

// Meter returns that of the capability whose state is in space. It is nil if nothing would read its counts.
func (l *Ledger) Meter(space, name string, budgets []Budget) *Meter {
	if l == nil || l.db == nil && len(budgets) == 0 {
		return nil
	}
	return &Meter{l, space, name, budgets}
}

// Ticket is one run's place in the budgets, from its admission until Release. On nil, it does nothing.
type Ticket struct {
	meter   *Meter
	account account
	holder  *Principal
	// page is nil until the run starts.
	page        *page
	ran, failed bool
	unentered   totals
}

func (m *Meter) ticket(caller Caller) *Ticket {
	a := account{m.space, caller.ID, caller.Label}
	if !strings.HasPrefix(caller.ID, KeyPrefix) {
		a.CallerID, a.Name = "", "shared key at "+caller.Address
	}
	return &Ticket{meter: m, account: a, holder: caller.Principal}
}

// Reserve admits a run if every budget has room for it beside those that wait.
func (m *Meter) Reserve(caller Caller) (*Ticket, error) {
	if m == nil {
		return nil, nil
	}
	t, own := m.ticket(caller), caller.Principal.budgets()
	m.ledger.mu.Lock()
	defer m.ledger.mu.Unlock()
	if err := t.check(own, m.ledger.now(), m.ledger.waiting); err != nil {
		return nil, err
	}
	t.countWaiting(1)
	return t, nil
}

// Resume returns the ticket of a run that had started before a crash.
func (m *Meter) Resume(caller Caller, started time.Time) *Ticket {
	if m == nil {
		return nil
	}
	t := m.ticket(caller)
	m.ledger.mu.Lock()
	defer m.ledger.mu.Unlock()
	t.begin(started.In(m.ledger.now().Location()))
	t.ran, t.unentered = true, totals{Runs: 1}
	return t
}

// Start checks the budgets again, as they may have been spent, or reloaded, while the run waited.
func (t *Ticket) Start(current *Meter) error {
	if t == nil {
		return nil
	}
	t.meter = cmp.Or(current, t.meter)
	l, own := t.meter.ledger, t.holder.budgets()
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.now()
	if err := t.check(own, now, nil); err != nil {
		return err
	}
	t.countWaiting(-1)
	t.begin(now)
	return nil
}

func (t *Ticket) begin(at time.Time) {
	t.page = t.meter.ledger.pageOf(dateOf(at))
	t.page.charge(t.account, totals{Runs: 1})
}

func (t *Ticket) countWaiting(n int64) {
	waiting := t.meter.ledger.waiting
	for _, scope := range t.account.scopes() {
		if waiting[scope] += n; waiting[scope] == 0 {
			delete(waiting, scope)
		}
	}
}

// Charge counts against the budgets what a run used, now that it has ended. Usage is nil if it is unknown.
func (t *Ticket) Charge(runTime time.Duration, usage *api.Usage) {
	if t == nil {
		return
	}
	used := totals{Milliseconds: max(0, runTime.Milliseconds())}
	if usage != nil {
		used.InputTokens, used.OutputTokens, used.WithTokens = usage.InputTokens, usage.OutputTokens, 1
		if usage.CostUSD > 0 {
			used.MicroUSD, used.WithCost = int64(math.Round(usage.CostUSD*microsPerUSD)), 1
		}
	}
	t.meter.ledger.mu.Lock()
	defer t.meter.ledger.mu.Unlock()
	t.page.charge(t.account, used) // begin has counted the run itself
	used.Runs = 1
	t.ran, t.unentered = true, used
}

// Enter adds a run, if it ran, to its caller's row, and has queue put that in the commit
// of its outcome. It holds the ledger's lock meanwhile, so that no total is saved after
// a later one, and queue must not block. A repeat can only turn the run into a failure.
func (t *Ticket) Enter(failed bool, queue func(...store.Change)) {
	if t == nil || !t.ran {
		queue()
		return
	}
	t.meter.ledger.mu.Lock()
	defer t.meter.ledger.mu.Unlock()
	if failed && !t.failed {
		t.unentered.Failures, t.failed = 1, true
	}
	entered := t.page.enter(t.account, t.unentered)
	t.unentered = totals{}
	queue(store.Change{Bucket: usageBucket, Key: entered.key(), Value: wire.Marshal(entered)})
}

// Release gives back the place of a run that never ran.
func (t *Ticket) Release() {
	if t == nil {
		return
	}
	t.meter.ledger.mu.Lock()
	defer t.meter.ledger.mu.Unlock()
	if t.page == nil {
		t.countWaiting(-1)
	} else if !t.ran {
		t.page.charge(t.account, totals{Runs: -1})
	}
}

// check names, of the budgets that are used up, the one that renews last.
func (t *Ticket) check(own []Budget, now time.Time, waiting map[string]int64) error {
	m := t.meter
	var last wire.Balance
	for _, b := range append(m.ledger.balances(t.account.CallerID, "", own, now, waiting), m.ledger.balances(m.space, m.name, m.budgets, now, waiting)...) {
		if b.Remaining == 0 && b.RenewsAt.After(last.RenewsAt) {
			last = b
		}
	}
	if last.RenewsAt.IsZero() {
		return nil
	}
	whose := "your key's budget of " + last.Budget
	if last.Capability != "" {
		whose = last.Capability + "'s budget of " + last.Budget + ", which all its callers share,"
	}
	return api.BudgetExceeded.Errorf("%s is used up; it renews at %s", whose, last.RenewsAt.Format(time.RFC3339)).After(last.RenewsAt.Sub(now))
}

func (l *Ledger) balances(scope, capability string, budgets []Budget, now time.Time, waiting map[string]int64) (all []wire.Balance) {
	for _, b := range budgets {
		used := totals{Runs: waiting[scope]}.of(b.Kind)
		first, next := b.span(dateOf(now))
		for day := first; day < next; day++ {
			if p := l.pages[day]; p != nil {
				used += p.byScope[scope].of(b.Kind)
			}
		}
		all = append(all, wire.Balance{
			Budget: b.written, Capability: capability, Kind: string(b.Kind), Period: b.period,
			Limit: b.shown(b.limit), Used: b.shown(used), Remaining: b.shown(max(0, b.limit-used)), RenewsAt: next.startIn(now.Location()),
		})
	}
	return all
}

// Balances returns what is left of a caller's own budgets, and of those of some capabilities.
func (l *Ledger) Balances(caller Caller, meters []*Meter) []wire.Balance {
	own := caller.Principal.budgets()
	l.mu.Lock()
	defer l.mu.Unlock()
	now := l.now()
	all := l.balances(caller.ID, "", own, now, l.waiting)
	for _, m := range meters {
		if m != nil {
			all = append(all, l.balances(m.space, m.name, m.budgets, now, l.waiting)...)
		}
	}
	return all
}

// budgets are the key's of this moment, even for a run from before a change. They were checked when they were set.
func (p *Principal) budgets() []Budget {
	if p == nil {
		return nil
	}
	budgets, _ := ParseBudgets(cmp.Or(p.counts().latest.Load(), p).Budgets)
	return budgets
}
