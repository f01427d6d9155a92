package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"relay/internal/text"
	"relay/internal/wire"
)

const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

// errInterrupted marks a failure that Ctrl-C caused.
var errInterrupted = errors.New("interrupted")

// output decides how results, warnings and failures are shown.
type output struct {
	// json is --json, read ahead of parsing so that it covers usage errors.
	json bool
	// person says that someone is reading stderr.
	person   bool
	warnings []string
}

func newOutput(args []string) *output {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	serving := len(args) > 0 && args[0] == "serve"
	json := !serving && (slices.Contains(args, "--json") || slices.Contains(args, "--json=true"))
	return &output{json: json, person: serving || !json && isTerminal(os.Stderr)}
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func (o *output) warn(format string, args ...any) {
	o.warnings = append(o.warnings, fmt.Sprintf(format, args...))
}

// object prints a success under --json, with the warnings so far.
func (o *output) object(value any) error {
	line := wire.Marshal(value)
	if len(o.warnings) > 0 {
		line = fmt.Appendf(line[:len(line)-1], `,"warnings":%s}`, wire.Marshal(o.warnings))
		o.warnings = nil
	}
	return o.write(append(line, '\n'))
}

func (o *output) write(result []byte) error {
	if _, err := os.Stdout.Write(result); err != nil {
		return wire.LocalError.Errorf("cannot write the result: %v", err).WithHint("send stdout somewhere that can be written")
	}
	return nil
}

// note tells the user something on stderr.
func (o *output) note(format string, args ...any) {
	fmt.Fprintln(os.Stderr, text.Printable(fmt.Sprintf(format, args...)))
}

// finish reports err, if there is one, and returns the exit code.
func (o *output) finish(err error) int {
	if err == nil {
		o.showWarnings()
		return 0
	}
	failure := wire.AsError(err, wire.LocalError)
	if o.person || !o.json && failure.Code == wire.UsageError {
		o.showWarnings()
		_, coded := errors.AsType[*wire.Error](err)
		o.explain(failure, coded)
	} else {
		_ = wire.WriteLine(os.Stderr, o.failureObject(failure))
	}
	switch {
	case errors.Is(err, errInterrupted):
		return exitInterrupted
	case failure.Code == wire.UsageError:
		return exitUsage
	}
	return exitFailed
}

func (o *output) showWarnings() {
	for _, warning := range o.warnings {
		o.note("relay: warning: %s", warning)
	}
}

// shownError has a null status where none applies.
type shownError struct {
	Status *int `json:"status"`
	*wire.Error
}

func (o *output) failureObject(failure *wire.Error) any {
	shown := shownError{Error: failure}
	if failure.Status != 0 {
		shown.Status = &failure.Status
	}
	return struct {
		Error    shownError `json:"error"`
		Warnings []string   `json:"warnings,omitempty"`
	}{shown, o.warnings}
}

func (o *output) explain(failure *wire.Error, coded bool) {
	if failure.Code == wire.UsageError || failure.Code == wire.LocalError {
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
