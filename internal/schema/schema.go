// Package schema checks an answer against a caller's JSON Schema. The validator
// cannot be stopped once begun, so its work is bounded beforehand.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"

	"relay/caller/api"
)

const (
	// MaxBytes, which counts no white space, lets a schema fit in a variable on Windows.
	MaxBytes = 32_000
	// MaxDepth bounds the nesting of arrays and objects, in a schema and in an answer.
	MaxDepth = 64
)

// Schema is one that relay can check answers against.
type Schema struct {
	source   jsontext.Value
	root     *node
	nodes    []*node
	resolved *jsonschema.Resolved
}

// Compile fails with INVALID_REQUEST. It fetches nothing.
func Compile(source []byte) (*Schema, error) {
	s := &Schema{source: slices.Clone(source)}
	if err := s.compile(); err != nil {
		return nil, api.InvalidRequest.Errorf("output_schema cannot be used: %s", brief(err)).
			WithHint(`nothing ran; send a self-contained JSON Schema, of draft 2020-12 or 7, such as {"type":"object"}`)
	}
	return s, nil
}

// JSON returns the schema on one line.
func (s *Schema) JSON() []byte { return s.source }

func (s *Schema) compile() error {
	if err := s.source.Format(); err != nil {
		return err
	} else if len(s.source) > MaxBytes {
		return fmt.Errorf("it is longer than the limit of %d bytes", MaxBytes)
	} else if kind := s.source.Kind(); kind != '{' && kind != 't' {
		return errors.New("it must be a JSON object")
	}
	s.source = slices.Clone(s.source) // without the room that white space took
	exact, err := decode(s.source)
	if err != nil {
		return err
	}
	root := new(jsonschema.Schema)
	if err := json.Unmarshal(s.source, root); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
			return fmt.Errorf("%s cannot hold a JSON %s", wrong.Field[strings.LastIndex(wrong.Field, ".")+1:], wrong.Value)
		}
		return err
	}
	if root.Schema, err = draftOf(root.Schema); err != nil {
		return err
	}
	if s.nodes, err = graphOf(root, exact); err != nil {
		return err
	}
	s.root = s.nodes[0]
	s.resolved, err = root.Resolve(nil) // with no loader
	return err
}

const draft7 = "http://json-schema.org/draft-07/schema#"

// draftOf returns the validator's name for a draft, which is empty for the latest.
func draftOf(declared string) (string, error) {
	_, name, _ := strings.Cut(strings.TrimSuffix(declared, "#"), "://json-schema.org/")
	switch {
	case declared == "", name == "schema", name == "draft/2020-12/schema":
		return "", nil
	case name == "draft-07/schema", name == "draft-06/schema", name == "draft-04/schema":
		return draft7, nil
	}
	return "", fmt.Errorf("$schema names %q, which is not a draft that relay knows", declared)
}

// brief keeps both ends of a long message, as the validator's have the place first and the cause last.
func brief(err error) string {
	const half = 300
	message := strings.Join(strings.Fields(err.Error()), " ")
	if len(message) > 2*half {
		message = strings.ToValidUTF8(message[:half]+" ... "+message[len(message)-half:], "")
	}
	return message
}
