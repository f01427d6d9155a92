package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"

	"relay/caller/api"
	"relay/internal/text"
	"relay/internal/wire"
)

const chartDays, chartWidth = 31, 40

type usageCommand struct {
	Since timeLimit `placeholder:"30d" help:"How far back to go, in whole calendar days."`
	CSV   bool      `name:"csv" help:"Print CSV, a row for each caller."`
	ownerFlags
}

func (c *usageCommand) run(out *output) error {
	if c.CSV && out.json {
		return api.UsageError.Errorf("--csv and --json are two formats: keep one")
	}
	path := "/usage"
	if c.Since > 0 {
		path += fmt.Sprintf("?since=%d", time.Duration(c.Since)/time.Second)
	}
	var report wire.UsageReport
	switch err := c.manage(http.MethodGet, path, nil, &report); {
	case err != nil:
		return err
	case out.json:
		return out.object(report)
	case c.CSV:
		return out.write(usageCSV(report.Callers))
	case len(report.Callers) == 0:
		return out.write([]byte("No runs since " + text.Printable(report.Since) + ".\n"))
	}
	shown := usageTable(report.Callers)
	if isTerminal(os.Stdout) {
		shown = fmt.Appendf(shown, "\n%s", usageChart(report))
	}
	return out.write(shown)
}

func usageTable(callers []wire.NamedUse) []byte {
	rows := [][]string{{"CALLER", "RUNS", "FAILURES", "RUN TIME", "TOKENS", "USD"}}
	for _, c := range callers {
		runTime := time.Duration(c.Seconds * float64(time.Second))
		if runTime = runTime.Round(time.Millisecond); runTime > 10*time.Second {
			runTime = runTime.Round(time.Second)
		}
		rows = append(rows, []string{
			c.Name, fmt.Sprint(c.Runs), fmt.Sprint(c.Failures), runTime.String(), reported("%d", c.Tokens, c.RunsWithoutTokens), reported("%.2f", c.CostUSD, c.RunsWithoutCost),
		})
	}
	return table(rows)
}

// reported marks a sum that leaves some runs out.
func reported[N int64 | float64](format string, sum *N, runsWithout int64) string {
	if sum == nil {
		return "unknown"
	} else if runsWithout > 0 {
		format += "+"
	}
	return fmt.Sprintf(format, *sum)
}

// usageChart has a bar for each of the latest days, from the first that had a run.
func usageChart(report wire.UsageReport) []byte {
	runs := map[string]int64{}
	for _, day := range report.Days {
		runs[day.Day] = day.Runs
	}
	today, _ := time.Parse(time.DateOnly, report.Until)
	var days []string
	var most int64
	for ago := chartDays - 1; ago >= 0; ago-- {
		day := today.AddDate(0, 0, -ago).Format(time.DateOnly)
		if most = max(most, runs[day]); most > 0 {
			days = append(days, day)
		}
	}
	rows := [][]string{{"DAY", "RUNS", ""}}
	for _, day := range days {
		rows = append(rows, []string{day, fmt.Sprint(runs[day]), strings.Repeat("█", int((runs[day]*chartWidth+most-1)/most))})
	}
	return table(rows)
}

func usageCSV(callers []wire.NamedUse) []byte {
	rows := [][]string{{"name", "runs", "failures", "seconds", "tokens", "input_tokens", "output_tokens", "cost_usd", "runs_without_tokens", "runs_without_cost"}}
	for _, c := range callers {
		rows = append(rows, []string{
			textCell(c.Name), numberCell(&c.Runs), numberCell(&c.Failures), numberCell(&c.Seconds), numberCell(c.Tokens), numberCell(c.InputTokens),
			numberCell(c.OutputTokens), numberCell(c.CostUSD), numberCell(&c.RunsWithoutTokens), numberCell(&c.RunsWithoutCost),
		})
	}
	var written bytes.Buffer
	_ = csv.NewWriter(&written).WriteAll(rows) // a buffer takes everything
	return written.Bytes()
}

// textCell keeps a spreadsheet from reading a name as a formula, a number or a date.
func textCell(name string) string {
	if name = text.Printable(name); strings.IndexFunc(name, unicode.IsLetter) != 0 {
		return "'" + name
	}
	return name
}

func numberCell[N int64 | float64](n *N) string {
	if n == nil {
		return ""
	}
	return strconv.FormatFloat(float64(*n), 'f', -1, 64)
}
