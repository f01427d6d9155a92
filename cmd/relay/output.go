package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"golang.org/x/term"

	"relay/caller/api"
	"relay/internal/redact"
	"relay/internal/text"
	"relay/internal/wire"
)

const (
	exitFailed      = 1
	exitUsage       = 2
	exitUnfinished  = 3
	exitInterrupted = 130
)

var (
	// errInterrupted marks a failure that Ctrl-C caused.
	errInterrupted = errors.New("interrupted")
	// errUnfinished ends a command that has said how to go on waiting.
	errUnfinished = errors.New("not finished yet")
	// errReported ends a command that has shown its failure in its own way.
	errReported = errors.New("already reported")
)

// output decides how results, warnings and failures are shown.
type output struct {
	// json is --json, read ahead of parsing so that it covers usage errors.
	json bool
	// person says that someone is reading stderr.
	person bool
	// lines says that stdout is JSON Lines, which must end with a done line about done.
	lines bool
	done  api.Run

	// terminal is set if stdout is one. Pipes and files get exact bytes.
	terminal *text.TerminalFilter

	status   statusLine
	warnings []string
	// lastWarning, if set, gets to warn just before the warnings are shown.
	lastWarning func()
}

func newOutput(args []string) *output {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	serving := len(args) > 0 && (args[0] == "serve" || args[0] == "up")
	json := !serving && (slices.Contains(args, "--json") || slices.Contains(args, "--json=true"))
	person := serving || !json && isTerminal(os.Stderr)
	json = json || len(args) > 0 && args[0] == "room"
	out := &output{json: json, person: person, status: statusLine{enabled: person}}
	if isTerminal(os.Stdout) {
		out.terminal = &text.TerminalFilter{}
	}
	return out
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func (o *output) warn(format string, args ...any) {
	o.warnings = append(o.warnings, fmt.Sprintf(format, args...))
}

func (o *output) takeWarnings() []string {
	if o.lastWarning != nil {
		o.lastWarning()
	}
	warnings := o.warnings
	o.warnings, o.lastWarning = nil, nil
	return warnings
}

// object prints a success as JSON, with the warnings so far.
func (o *output) object(value any) error {
	line := wire.Marshal(value)
	if warnings := o.takeWarnings(); len(warnings) > 0 {
		line = fmt.Appendf(line[:len(line)-1], `,"warnings":%s}`, wire.Marshal(warnings))
	}
	return o.write(append(line, '\n'))
}

// show prints value under --json, and otherwise rows as a table.
func (o *output) show(value any, rows [][]string) error {
	if o.json {
		return o.object(value)
	}
	return o.write(table(rows))
}

func table(rows [][]string) []byte {
	var laidOut bytes.Buffer
	columns := tabwriter.NewWriter(&laidOut, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = strings.Join(strings.Fields(text.Printable(cell)), " ")
		}
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	_ = columns.Flush()
	return laidOut.Bytes()
}

func (o *output) write(result []byte) error {
	o.status.hold()
	if o.terminal != nil && o.json {
		result = text.VisibleJSON(result)
	} else if o.terminal != nil {
		result = o.terminal.Filter(result)
	}
	if _, err := os.Stdout.Write(result); err != nil {
		return api.LocalError.Errorf("cannot write the result: %v", err).WithHint("send stdout somewhere that can be written")
	}
	if bytes.HasSuffix(result, []byte("\n")) {
		o.status.release()
	}
	return nil
}

// endAnswer keeps a colour that an answer left on from reaching what follows.
func (o *output) endAnswer() {
	if o.terminal != nil {
		_, _ = os.Stdout.Write(o.terminal.Flush())
	}
}

// note tells the user something on stderr.
func (o *output) note(format string, args ...any) {
	o.status.hold()
	defer o.status.release()
	fmt.Fprintln(os.Stderr, text.Printable(fmt.Sprintf(format, args...)))
}

// finish reports err, if there is one, and returns the exit code.
func (o *output) finish(err error) int {
	defer o.status.hold()
	o.endAnswer()
	if err == nil || errors.Is(err, errUnfinished) || errors.Is(err, errReported) {
		o.showWarnings()
	} else {
		o.report(err)
	}
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errUnfinished):
		return exitUnfinished
	case errors.Is(err, errInterrupted):
		return exitInterrupted
	case errors.Is(err, api.UsageError):
		return exitUsage
	}
	return exitFailed
}

func (o *output) report(err error) {
	failure := wire.AsError(err, api.LocalError)
	// A usage error quotes the argument that it is about, which may be a link.
	if before, _, found := strings.Cut(failure.Message, "key="); found && strings.Contains(before, "#") {
		failure.Message = before[:strings.LastIndex(before, "#")+1] + redact.Mask
	}
	misused := failure.Code == api.UsageError
	if o.person || !o.json && misused {
		o.showWarnings()
		_, coded := errors.AsType[*api.Error](err)
		o.explain(failure, coded)
		return
	}
	shown := shownFailure{Error: shownError{Error: failure}, Warnings: o.takeWarnings()}
	if failure.Status != 0 {
		shown.Error.Status = &failure.Status
	}
	writeJSONLine(os.Stderr, shown)
	if o.lines && !misused {
		o.done.Status = cmp.Or(o.done.Status, api.StatusFailed)
		writeJSONLine(os.Stdout, struct {
			api.Event
			shownFailure
		}{api.Event{Type: api.EventDone, Run: o.done}, shown})
	}
}

func writeJSONLine(file *os.File, value any) {
	_, _ = file.Write(append(text.VisibleJSON(wire.Marshal(value)), '\n'))
}

func (o *output) showWarnings() {
	for _, warning := range o.takeWarnings() {
		o.note("relay: warning: %s", warning)
	}
}

type shownFailure struct {
	Error    shownError `json:"error"`
	Warnings []string   `json:"warnings,omitempty"`
}

// shownError has a null status where none applies.
type shownError struct {
	Status *int `json:"status"`
	*api.Error
}

func (o *output) explain(failure *api.Error, coded bool) {
	if failure.Code == api.UsageError || failure.Code == api.LocalError {
		o.note("relay: %s", failure.Message)
	} else {
		o.note("relay: %s [%s]", failure.Message, failure.Code)
	}
	for _, detail := range [][2]string{{"output", failure.Output}, {"stderr", failure.Stderr}, {"run", failure.RunID}} {
		if value := strings.TrimSpace(detail[1]); value != "" {
			o.note("%s: %s", detail[0], strings.ReplaceAll(value, "\n", "\n  "))
		}
	}
	if coded {
		o.note("hint: %s", failure.Hint)
	}
}
