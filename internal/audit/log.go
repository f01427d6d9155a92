// Package audit records who ran what, and who was refused.
package audit

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"relay/caller/api"
	"relay/internal/auth"
	"relay/internal/engine"
	"relay/internal/redact"
	"relay/internal/text"
	"relay/internal/throttle"
	"relay/internal/wire"
)

const version = 1

// refusalRate keeps someone without a key from filling the disk.
var refusalRate = throttle.Rate{Burst: 1000, Interval: time.Second}

type line struct {
	Version    int       `json:"version"`
	Time       time.Time `json:"time"`
	Event      string    `json:"event"`
	Caller     string    `json:"caller,omitzero"`
	NamedKey   bool      `json:"named_key,omitzero"`
	Address    string    `json:"address,omitzero"`
	Capability string    `json:"capability,omitzero"`
	Route      string    `json:"route,omitzero"`
	Subject    string    `json:"subject,omitzero"`
	Outcome    string    `json:"outcome"`
	// Omitted counts the refusals since the last line that got none of their own.
	Omitted int `json:"omitted_refusals,omitzero"`
	*RunFields
}

// RunFields are those that only the line of a run has.
type RunFields struct {
	RunID           string         `json:"run_id"`
	DurationMS      int64          `json:"duration_ms"`
	InputBytes      int            `json:"input_bytes"`
	OutputBytes     int            `json:"output_bytes"`
	InputFileBytes  int64          `json:"input_file_bytes,omitzero"`
	OutputFileBytes int64          `json:"output_file_bytes,omitzero"`
	Usage           *api.Usage     `json:"usage,omitzero"`
	Params          jsontext.Value `json:"params,omitzero"`
	Input           *string        `json:"input,omitzero"`
	Output          *string        `json:"output,omitzero"`
}

// Log appends JSON lines to a file. On nil, its methods do nothing.
type Log struct {
	path        string
	withContent bool
	problems    *slog.Logger
	refusals    *throttle.Table

	mu      sync.Mutex
	omitted int
}

// Open checks that path can be appended to.
func Open(path string, withContent bool, problems *slog.Logger) (*Log, error) {
	l := &Log{path: path, withContent: withContent, problems: problems, refusals: throttle.NewTable()}
	if err := l.append(nil); err != nil {
		return nil, fmt.Errorf("cannot write the audit log (%w): give --audit-log a file in a folder that exists", err)
	}
	return l, nil
}

// append opens the file each time, so that it can be rotated by renaming.
func (l *Log) append(data []byte) error {
	file, err := os.OpenFile(l.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

func (l *Log) write(entry line) {
	l.mu.Lock()
	defer l.mu.Unlock()
	entry.Version, entry.Time, entry.Omitted, l.omitted = version, time.Now().UTC(), l.omitted, 0
	if err := l.append(append(wire.Marshal(entry), '\n')); err != nil {
		l.problems.Error("a line of the audit log was lost", "error", err)
	}
}

// Run records a finished run, with secrets masked.
func (l *Log) Run(a engine.Account, secrets []string) {
	if l == nil {
		return
	}
	fields := &RunFields{
		RunID: a.RunID, DurationMS: a.Duration.Milliseconds(), InputBytes: len(a.Input), OutputBytes: len(a.Output),
		InputFileBytes: wire.TotalSize(a.FilesIn), OutputFileBytes: wire.TotalSize(a.FilesOut), Usage: a.Usage,
		Params: engine.MaskParams(a.Params, secrets),
	}
	if l.withContent {
		fields.Input, fields.Output = new(redact.String(string(a.Input), secrets)), new(string(a.Output))
	}
	l.write(line{Event: "run", Caller: a.Caller, NamedKey: a.Named, Address: a.Address, Capability: a.Capability, Outcome: a.Outcome, RunFields: fields})
}

// Refusal records a request that was turned away. route is a pattern, never the caller's own text.
func (l *Log) Refusal(caller auth.Caller, capability, route string, code api.Code) {
	if l == nil {
		return
	}
	if l.refusals.Try(caller.Address, refusalRate, func() bool { return true }) > 0 {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.omitted++
		return
	}
	l.write(line{Event: "refusal", Caller: caller.Label, NamedKey: caller.Principal != nil, Address: caller.Address, Capability: capability, Route: route, Outcome: string(code)})
}

// Owner records what the relay's owner did to a key or a run.
func (l *Log) Owner(action, subject string) {
	if l != nil {
		l.write(line{Event: action, Subject: text.Head(subject, 200), Outcome: engine.OK})
	}
}
