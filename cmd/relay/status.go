package main

import (
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"relay/internal/params"
	"relay/internal/service"
	"relay/internal/text"
	"relay/internal/wire"
)

type statusCommand struct {
	RunID string `arg:"" optional:"" name:"run-id" help:"Show this run, with its whole request and outcome."`
	ownerFlags
}

func (c *statusCommand) run(out *output) error {
	if c.RunID != "" {
		return c.showRun(out)
	}
	var status wire.Status
	if err := c.manage(http.MethodGet, "/status", nil, &status); err != nil {
		return err
	}
	page, err := c.page("/")
	if err != nil {
		return err
	}
	owner, _ := c.owner()
	logged := "on its stderr"
	if found, ok := service.Keeping(string(owner)); ok && found.HasService() {
		status.Log, logged = found.LogPath(), found.LogPath()
	}
	if status.Page = page; out.json {
		return out.object(status)
	}
	facts := [][]string{{"Serving", wire.ChoiceNames(status.Capabilities) + " on " + status.URL}, {"Since", status.StartedAt.Local().Format(time.DateTime)}, {"Owner's page", status.Page}}
	if status.Paused != nil {
		facts = append(facts, []string{"Paused", describePause(*status.Paused)})
	}
	facts = append(facts, tunnelFacts(status.Tunnel)...)
	if status.Pin != "" {
		facts = append(facts, []string{"Pin", status.Pin})
	}
	facts = append(facts, []string{"Log", logged})
	usage := [][]string{{"CALLER", "RUNS", "FAILED", "TOKENS", "USD"}}
	for _, used := range status.Usage {
		tokens, cost := "unknown", "unknown"
		if sum := used.InputTokens + used.OutputTokens; sum > 0 {
			tokens = fmt.Sprint(sum)
		}
		if used.CostUSD > 0 {
			cost = fmt.Sprintf("%.2f", used.CostUSD)
		}
		usage = append(usage, []string{used.Caller, fmt.Sprint(used.Runs), fmt.Sprint(used.Failed), tokens, cost})
	}
	shown := table(facts)
	for _, rows := range [][][]string{runRows(status.Runs...), usage} {
		if len(rows) > 1 {
			shown = append(append(shown, '\n'), table(rows)...)
		}
	}
	return out.write(shown)
}

func runRows(runs ...wire.OwnedRun) [][]string {
	rows := [][]string{{"RUN", "STATUS", "CALLER", "CAPABILITY", "REQUEST"}}
	for _, run := range runs {
		rows = append(rows, []string{run.RunID, run.Status, run.Caller, run.Capability, run.Preview})
	}
	return rows
}

func (c *statusCommand) showRun(out *output) error {
	var run wire.OwnedRun
	if err := c.manage(http.MethodGet, "/runs/"+url.PathEscape(c.RunID), nil, &run); err != nil {
		return err
	} else if out.json {
		return out.object(run)
	}
	shown := fmt.Sprintf("%s\n%s\n", table(runRows(run)), run.Input)
	for _, pair := range params.Pairs(run.Params) {
		shown += "Parameter: " + pair + "\n"
	}
	if run.OutputSchema != nil {
		shown += "Schema of the answer: " + string(run.OutputSchema) + "\n"
	}
	for _, file := range run.Attached {
		shown += fmt.Sprintf("Attached: %s (%d bytes)\n", filepath.Join(run.AttachedDir, file.Name), file.Size)
		// Marked, so that a file cannot pass for more of this report.
		for line := range strings.Lines(run.AttachedText[file.Name]) {
			shown += "  | " + strings.TrimSuffix(line, "\n") + "\n"
		}
	}
	if run.ChangesBase != "" {
		shown += "The caller's changes, from commit " + run.ChangesBase + ":\n" + run.Patch
	}
	return out.write([]byte(text.Printable(shown + describeOutcome(run))))
}

func describeOutcome(run wire.OwnedRun) (shown string) {
	add := func(label, content string) {
		if content != "" {
			shown += label + strings.TrimRight(content, "\n") + "\n"
		}
	}
	add("\nAsked: ", run.CreatedAt.Local().Format(time.DateTime))
	if run.Finished() && !run.StartedAt.IsZero() {
		add("Ran for: ", run.FinishedAt.Sub(run.StartedAt).String())
	}
	if run.Error != nil {
		add("Error: ", string(run.Error.Code)+": "+run.Error.Message)
		add("End of its output:\n", run.Error.Output)
	} else if run.Reply != nil {
		add("Answer:\n", run.Result)
	}
	add("End of its stderr:\n", run.Stderr)
	return shown
}

// decideCommand is approve or deny.
type decideCommand struct {
	decision string
	runArgument
	ownerFlags
}

func (c *decideCommand) run(out *output) error {
	var run wire.OwnedRun
	if err := c.manage(http.MethodPost, "/runs/"+url.PathEscape(c.RunID)+"/"+c.decision, nil, &run); err != nil {
		return err
	}
	run.Error = nil // the run's, which would read as this command's
	return out.show(run, [][]string{{run.RunID, map[string]string{"approve": "approved", "deny": "denied"}[c.decision]}})
}
