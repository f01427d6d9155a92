package wire

import "time"

// DefaultUsageSpan is how far back usage goes unless it is asked for otherwise.
const DefaultUsageSpan = 30 * 24 * time.Hour

// Identity is the answer to whoami.
type Identity struct {
	Grant
	Balances []Balance `json:"balances,omitempty"`
	// Paused is set while the relay takes no new work.
	Paused *Pause `json:"paused,omitzero"`
}

// Balance is how a budget stands in the present period.
type Balance struct {
	Budget string `json:"budget"`
	// Key is the name of the key that has the budget, in the publisher's list of all.
	Key string `json:"key,omitzero"`
	// Capability is empty for the key's own budget.
	Capability string    `json:"capability,omitzero"`
	Kind       string    `json:"kind"`
	Period     string    `json:"period"`
	Limit      float64   `json:"limit"`
	Used       float64   `json:"used"`
	Remaining  float64   `json:"remaining"`
	RenewsAt   time.Time `json:"renews_at"`
}

// UsageReport is what was used between two days of the publisher's calendar, both included.
type UsageReport struct {
	Since string `json:"since"`
	Until string `json:"until"`
	// Callers has the busiest first. Days has those with any run, in order.
	Callers []NamedUse `json:"callers"`
	Days    []DailyUse `json:"days"`
}

// NamedUse is one caller's.
type NamedUse struct {
	Name string `json:"name"`
	Use
}

// DailyUse is one day's.
type DailyUse struct {
	Day string `json:"day"`
	Use
	// Callers has the busiest first.
	Callers []NamedUse `json:"callers"`
}

// Use is what some runs came to. What none of them reported is null.
type Use struct {
	Runs         int64    `json:"runs"`
	Failures     int64    `json:"failures"`
	Seconds      float64  `json:"seconds"`
	Tokens       *int64   `json:"tokens"`
	InputTokens  *int64   `json:"input_tokens"`
	OutputTokens *int64   `json:"output_tokens"`
	CostUSD      *float64 `json:"cost_usd"`
	// These count the runs that the sums above know nothing of.
	RunsWithoutTokens int64 `json:"runs_without_tokens"`
	RunsWithoutCost   int64 `json:"runs_without_cost"`
}
