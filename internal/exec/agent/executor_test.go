package agent

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"relay/internal/engine"
	"relay/internal/exec/process"
	"relay/internal/files"
	"relay/internal/wire"
)

// faulty is an adapter for cat, with a reader that panics on request.
type faulty struct{}

func (faulty) facts() Facts                    { return Facts{} }
func (faulty) review(setup) ([]Caveat, error)  { return nil, nil }
func (faulty) needs(setup) needs               { return needs{} }
func (faulty) login(setup) (Login, error)      { return Login{}, errors.ErrUnsupported }
func (faulty) invoke(turn) (invocation, error) { return invocation{}, nil }
func (faulty) newReader() reader               { return faulty{} }

func (faulty) read(event []byte, into *report) bool {
	if bytes.Contains(event, []byte("panic")) {
		panic("a fault in the reader")
	}
	into.setAnswer("fine")
	into.finished = true
	return true
}

func TestAPanicFailsItsOwnRunAlone(t *testing.T) {
	cat, err := process.Find([]string{"cat"}, "")
	if err != nil {
		t.Skip(err)
	}
	var log strings.Builder
	e, err := engine.New(engine.Config{
		Executor: &Executor{config: Config{Homes: t.TempDir(), Scratch: t.TempDir(), MaxAnswerBytes: 100}, adapter: faulty{}, command: cat, runner: cat},
		Limits:   engine.Limits{ExecutionTimeout: time.Minute, QueueTimeout: time.Minute, RunTTL: time.Minute, MaxRequestBytes: 100, MaxOutputBytes: 100, MaxConcurrency: 1, MaxKeptRuns: 9, MaxKeptBytes: 1 << 20},
		Files:    &files.Area{MaxBytes: 1}, Log: slog.New(slog.NewTextHandler(&log, nil)), OnFinish: func(engine.Account) {},
	})
	if err != nil {
		t.Fatal(err)
	}
	defer e.Shutdown(t.Context())
	// With a line end it comes while the process runs, and without one after.
	for _, input := range []string{`{"panic":1}` + "\n", `{"panic":1}`, `{"a":1}`} {
		r, err := e.AsPublisher().Do(t.Context(), engine.Request{Request: wire.Request{Input: []byte(input)}})
		if err != nil {
			t.Fatal(err)
		}
		if failed := r.Summary().Error != nil; failed != strings.Contains(input, "panic") {
			t.Errorf("%q: got %+v", input, r.Summary())
		}
	}
	if strings.Count(log.String(), "a fault in the reader") != 2 {
		t.Errorf("the log lacks the faults: %s", &log)
	}
}
