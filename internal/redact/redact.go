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
	secrets []secret
	// held is an ending that could turn out to be the start of a secret.
	held []byte
}

// NewWriter masks secrets, none of which may be empty, and any key that relay
// issues, on the way to a writer that does not fail.
func NewWriter(to io.Writer, secrets []string) *Writer {
	w := &Writer{to: to, secrets: []secret{issuedKey}}
	for _, text := range secrets {
		w.secrets = append(w.secrets, secret{text: []byte(text)})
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
		for i := max(0, len(data)-secret.size()+1); i < from; i++ {
			if secret.begunBy(data[i:]) {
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
				next[i] = secret.index(data, done)
			}
			if at := next[i]; at < decided && (at < start || at == start && at+secret.size() > end) {
				start, end = at, at+secret.size()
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
