// Package protocol keeps large content out of the A2A and MCP libraries, which
// would hold several copies of it for as long as a call lasts.
package protocol

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-json-experiment/json/jsontext"

	"relay/caller/api"
	"relay/internal/wire"
)

const (
	// MaxEnvelopeBytes bounds a message without its content.
	MaxEnvelopeBytes = 256 << 10
	// MaxParts bounds the pieces of content in a message.
	MaxParts = 1024
	// maxBrokenBytes is how much of broken JSON a library sees, to word its own error.
	maxBrokenBytes = 1 << 10
)

// Replies shrinks what a reply is to carry. Each method returns a short
// placeholder for a large value, and the value is put back as the JSON is sent.
type Replies interface {
	Text(string) string
	Bytes([]byte) []byte
	// Reply replaces the result, in place.
	Reply(*api.Reply)
	// File is Bytes for content that has yet to be read.
	File(content io.Reader, size int64) ([]byte, error)
}

// Content says where a protocol's messages carry what is meant for the command.
type Content struct {
	// Depth is how many objects and arrays enclose it.
	Depth int
	// Placeholder returns the JSON to put in a value's place, or "" to leave it there.
	Placeholder func(at jsontext.Pointer, kind jsontext.Kind) string
}

// Message is a JSON-RPC request with its content lifted out.
type Message struct {
	// Envelope is what the library gets.
	Envelope []byte
	// Weight estimates the memory that the library needs for it.
	Weight int
	// Content has the lifted values, which are slices of the body.
	Content map[jsontext.Pointer]jsontext.Value
	// OnRelease, if set, is called when the body is no longer needed.
	OnRelease func()
}

// Release lets go of the body.
func (m *Message) Release() {
	if m.Content = nil; m.OnRelease != nil {
		m.OnRelease()
	}
}

// Split lifts the content out of a body, and bounds the rest.
func Split(body []byte, content Content) (*Message, error) {
	if _, err := wire.Measure(body); err != nil {
		return nil, err
	}
	m := &Message{Content: map[jsontext.Pointer]jsontext.Value{}}
	err := m.lift(body, content)
	if _, refused := errors.AsType[*api.Error](err); refused {
		return nil, err
	} else if err != nil {
		m.Envelope, m.Content = bytes.Clone(body[:min(len(body), maxBrokenBytes)]), nil
	}
	values, err := wire.CountValues(m.Envelope)
	m.Weight = 8*len(m.Envelope) + 128*values
	return m, err
}

func (m *Message) lift(body []byte, content Content) error {
	// The decoder reads a bytes.Buffer in place.
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	copied := 0
	for parts := 0; ; {
		if _, err := decoder.ReadToken(); err != nil {
			return err
		}
		depth, end := decoder.StackDepth(), int(decoder.InputOffset())
		if depth == 0 {
			end = len(bytes.TrimRight(body, " \t\r\n"))
		}
		if len(m.Envelope)+end-copied > MaxEnvelopeBytes || parts > MaxParts {
			return api.RequestTooLarge.Errorf("the message has more than %d parts, or more than %d bytes beside its content", MaxParts, MaxEnvelopeBytes).
				WithHint("send fewer parts and less metadata")
		} else if depth == 0 {
			m.Envelope = append(m.Envelope, body[copied:end]...)
			return nil
		}
		if kind, tokens := decoder.StackIndex(depth); depth != content.Depth || kind != '{' || tokens%2 == 0 {
			continue // not after a name
		}
		at := decoder.StackPointer()
		if placeholder := content.Placeholder(at, decoder.PeekKind()); placeholder != "" {
			value, err := decoder.ReadValue()
			if err != nil {
				return err
			}
			end = int(decoder.InputOffset())
			start := end - len(value)
			m.Envelope = append(append(m.Envelope, body[copied:start]...), placeholder...)
			m.Content[at], copied = body[start:end], end
			parts++
		}
	}
}
