package agent

import (
	"bytes"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"relay/internal/engine"
	"relay/internal/text"
)

const maxLogLine = 16 << 10

// lineWriter hands on each line, or the start of one that is longer than limit.
type lineWriter struct {
	limit  int
	onLine func(line []byte, whole bool)
	// onPanic, if set, is told of a panic of onLine, which comes on a goroutine that has a process to stop.
	onPanic func(error)
	// lock, if set, is held during a write.
	lock *sync.Mutex
	line []byte
	cut  bool
}

func (w *lineWriter) Write(p []byte) (int, error) {
	if w.lock != nil {
		w.lock.Lock()
		defer w.lock.Unlock()
	}
	for piece := range bytes.Lines(p) {
		fits := min(len(piece), w.limit-len(w.line))
		w.line, w.cut = append(w.line, piece[:fits]...), w.cut || fits < len(piece)
		if piece[len(piece)-1] == '\n' {
			w.endLine()
		}
	}
	return len(p), nil
}

func (w *lineWriter) endLine() {
	line, whole := w.line, !w.cut
	w.line, w.cut = w.line[:0], false
	if w.onPanic != nil {
		defer engine.Recover(w.onPanic)
	}
	if len(line) > 0 {
		w.onLine(line, whole)
	}
}

// eventsOf returns the writer for a CLI's stdout.
func eventsOf(events reader, into *report) *lineWriter {
	noisy, _ := events.(noisyReader)
	// Room for an answer that is all escapes, and for ordinary tool output.
	return &lineWriter{limit: 6*into.maxAnswer + 8<<20, onLine: func(line []byte, whole bool) {
		// A wrapper may have printed something before the event, with no line end.
		event := line[max(0, bytes.Index(line, []byte(`{"`))):]
		switch {
		case !whole && bytes.Contains(text.Head(line, 100), []byte(`"tool_result"`)):
		case noisy != nil && noisy.ignores(line, whole):
		case !whole:
			into.lost, into.garbled = overlong, true
		case !bytes.ContainsAny(line, `{}"`): // a notice, and no part of an event
		case event[0] != '{' || !jsontext.Value(event).IsValid(lenient) || !events.read(event, into):
			into.lost, into.garbled = unreadable, true
		}
	}}
}

// logOf returns the writer for a CLI's stderr.
func logOf(events reader, into *report) *lineWriter {
	log, readsLog := events.(logReader)
	return &lineWriter{limit: maxLogLine, onLine: func(line []byte, _ bool) {
		if readsLog {
			log.readLog(string(bytes.TrimRight(line, "\r\n")), into)
		}
	}}
}

// Models do emit half characters, which must not cost the answer.
var lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// decode reads an event. If a field has the wrong type, it returns the fields before it.
func decode[T any](line []byte) (event T, ok bool) {
	err := json.Unmarshal(line, &event, lenient)
	return event, err == nil
}
