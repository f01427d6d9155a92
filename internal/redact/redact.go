// Package redact masks secrets in text, also when they are split across writes.
package redact

import (
	"bytes"
	"io"
	"strings"
)

// Mask stands in for a secret.
const Mask = "[redacted]"

// Writer passes on everything but the secrets. It must be flushed.
type Writer struct {
	to      io.Writer
	secrets [][]byte
	// held is an ending that could turn out to be the start of a secret.
	held []byte
}

// NewWriter masks secrets, none of which may be empty, on the way to a writer
// that does not fail.
func NewWriter(to io.Writer, secrets []string) *Writer {
	w := &Writer{to: to}
	for _, secret := range secrets {
		w.secrets = append(w.secrets, []byte(secret))
	}
	return w
}

// String masks secrets in s.
func String(s string, secrets []string) string {
	var masked strings.Builder
	w := NewWriter(&masked, secrets)
	w.pass([]byte(s), len(s))
	return masked.String()
}

func (w *Writer) Write(p []byte) (int, error) {
	data := p
	if len(w.held) > 0 {
		data = append(w.held, p...)
	}
	w.pass(data, w.undecidedFrom(data))
	return len(p), nil
}

// Flush passes on what was held back.
func (w *Writer) Flush() { w.pass(w.held, len(w.held)) }

func (w *Writer) undecidedFrom(data []byte) int {
	from := len(data)
	for _, secret := range w.secrets {
		for i := max(0, len(data)-len(secret)+1); i < from; i++ {
			if bytes.HasPrefix(secret, data[i:]) {
				from = i
			}
		}
	}
	return from
}

// pass writes data up to decided, or to the end of a secret that starts before it.
func (w *Writer) pass(data []byte, decided int) {
	next := make([]int, len(w.secrets)) // where each secret occurs next
	for i := range next {
		next[i] = -1
	}
	done := 0
	for {
		start, end := decided, decided
		for i, secret := range w.secrets {
			if next[i] < done {
				next[i] = len(data)
				if at := bytes.Index(data[done:], secret); at >= 0 {
					next[i] = done + at
				}
			}
			if at := next[i]; at < decided && (at < start || at == start && at+len(secret) > end) {
				start, end = at, at+len(secret)
			}
		}
		if start > done {
			_, _ = w.to.Write(data[done:start])
		}
		if start == decided {
			w.held = bytes.Clone(data[max(done, decided):])
			return
		}
		_, _ = io.WriteString(w.to, Mask)
		done = end
	}
}
