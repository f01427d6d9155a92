package main

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"relay/caller/api"
	"relay/internal/text"
)

type doctorCommand struct {
	Target     string `placeholder:"URL" help:"Check the way to this relay (default, without serve's arguments: RELAY_TARGET)."`
	Capability string `placeholder:"NAME" help:"Which of its capabilities, if it has several."`
	Pin        string `placeholder:"SHA256" help:"Trust only the server with this public key."`
	JSON       bool   `help:"Print the findings as one JSON object."`
	serveCommand
}

// Statuses of a finding.
const (
	passed = "ok"
	warned = "warning"
	failed = "failed"
)

type finding struct {
	Check   string `json:"check"`
	Status  string `json:"status"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitzero"`
}

type findings []finding

func (f *findings) pass(check, format string, args ...any) {
	*f = append(*f, finding{check, passed, fmt.Sprintf(format, args...), ""})
}

func (f *findings) warn(check, message, fix string) {
	*f = append(*f, finding{check, warned, message, fix})
}

// judge records err, or else that the check passed, and reports which.
func (f *findings) judge(check string, err error, format string, args ...any) (ok bool) {
	if err == nil {
		f.pass(check, format, args...)
		return true
	}
	message, fix := err.Error(), "correct that, then run relay doctor again"
	if coded, ok := errors.AsType[*api.Error](err); ok {
		fix = coded.Hint
	}
	*f = append(*f, finding{check, failed, message, fix})
	return false
}

func (c *doctorCommand) run(out *output) error {
	out.json = c.JSON
	var found findings
	publishing := c.Config != "" || !reflect.ValueOf(c.Spec).IsZero()
	listening := publishing || c.Host != defaultHost || c.Port != defaultPort || c.StateDir != ""
	if listening {
		if key := c.checkListening(&found); publishing {
			c.checkCapabilities(&found, key)
		}
	}
	if c.Target != "" || !listening {
		if err := c.checkCalling(&found); err != nil {
			return err
		}
	}
	return found.show(out)
}

func (f findings) show(out *output) (err error) {
	var failure error
	var lines strings.Builder
	for _, one := range f {
		fmt.Fprintf(&lines, "%-8s %-11s %s\n", one.Status, one.Check, one.Message)
		if one.Fix != "" {
			fmt.Fprintf(&lines, "%20s %s\n", "fix:", one.Fix)
		}
		if one.Status == failed && failure == nil {
			failure = api.CheckFailed.Errorf("the %s check failed: %s", one.Check, one.Message).WithHint("%s", one.Fix)
		}
	}
	if out.json {
		err = out.object(struct {
			OK       bool     `json:"ok"`
			Findings findings `json:"findings"`
		}{failure == nil, f})
	} else if err = out.write([]byte(text.Printable(lines.String()))); failure != nil {
		return errReported
	}
	return cmp.Or(err, failure)
}
