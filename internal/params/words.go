package params

import (
	"fmt"
	"strings"
)

// Allowed says what a value must be, as in "an integer, at least 1".
func (p Param) Allowed() string {
	if p.Enum != nil {
		choices := make([]string, len(p.Enum))
		for i, choice := range p.Enum {
			choices[i] = string(encode(choice))
		}
		return "one of " + strings.Join(choices, ", ")
	}
	words := map[string]string{String: "a string", Integer: "an integer", Number: "a number", Boolean: "true or false", Array: "a list"}[p.Type]
	words += bound(", at least %s", p.Minimum) + bound(", more than %s", p.ExclusiveMinimum) + bound(", at most %s", p.Maximum) + bound(", less than %s", p.ExclusiveMaximum) +
		bound(", of length %s or more", p.MinLength) + bound(", of length %s or less", p.MaxLength) +
		bound(", of length %s or more", p.MinItems) + bound(", of length %s or less", p.MaxItems)
	if p.Pattern != "" {
		words += ", matching " + p.Pattern
	}
	if p.Items != nil {
		words += ", each item " + p.Items.Allowed()
	}
	return words
}

func bound[T any](format string, limit *T) string {
	if limit == nil {
		return ""
	}
	return fmt.Sprintf(format, encode(*limit))
}

// Summary is Allowed, and what happens without a value.
func (p Param) Summary() string {
	switch {
	case p.Default != nil:
		return fmt.Sprintf("%s (default %s)", p.Allowed(), encode(p.Default))
	case p.Optional:
		return p.Allowed() + " (optional)"
	}
	return p.Allowed() + " (required)"
}

// Pairs writes each value as name=JSON, on one line.
func Pairs(values []byte) (pairs []string) {
	members, _ := membersOf(values)
	for _, m := range members {
		pairs = append(pairs, m.name+"="+string(m.value))
	}
	return pairs
}

// Tell returns a request followed by its values, for an agent or a transcript.
func (s Set) Tell(request string, values []byte) string {
	members, _ := membersOf(values)
	if len(members) == 0 {
		return request
	} else if request != "" {
		request += "\n\n"
	}
	lines := []string{request + "Parameters:"}
	for _, m := range members {
		line := fmt.Sprintf("- %s: %s", m.name, m.value)
		if p := s.Find(m.name); p != nil && p.Description != "" {
			line += " (" + p.Description + ")"
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
