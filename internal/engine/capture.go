package engine

import (
	"bytes"
	"strings"

	"relay/caller/api"
	"relay/internal/text"
)

// outputWriter logs stdout up to the limit, and stops the run past it.
type outputWriter struct {
	run      *run
	limit    int
	overflow error
}

func (w *outputWriter) Write(p []byte) (int, error) {
	if w.overflow != nil {
		return len(p), nil
	}
	w.run.update(func() {
		log := &w.run.body.Log
		fits := p[:min(len(p), w.limit-len(log.Output))]
		if size := len(log.Output) + len(fits); size > cap(log.Output) && len(log.Output) > 0 {
			// append grows a large slice by a quarter, and so copies it many times.
			log.Output = append(make([]byte, 0, min(2*size, w.limit)), log.Output...)
		}
		log.Output = append(log.Output, fits...)
		whole := text.WholeCharacters(log.Output)
		log.publish(len(whole))
		if len(fits) < len(p) {
			log.Output = whole
			w.overflow = api.OutputTooLarge.Errorf("the command wrote more than the limit of %d bytes (--max-output-bytes)", w.limit)
			w.run.stop(w.overflow)
		}
	})
	return len(p), nil
}

// stderrWriter keeps the end of stderr and, if that is shared, reports its lines.
type stderrWriter struct {
	text.TailBuffer
	report func(line string) // nil unless stderr is shared
	line   []byte
}

func (w *stderrWriter) Write(p []byte) (int, error) {
	for rest := p; w.report != nil && len(rest) > 0; {
		// A carriage return ends a line of a progress bar.
		end := bytes.IndexAny(rest, "\r\n")
		if end < 0 {
			w.extendLine(rest)
			break
		}
		w.extendLine(rest[:end])
		w.endLine()
		rest = rest[end+1:]
	}
	return w.TailBuffer.Write(p)
}

func (w *stderrWriter) extendLine(p []byte) {
	w.line = append(w.line, p[:min(len(p), maxProgressLine+1-len(w.line))]...)
}

func (w *stderrWriter) endLine() {
	if line := string(w.line); strings.TrimSpace(line) != "" {
		w.report(line)
	}
	w.line = w.line[:0]
}

func (r *run) progress(line string) {
	r.update(func() { r.body.Log.addProgress(line) })
}

type draftWriter struct{ run *run }

func (w draftWriter) Write(p []byte) (int, error) {
	w.run.update(func() { w.run.body.Log.addDraft(p) })
	return len(p), nil
}
