package agent

import (
	"bytes"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"relay/internal/text"
	"relay/internal/wire"
)

const maxToolName = 80

// report gathers what a CLI says in one turn.
type report struct {
	thread   string
	answer   []byte
	finished bool
	failure  string
	usage    *wire.Usage

	maxAnswer int
	// lostLine says that a line too long to read came after the answer so far.
	lostLine bool
	onThread func(id string)
	progress func(line string)
}

func (r *report) started(thread string) {
	if r.thread == "" && thread != "" {
		r.thread = thread
		r.onThread(thread)
	}
}

func (r *report) setAnswer(answer string) {
	r.answer, r.lostLine = r.answer[:0], false
	r.extendAnswer(answer)
}

// extendAnswer keeps a little more than the limit, which is enough to break it.
func (r *report) extendAnswer(piece string) {
	if len(r.answer) <= r.maxAnswer {
		r.answer = append(r.answer, piece...)
	}
}

// usesTool reports only the tool's name: its input can quote what other tools read.
func (r *report) usesTool(name string) {
	r.setAnswer("") // what came before was an aside
	r.progress("using " + text.Head(strings.Join(strings.Fields(text.Printable(name)), " "), maxToolName))
}

func (r *report) spent(usage wire.Usage) {
	if r.usage == nil {
		r.usage = new(wire.Usage)
	}
	r.usage.Add(usage)
}

// eventWriter hands each line of stdout to an adapter.
type eventWriter struct {
	adapter  adapter
	report   *report
	line     []byte
	overlong bool
}

func (w *eventWriter) Write(p []byte) (int, error) {
	// Room for an answer that is all escapes, and for ordinary tool output.
	maxLine := 6*w.report.maxAnswer + 8<<20
	for piece := range bytes.Lines(p) {
		if w.overlong = w.overlong || len(w.line)+len(piece) > maxLine; !w.overlong {
			w.line = append(w.line, piece...)
		}
		if piece[len(piece)-1] == '\n' {
			w.endLine()
		}
	}
	return len(p), nil
}

func (w *eventWriter) endLine() {
	if w.overlong {
		w.report.lostLine = w.report.lostLine || !bytes.Contains(text.Head(w.line, 100), []byte(`"tool_result"`))
	} else if len(w.line) > 0 {
		w.adapter.read(w.line, w.report)
	}
	w.line, w.overlong = w.line[:0], false
}

// decode reads an event. Models do emit half characters, which must not cost the answer.
func decode[T any](line []byte) (event T, ok bool) {
	err := json.Unmarshal(line, &event, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	return event, err == nil
}
