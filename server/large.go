package server

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"relay/caller/api"
	"relay/internal/text"
)

const (
	// A value larger than pieceBytes is escaped and sent a piece at a time. It
	// divides by 3, so that pieces of base64 join up.
	pieceBytes = 3 << 9
	// Only a value's first reader gets the large buffer, which saves system calls.
	largeBuffer, smallBuffer = 256 << 10, 16 << 10
	// A placeholder is a reply's random mark and a number, which make whole groups of base64.
	markLength, numberLength = 24, 8
)

// replyCache has one copy of each large value that is being sent, however many read it.
type replyCache struct {
	budget
	// reading lets one file at a time into memory before it is counted.
	reading sync.Mutex

	valuesMu sync.Mutex
	values   map[string]*cached
}

type cached struct {
	content string
	// readers counts by fairness key. Each caller is charged once.
	readers map[string]int
}

func (c *replyCache) hold(key, content string) (value *cached, first bool) {
	c.valuesMu.Lock()
	defer c.valuesMu.Unlock()
	if c.values == nil {
		c.values = map[string]*cached{}
	}
	if value = c.values[content]; value == nil {
		value, first = &cached{content: content, readers: map[string]int{}}, true
		c.values[content] = value
	}
	if value.readers[key]++; value.readers[key] == 1 {
		c.add(key, len(content))
	}
	return value, first
}

func (c *replyCache) drop(key string, value *cached) {
	c.valuesMu.Lock()
	defer c.valuesMu.Unlock()
	if value.readers[key]--; value.readers[key] == 0 {
		delete(value.readers, key)
		c.add(key, -len(value.content))
	}
	if len(value.readers) == 0 {
		delete(c.values, value.content)
	}
}

// replyWriter sends a caller's reply within its share of memory, and gives each
// write a deadline. JSON is encoded with placeholders for its large values (see
// protocol.Replies), and Write puts those back. A placeholder must lie within one Write.
type replyWriter struct {
	http.ResponseWriter
	cache *replyCache
	key   string

	mu      sync.Mutex
	mark    string
	count   int
	pending map[string]largeValue
	closed  bool
}

type largeValue struct {
	*cached
	binary, first bool
}

func (w *replyWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *replyWriter) Flush() { _ = w.FlushError() }

func (w *replyWriter) FlushError() error { return http.NewResponseController(w.ResponseWriter).Flush() }

func (w *replyWriter) placeholder(content string, binary bool) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pending == nil {
		w.mark, w.pending = rand.Text()[:markLength], map[string]largeValue{}
	}
	w.count++
	name := fmt.Sprintf("%s%0*x", w.mark, numberLength, w.count)
	if !w.closed { // a library's goroutine can outlive the request
		value, first := w.cache.hold(w.key, content)
		w.pending[name] = largeValue{value, binary, first}
	}
	return name
}

// Text ends its placeholder in a quote, whose backslashes show how often it has been escaped.
func (w *replyWriter) Text(content string) string {
	if len(content) <= pieceBytes {
		return content
	}
	return w.placeholder(content, false) + `"`
}

func (w *replyWriter) Bytes(content []byte) []byte {
	if len(content) <= pieceBytes {
		return content
	}
	decoded, _ := base64.StdEncoding.DecodeString(w.placeholder(string(content), true))
	return decoded
}

func (w *replyWriter) Reply(reply *api.Reply) {
	if reply != nil {
		reply.Result, reply.ResultBase64 = w.Text(reply.Result), w.Bytes(reply.ResultBase64)
	}
}

func (w *replyWriter) File(file io.Reader, size int64) ([]byte, error) {
	w.cache.reading.Lock()
	defer w.cache.reading.Unlock()
	content := make([]byte, size)
	if _, err := io.ReadFull(file, content); err != nil {
		return nil, err
	}
	return w.Bytes(content), nil
}

func (w *replyWriter) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, value := range w.pending {
		w.cache.drop(w.key, value.cached)
	}
	w.pending, w.closed = nil, true
}

// segment is encoded JSON, and the value that follows it, if any.
type segment struct {
	encoded []byte
	name    string
	largeValue
	// escapes is 2 for text in JSON that is itself in a string.
	escapes int
}

func (w *replyWriter) segments(p []byte) (all []segment) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.pending) > 0 {
		start := bytes.Index(p, []byte(w.mark))
		end := start + markLength + numberLength
		if start < 0 || end > len(p) {
			break
		}
		s := segment{encoded: p[:start], name: string(p[start:end]), escapes: 1}
		s.largeValue, p = w.pending[s.name], p[end:]
		if !s.binary {
			if bytes.HasPrefix(p, []byte(`\\\"`)) {
				s.escapes = 2
			}
			p = p[min(len(p), 2*s.escapes):]
		}
		all = append(all, s)
	}
	return append(all, segment{encoded: p})
}

func (w *replyWriter) sent(segments []segment) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, s := range segments {
		if value, held := w.pending[s.name]; held {
			delete(w.pending, s.name)
			w.cache.drop(w.key, value.cached)
		}
	}
}

func (s segment) appendPiece(buffer []byte, content string) (_ []byte, rest string) {
	if s.binary {
		n := min(len(content), pieceBytes)
		return base64.StdEncoding.AppendEncode(buffer, []byte(content[:n])), content[n:]
	}
	piece := text.Head(content, pieceBytes)
	if s.escapes == 2 {
		return appendEscaped(buffer, appendEscaped(nil, piece)), content[len(piece):]
	}
	return appendEscaped(buffer, piece), content[len(piece):]
}

func appendEscaped[T string | []byte](buffer []byte, content T) []byte {
	start := len(buffer)
	buffer, _ = jsontext.AppendQuote(buffer, content) // broken UTF-8 becomes U+FFFD
	return append(buffer[:start], buffer[start+1:len(buffer)-1]...)
}

func (w *replyWriter) Write(p []byte) (int, error) {
	if len(p) > unchargedBytes {
		// Whoever encoded it still has what it was made from.
		w.cache.add(w.key, 3*len(p))
		defer w.cache.add(w.key, -3*len(p))
	}
	segments := w.segments(p)
	defer w.sent(segments)
	var buffer []byte
	for _, s := range segments {
		if err := w.write(s.encoded); err != nil {
			return 0, err
		} else if s.cached == nil {
			continue
		}
		size := smallBuffer
		if s.first {
			size = min(max(len(s.content)/4, smallBuffer), largeBuffer)
		}
		if cap(buffer) < size {
			buffer = make([]byte, 0, size)
		}
		for rest := s.content; rest != ""; {
			// A byte grows to at most 7.
			if buffer, rest = s.appendPiece(buffer, rest); rest == "" || len(buffer) > size-7*pieceBytes-2 {
				if err := w.write(buffer); err != nil {
					return 0, err
				}
				buffer = buffer[:0]
			}
		}
	}
	return len(p), nil
}

func (w *replyWriter) write(p []byte) error {
	allowWrite(w.ResponseWriter, len(p))
	_, err := w.ResponseWriter.Write(p)
	return err
}

// writeShared sends a whole body from the one copy that all of its readers share.
func (w *replyWriter) writeShared(body []byte) {
	value, _ := w.cache.hold(w.key, string(body))
	defer w.cache.drop(w.key, value)
	allowWrite(w.ResponseWriter, len(value.content))
	_, _ = io.Copy(w.ResponseWriter, strings.NewReader(value.content))
}
