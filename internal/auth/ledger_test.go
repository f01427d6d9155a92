package auth

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"relay/caller/api"
	"relay/internal/store"
	"relay/internal/wire"
)

func TestBudgetsAreReadAsPeopleWriteThem(t *testing.T) {
	for written, want := range map[string]int64{
		"runs=50/day": 50, " Tokens = 1.1M / Week\r": 1100000, "tokens=500k/day": 500000, "usd=0.07/month": 70000,
		"": 0, "runs=5": 0, "runs=0/day": 0, "runs=-1/day": 0, "runs=1.5/day": 0, "runs=5 0/day": 0, "runs=5/hour": 0, "usd=NaN/day": 0,
		"usd=9999999999/day": 0, "eur=1/day": 0, "runs=1/day,runs=2/day": 0,
	} {
		if got, err := ParseBudgets(strings.Split(written, ",")); (err != nil) != (want == 0) || err == nil && got[0].limit != want {
			t.Errorf("%q: got %v, %v", written, got, err)
		}
	}
}

// spend takes one run through a meter.
func spend(m *Meter, caller Caller, usage *api.Usage) error {
	ticket, err := m.Reserve(caller)
	if err != nil {
		return err
	}
	defer ticket.Release()
	if err := ticket.Start(m); err != nil {
		return err
	}
	ticket.Charge(time.Second, usage)
	if db := m.ledger.db; db != nil {
		ticket.Enter(false, db.Later)
	}
	return nil
}

func TestABudgetRenewsWithThePublishersCalendar(t *testing.T) {
	zone, err := time.LoadLocation("America/Santiago") // it has no midnight on 6 September 2026
	if err != nil {
		t.Fatal(err)
	}
	for written, renews := range map[string]string{
		"usd=0.8/day": "2026-09-06T01:00:00-03:00", "runs=2/week": "2026-09-07T00:00:00-03:00", "tokens=3/month": "2026-10-01T00:00:00-03:00",
	} {
		now := time.Date(2026, 9, 5, 23, 0, 0, 0, zone)
		l, _ := OpenLedger(nil)
		l.now = func() time.Time { return now }
		budgets, _ := ParseBudgets([]string{written})
		m := l.Meter("default", "x", budgets)
		if err := errors.Join(spend(m, Caller{}, &api.Usage{InputTokens: 2, CostUSD: 0.7}), spend(m, Caller{}, &api.Usage{OutputTokens: 2, CostUSD: 0.1})); err != nil {
			t.Fatal(err)
		}
		renewal, _ := time.Parse(time.RFC3339, renews)
		now = renewal.In(zone).Add(-time.Second)
		if err := spend(m, Caller{}, nil); !errors.Is(err, api.BudgetExceeded) || !strings.Contains(err.Error(), renews) || wire.AsError(err, "").RetryAfter != 1 {
			t.Errorf("%s: got %v", written, err)
		}
		if now = renewal.In(zone); spend(m, Caller{}, nil) != nil {
			t.Errorf("%s did not renew", written)
		}
	}
}

func TestTheLedgerIsBoundedAndLosesNoRunOfThePeriod(t *testing.T) {
	db, err := store.Open(t.TempDir(), store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	l, _ := OpenLedger(db)
	now := time.Now().AddDate(0, 0, -maxDays-10)
	l.now = func() time.Time { return now }
	m := l.Meter("default", "x", nil)
	for range maxDays + 9 {
		err = errors.Join(err, spend(m, Caller{}, nil))
		now = now.AddDate(0, 0, 1)
	}
	l.now = time.Now
	for i := range 3 * maxAddressRows {
		err = errors.Join(err, spend(m, Caller{Address: fmt.Sprint(i)}, nil))
	}
	if err = errors.Join(err, db.Apply()); err != nil {
		t.Fatal(err)
	}
	if keys, _ := db.Keys(usageBucket); len(keys) != maxDays+maxAddressRows {
		t.Errorf("%d rows are saved", len(keys))
	}
	l, _ = OpenLedger(db)
	if today := l.Report(0); today.Days[0].Runs != 3*maxAddressRows || today.Callers[0].Name != otherAddresses {
		t.Errorf("got %+v", today)
	}
}
