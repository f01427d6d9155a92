// Package doctor checks what a relay would publish, or the way to one, and says what to fix.
package doctor

import (
	"errors"
	"fmt"

	"relay/caller/api"
)

// Statuses of a finding.
const (
	Passed = "ok"
	Warned = "warning"
	Failed = "failed"
)

// CheckAgain is the fix for a failure that names none.
const CheckAgain = "correct that, then run relay doctor again"

// Finding is the outcome of one check.
type Finding struct {
	Check   string `json:"check"`
	Status  string `json:"status"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitzero"`
}

// Findings are in the order of their checks.
type Findings []Finding

// Pass records that a check passed.
func (f *Findings) Pass(check, format string, args ...any) {
	*f = append(*f, Finding{check, Passed, fmt.Sprintf(format, args...), ""})
}

// Warn records something that works, but may not be meant.
func (f *Findings) Warn(check, message, fix string) {
	*f = append(*f, Finding{check, Warned, message, fix})
}

// Judge records err, or else that the check passed, and reports which.
func (f *Findings) Judge(check string, err error, format string, args ...any) (ok bool) {
	if err == nil {
		f.Pass(check, format, args...)
		return true
	}
	message, fix := err.Error(), CheckAgain
	if coded, ok := errors.AsType[*api.Error](err); ok {
		fix = coded.Hint
	}
	*f = append(*f, Finding{check, Failed, message, fix})
	return false
}
