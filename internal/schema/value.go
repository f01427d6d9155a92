package schema

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

// The validator prints a value in each error, also in those that it then discards. These print briefly.
type (
	object map[string]any
	array  []any
)

func (object) String() string { return "an object" }
func (array) String() string  { return "an array" }

// decode reads valid JSON, and keeps integers of up to 64 bits exact.
func decode(valid []byte) (any, error) {
	return decodeNext(jsontext.NewDecoder(bytes.NewBuffer(valid)))
}

func decodeNext(from *jsontext.Decoder) (any, error) {
	token, err := from.ReadToken()
	if err != nil {
		return nil, err
	} else if from.StackDepth() > MaxDepth {
		return nil, fmt.Errorf("it is nested deeper than the limit of %d levels", MaxDepth)
	}
	switch token.Kind() {
	case '{':
		members := object{}
		for from.PeekKind() != '}' {
			if token, err = from.ReadToken(); err != nil {
				return nil, err
			}
			name := token.String()
			if members[name], err = decodeNext(from); err != nil {
				return nil, err
			}
		}
		_, err = from.ReadToken()
		return members, err
	case '[':
		items := array{}
		for from.PeekKind() != ']' {
			item, err := decodeNext(from)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		_, err = from.ReadToken()
		return items, err
	case '0':
		return number(token.String())
	case '"':
		return token.String(), nil
	case 't', 'f':
		return token.Bool(), nil
	}
	return nil, nil
}

func number(literal string) (any, error) {
	if n, err := strconv.ParseInt(literal, 10, 64); err == nil {
		return n, nil
	} else if n, err := strconv.ParseUint(literal, 10, 64); err == nil {
		return n, nil
	} else if n, err := strconv.ParseFloat(literal, 64); err == nil {
		return n, nil
	}
	return nil, fmt.Errorf("the number %.40s is too large", literal)
}
