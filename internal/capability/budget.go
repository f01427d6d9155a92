package capability

import (
	"fmt"

	"relay/internal/auth"
	"relay/internal/exec/agent"
)

// Measures refuses a budget of something that the capability's runs do not report.
func (s Spec) Measures(budgets []auth.Budget) error {
	facts, _ := agent.Lookup(s.Agent)
	for _, b := range budgets {
		switch {
		case b.Kind != auth.Runs && !facts.Usage:
			return fmt.Errorf("the budget %s cannot be measured, as %s is a plain command, which reports no tokens or cost: use runs=N/PERIOD", b, s.Name)
		case b.Kind == auth.USD && !facts.ReportsCost:
			return fmt.Errorf("the budget %s cannot be measured, as %s reports no cost: use tokens=N/PERIOD", b, s.Agent)
		}
	}
	return nil
}

func (s Spec) budgets() ([]auth.Budget, error) {
	budgets, err := auth.ParseBudgets(s.Budgets)
	if err != nil {
		return nil, err
	}
	return budgets, s.Measures(budgets)
}
