package schema

import (
	"bytes"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// A model's API fails the whole request over a schema outside its subset. So these err towards no.

// Strict reports whether OpenAI's strict mode takes the schema as it is.
func (s *Schema) Strict() bool {
	const maxLevels, maxEnum, maxListed = 10, 250, 15_000
	values := 0
	for _, n := range s.nodes {
		values += len(n.Enum)
		if !n.strict() || values > maxEnum || n.listed > maxListed || strings.Count(n.path, "/properties/")+strings.Count(n.path, "/items") >= maxLevels {
			return false
		}
	}
	return s.root.Type == "object" && s.root.AnyOf == nil
}

func (n *node) strict() bool {
	if n.written == nil {
		return strings.HasSuffix(n.path, "/additionalProperties") || strings.HasSuffix(n.path, "/additionalProperties/not")
	} else if n.Ref != "" {
		return len(n.written) == 1 && (n.Ref == "#" || strings.HasPrefix(n.Ref, "#/$defs/") && strings.Count(n.Ref, "/") == 2)
	}
	for keyword := range n.written {
		switch keyword {
		case "$schema", "$defs", "title", "description", "type", "enum", "const", "anyOf", "properties", "required", "additionalProperties",
			"items", "minItems", "maxItems", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf":
		default:
			return false
		}
	}
	is := func(name string) bool { return n.Type == name || slices.Contains(n.Types, name) }
	switch {
	case n.Type == "" && n.Types == nil:
		return n.AnyOf != nil && n.Properties == nil
	case n.AnyOf != nil, is("array") && n.Items == nil, (is("object") || is("array")) && (n.Enum != nil || n.Const != nil):
		return false
	case is("object"):
		required := slices.Compact(slices.Sorted(slices.Values(n.Required)))
		return n.written["additionalProperties"] == false && n.Properties != nil && len(required) == len(n.Properties) &&
			!slices.ContainsFunc(required, func(name string) bool { return n.Properties[name] == nil })
	}
	return true
}

// AsToolInput returns the schema as the input of one of Claude's tools, or nil if it cannot be that.
// Claude checks the input by draft 7 and with no bound on the work, which rules out patterns and recursion.
func (s *Schema) AsToolInput() []byte {
	root := s.root
	if root.Type != "object" || len(root.same)+len(root.anyOf) > 0 {
		return nil
	}
	for name := range root.Properties {
		if name == "" || len(name) > 64 || strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-") != "" {
			return nil
		}
	}
	room := 1000
	if !root.plain(&room) {
		return nil
	}
	return withoutMember(s.source, "$schema")
}

// plain runs out of room on a schema that recurs.
func (n *node) plain(room *int) bool {
	if *room--; *room < 0 || n.patternSize > 0 || len(n.leading) > 0 {
		return false
	}
	next := slices.Concat(n.same, n.anyOf, n.everyMember, n.everyItem, n.ofNames)
	for _, member := range n.members {
		next = append(next, member)
	}
	return !slices.ContainsFunc(next, func(sub *node) bool { return !sub.plain(room) })
}

// withoutMember keeps the order of the rest, in which a model writes its answer.
func withoutMember(compact []byte, unwanted string) []byte {
	from := jsontext.NewDecoder(bytes.NewBuffer(compact))
	_, _ = from.ReadToken()
	var kept [][]byte
	for from.PeekKind() == '"' {
		start := from.InputOffset()
		name, _ := from.ReadToken()
		wanted := name.String() != unwanted
		if _ = from.SkipValue(); wanted {
			kept = append(kept, bytes.TrimPrefix(compact[start:from.InputOffset()], []byte(",")))
		}
	}
	return slices.Concat([]byte("{"), bytes.Join(kept, []byte(",")), []byte("}"))
}
