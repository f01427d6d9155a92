package wire

import (
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Unlike encoding/json, this library escapes only what JSON requires, matches
// field names exactly, and refuses broken UTF-8 instead of altering it.
var (
	writing = jsontext.AllowInvalidUTF8(true)
	reading = jsontext.AllowDuplicateNames(true)
)

// Marshal encodes one of relay's own shapes, which cannot fail.
func Marshal(value any) []byte {
	encoded, err := json.Marshal(value, writing)
	if err != nil {
		panic(err)
	}
	return encoded
}

// WriteLine writes value as one line of JSON.
func WriteLine(w io.Writer, value any) error {
	_, err := w.Write(append(Marshal(value), '\n'))
	return err
}

// Unmarshal decodes JSON, ignoring unknown fields.
func Unmarshal(data []byte, into any) error {
	return json.Unmarshal(data, into, reading)
}
