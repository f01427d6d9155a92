package server

import (
	"net/http"

	"relay/caller/api"
	"relay/internal/auth"
	"relay/internal/text"
	"relay/internal/wire"
)

// checkBudgets refuses a key's budget unless every capability that the key is for can measure it.
func (s *Server) checkBudgets(grant wire.Grant) error {
	budgets, err := auth.ParseBudgets(grant.Budgets)
	if err != nil {
		return api.InvalidRequest.Errorf("%v", err).WithHint("correct --budget")
	}
	for _, c := range s.registry.All() {
		if err := c.Measures(budgets); err != nil && grant.Allows(c.Name) {
			return api.InvalidRequest.Errorf("%v", err).WithHint("change --budget, or keep the key to capabilities that can measure it, with --capability")
		}
	}
	return nil
}

func (s *Server) balances(v visit) []wire.Balance {
	var meters []*auth.Meter
	offered, _ := s.offeredTo(v) // a key may ask where it has nothing
	for _, c := range offered {
		meters = append(meters, c.Meter)
	}
	return s.ledger.Balances(v.caller, meters)
}

func (s *Server) usage(r *http.Request) (report wire.UsageReport, err error) {
	span := wire.DefaultUsageSpan
	if since := r.URL.Query().Get("since"); since != "" {
		if span, err = text.ParseDuration(since); err != nil {
			return report, api.InvalidRequest.Errorf("since: %v", err).WithHint("write it as in 7d")
		}
	}
	return s.ledger.Report(span), nil
}

// allBalances says how every budget stands: the capabilities', and then the keys'.
func (s *Server) allBalances(*http.Request) (map[string][]wire.Balance, error) {
	all := s.balances(visit{})
	for _, holder := range s.keys.Holders() {
		for _, balance := range s.ledger.Balances(holder.From(""), nil) {
			balance.Key = holder.Name
			all = append(all, balance)
		}
	}
	return map[string][]wire.Balance{"balances": all}, nil
}
