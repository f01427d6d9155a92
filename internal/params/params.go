// Package params declares a capability's parameters, checks a caller's values, and puts them into a command.
package params

import (
	"cmp"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The types, as JSON Schema names them.
const (
	String  = "string"
	Integer = "integer"
	Number  = "number"
	Boolean = "boolean"
	Array   = "array"
)

const (
	maxParams    = 64
	maxNameBytes = 64
)

// Param is one parameter, in JSON Schema's words.
type Param struct {
	Name string `toml:"-" json:"-"`
	// Type is string, integer, number, boolean or array. An array has Items, of one of the other four.
	Type        string `toml:"type" json:"type"`
	Items       *Param `toml:"items" json:"items,omitzero"`
	Title       string `toml:"title" json:"title,omitzero"`
	Description string `toml:"description" json:"description,omitzero"`
	Enum        []any  `toml:"enum" json:"enum,omitzero"`
	// One without a Default is required, unless it is Optional.
	Default  any  `toml:"default" json:"default,omitzero"`
	Optional bool `toml:"optional" json:"-"`

	Minimum          *float64 `toml:"minimum" json:"minimum,omitzero"`
	Maximum          *float64 `toml:"maximum" json:"maximum,omitzero"`
	ExclusiveMinimum *float64 `toml:"exclusiveMinimum" json:"exclusiveMinimum,omitzero"`
	ExclusiveMaximum *float64 `toml:"exclusiveMaximum" json:"exclusiveMaximum,omitzero"`
	MinLength        *uint    `toml:"minLength" json:"minLength,omitzero"`
	MaxLength        *uint    `toml:"maxLength" json:"maxLength,omitzero"`
	Pattern          string   `toml:"pattern" json:"pattern,omitzero"`
	MinItems         *uint    `toml:"minItems" json:"minItems,omitzero"`
	MaxItems         *uint    `toml:"maxItems" json:"maxItems,omitzero"`
}

// Set is a capability's parameters, in their declared order.
type Set []Param

// Required reports whether a caller must give it.
func (p Param) Required() bool { return p.Default == nil && !p.Optional }

// Variable is the name of the environment variable that holds its value.
func (p Param) Variable() string {
	return "RELAY_PARAM_" + strings.ToUpper(strings.ReplaceAll(p.Name, "-", "_"))
}

// scalar returns what each single value must be.
func (p Param) scalar() Param {
	if p.Items != nil {
		return *p.Items
	}
	return p
}

// Find returns nil if none has that name.
func (s Set) Find(name string) *Param {
	if i := slices.IndexFunc(s, func(p Param) bool { return p.Name == name }); i >= 0 {
		return &s[i]
	}
	return nil
}

// Check refuses a declaration that is unclear, or that no value could meet.
func (s Set) Check() error {
	if len(s) > maxParams {
		return fmt.Errorf("there are %d parameters: declare at most %d", len(s), maxParams)
	}
	for i, p := range s {
		if !validName(p.Name) {
			return fmt.Errorf("the parameter %q needs another name: a letter, then up to %d letters, digits, _ or -", p.Name, maxNameBytes-1)
		} else if twin := slices.IndexFunc(s[:i], func(other Param) bool { return other.Variable() == p.Variable() }); twin >= 0 {
			return fmt.Errorf("the parameters %s and %s would both be %s: rename one", s[twin].Name, p.Name, p.Variable())
		} else if err := p.check(); err != nil {
			return fmt.Errorf("the parameter %s: %w", p.Name, err)
		}
	}
	return nil
}

func validName(name string) bool {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	return name != "" && len(name) <= maxNameBytes && strings.Contains(letters, name[:1]) && strings.Trim(name, letters+"0123456789_-") == ""
}

func (p Param) check() error {
	lower, upper := cmp.Or(p.Minimum, p.ExclusiveMinimum), cmp.Or(p.Maximum, p.ExclusiveMaximum)
	_, unwritable := json.Marshal(p)
	_, badPattern := regexp.Compile(p.Pattern)
	switch {
	case !slices.Contains([]string{String, Integer, Number, Boolean, Array}, p.Type):
		return errors.New(`its type must be "string", "integer", "number", "boolean" or, for a list, "array"`)
	case p.Type == Array && (p.Items == nil || p.Items.Type == Array || p.Items.Default != nil || p.Items.Optional || p.Enum != nil):
		return errors.New(`a list says what it holds, as in items = { type = "string" }; enum goes in items, and default and optional beside it`)
	case p.Type != Array && (p.Items != nil || p.MinItems != nil || p.MaxItems != nil):
		return errors.New(`items, minItems and maxItems are for type = "array"`)
	case p.Type != String && (p.Pattern != "" || p.MinLength != nil || p.MaxLength != nil):
		return errors.New(`pattern, minLength and maxLength are for type = "string"`)
	case p.Type != Integer && p.Type != Number && (lower != nil || upper != nil):
		return errors.New(`a minimum or maximum is for type = "integer" or "number"`)
	case p.Minimum != nil && p.ExclusiveMinimum != nil || p.Maximum != nil && p.ExclusiveMaximum != nil:
		return errors.New("it has both a bound and an exclusive one on the same side: keep one")
	case reversed(lower, upper) || reversed(p.MinLength, p.MaxLength) || reversed(p.MinItems, p.MaxItems):
		return errors.New("its least is more than its most: swap them")
	case p.Enum != nil && len(p.Enum) == 0:
		return errors.New("its enum is empty: list the values, or leave it out")
	case unwritable != nil:
		return errors.New("it has a value that JSON cannot hold, such as inf or nan: leave that out")
	case badPattern != nil:
		return fmt.Errorf("its pattern is not a regular expression in RE2's syntax: %w", badPattern)
	}
	if p.Items != nil {
		if err := p.Items.check(); err != nil {
			return fmt.Errorf("items: %w", err)
		}
	}
	unlisted := p
	unlisted.Enum = nil
	for _, choice := range p.Enum {
		if _, ok := unlisted.accept(encode(choice)); !ok {
			return fmt.Errorf("its enum has %s, which is not %s", encode(choice), unlisted.Allowed())
		}
	}
	if _, ok := p.accept(encode(p.Default)); p.Default != nil && !ok {
		return fmt.Errorf("its default, %s, is not %s", encode(p.Default), p.Allowed())
	}
	return nil
}

func reversed[T cmp.Ordered](least, most *T) bool {
	return least != nil && most != nil && *least > *most
}

func encode(value any) jsontext.Value {
	encoded, _ := json.Marshal(value) // check has refused what cannot be
	return encoded
}

// member is a name and its value. A slice of them keeps the order that a map would lose.
type member struct {
	name  string
	value jsontext.Value
}

func objectOf(members []member) jsontext.Value {
	object := []byte{'{'}
	for i, m := range members {
		if i > 0 {
			object = append(object, ',')
		}
		object = append(append(append(object, encode(m.name)...), ':'), m.value...)
	}
	return append(object, '}')
}

func membersOf(object []byte) (members []member, err error) {
	if len(object) == 0 {
		return nil, nil
	}
	decoder := jsontext.NewDecoder(strings.NewReader(string(object)))
	if token, err := decoder.ReadToken(); err != nil || token.Kind() != '{' {
		return nil, errors.New("it is not an object")
	}
	for decoder.PeekKind() != '}' {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		name := token.String()
		value, err := decoder.ReadValue()
		if err != nil {
			return nil, err
		}
		members = append(members, member{name, value.Clone()})
	}
	return members, nil
}

type schema struct {
	Type                 string         `json:"type"`
	Properties           jsontext.Value `json:"properties"`
	Required             []string       `json:"required,omitempty"`
	AdditionalProperties bool           `json:"additionalProperties"`
}

// Schema returns the JSON Schema that a card has, or nil for an empty set.
func (s Set) Schema() *stdjson.RawMessage {
	if len(s) == 0 {
		return nil
	}
	var properties []member
	var required []string
	for _, p := range s {
		if properties = append(properties, member{p.Name, encode(p)}); p.Required() {
			required = append(required, p.Name)
		}
	}
	return new(stdjson.RawMessage(encode(schema{Type: "object", Properties: objectOf(properties), Required: required})))
}

// FromSchema reads a card's parameters. It leaves out what no relay would declare.
func FromSchema(raw *stdjson.RawMessage) (s Set) {
	var read schema
	if raw == nil || json.Unmarshal(*raw, &read) != nil {
		return nil
	}
	properties, _ := membersOf(read.Properties)
	for _, m := range properties[:min(len(properties), maxParams)] {
		p := Param{Name: m.name}
		if validName(m.name) && json.Unmarshal(m.value, &p) == nil {
			p.Optional = p.Default == nil && !slices.Contains(read.Required, p.Name)
			s = append(s, p)
		}
	}
	return s
}
