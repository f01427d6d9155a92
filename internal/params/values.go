package params

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"relay/caller/api"
	"relay/internal/text"
)

// MaxBytes bounds the JSON of one request's values, which must fit in a command line.
const MaxBytes = 32 << 10

// Bind checks the values that a caller gave, and returns them in one spelling, in
// declared order and with defaults. earlier, those of the turn before, stand in
// for any not named. A null is as good as no value, and so drops an earlier one.
func (s Set) Bind(given, earlier []byte) (jsontext.Value, error) {
	if len(given) > MaxBytes {
		return nil, errTooLarge()
	}
	members, err := membersOf(given)
	if err != nil {
		return nil, api.InvalidParams.Errorf("params must be a JSON object that names each parameter once, in UTF-8").WithHint(`send it as in "params":{"NAME":"VALUE"}`)
	}
	for _, m := range members {
		if s.Find(m.name) == nil {
			return nil, s.Unknown(m.name)
		}
	}
	if len(s) == 0 {
		return nil, nil
	}
	kept, _ := membersOf(earlier)
	members = append(members, kept...)
	var bound []member
	for _, p := range s {
		value := valueOf(members, p.Name)
		if value == nil || value.Kind() == 'n' {
			if p.Required() {
				return nil, refuse(p.Name, "the parameter %s is missing: it must be %s", p.Name, p.Allowed())
			} else if p.Default == nil {
				continue
			}
			value = encode(p.Default)
		}
		accepted, ok := p.accept(value)
		if !ok {
			return nil, p.wrong(value)
		}
		bound = append(bound, member{p.Name, accepted})
	}
	if object := objectOf(bound); len(object) <= MaxBytes {
		return object, nil
	}
	return nil, errTooLarge()
}

func valueOf(members []member, name string) jsontext.Value {
	if i := slices.IndexFunc(members, func(m member) bool { return m.name == name }); i >= 0 {
		return members[i].value
	}
	return nil
}

func errTooLarge() error {
	return api.InvalidParams.Errorf("the parameters are larger than the limit of %d bytes", MaxBytes).WithHint("send long text as the input, or as a file")
}

func refuse(name, format string, args ...any) *api.Error {
	refusal := api.InvalidParams.Errorf(format, args...)
	refusal.Param = name
	return refusal
}

// Unknown is the refusal of a name that is not declared.
func (s Set) Unknown(name string) *api.Error {
	name = text.Head(name, maxNameBytes)
	if len(s) == 0 {
		return refuse(name, "there is no parameter %q: this capability takes none", name).WithHint("leave it out, and say what you want in the input")
	}
	names := make([]string, len(s))
	for i, p := range s {
		names[i] = p.Name
	}
	return refuse(name, "there is no parameter %q: this capability takes %s", name, strings.Join(names, ", "))
}

func (p Param) wrong(value jsontext.Value) *api.Error {
	const shownBytes = 80
	shown := text.Printable(text.Head(string(value), shownBytes))
	if bytes.Contains(value, []byte(`\u0000`)) {
		shown = "text with a NUL character"
	} else if len(value) > shownBytes {
		shown += "..."
	}
	return refuse(p.Name, "the parameter %s must be %s, not %s", p.Name, p.Allowed(), shown)
}

// accept returns an allowed value in its one spelling.
func (p Param) accept(value jsontext.Value) (accepted jsontext.Value, ok bool) {
	if accepted, ok = p.acceptType(value); !ok || p.Enum == nil {
		return accepted, ok
	}
	return accepted, slices.ContainsFunc(p.Enum, func(choice any) bool { return bytes.Equal(encode(choice), accepted) })
}

func (p Param) acceptType(value jsontext.Value) (jsontext.Value, bool) {
	switch kind := value.Kind(); {
	case p.Type == Boolean:
		return value, kind == 't' || kind == 'f'
	case p.Type == String && kind == '"':
		words := word(value)
		matches := p.Pattern == ""
		if !matches {
			matches, _ = regexp.MatchString(p.Pattern, words)
		}
		return encode(words), matches && !strings.ContainsRune(words, 0) && within(uint(utf8.RuneCountInString(words)), p.MinLength, p.MaxLength)
	case (p.Type == Integer || p.Type == Number) && kind == '0':
		return p.acceptNumber(string(value))
	case p.Type == Array && kind == '[':
		items := itemsOf(value)
		for i, item := range items {
			var ok bool
			if items[i], ok = p.Items.accept(item); !ok {
				return nil, false
			}
		}
		return encode(items), within(uint(len(items)), p.MinItems, p.MaxItems)
	}
	return nil, false
}

func (p Param) acceptNumber(digits string) (jsontext.Value, bool) {
	number, err := strconv.ParseFloat(digits, 64)
	ok := err == nil && within(number, p.Minimum, p.Maximum) &&
		(p.ExclusiveMinimum == nil || number > *p.ExclusiveMinimum) && (p.ExclusiveMaximum == nil || number < *p.ExclusiveMaximum)
	if whole, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return encode(whole), ok
	} else if number == math.Trunc(number) && math.Abs(number) < 1<<53 { // as JSON Schema has it, 4.0 is an integer
		return encode(int64(number)), ok
	}
	return encode(number), ok && p.Type == Number
}

func within[T uint | float64](n T, least, most *T) bool {
	return !reversed(least, &n) && !reversed(&n, most)
}

// itemsOf returns a list's items, or else the one value.
func itemsOf(value jsontext.Value) (items []jsontext.Value) {
	if value.Kind() != '[' {
		return []jsontext.Value{value}
	}
	_ = json.Unmarshal(value, &items) // it has been read once
	return items
}

// word is a value as a command gets it: a string's text, or else its JSON.
func word(value jsontext.Value) string {
	if unquoted, err := jsontext.AppendUnquote(nil, value); err == nil {
		return string(unquoted)
	}
	return string(value)
}

// Parse reads NAME=VALUE pairs from a command line. A list takes one item a pair, or a JSON array.
func (s Set) Parse(pairs []string) (map[string]any, error) {
	values, lists := map[string]any{}, map[string][]jsontext.Value{}
	for _, pair := range pairs {
		name, written, _ := strings.Cut(pair, "=")
		name = strings.TrimSpace(name)
		p := s.Find(name)
		if p == nil {
			return nil, s.Unknown(name)
		} else if !utf8.ValidString(written) {
			return nil, refuse(name, "the parameter %s is not UTF-8 text", name)
		}
		value := jsontext.Value(strings.TrimSpace(written))
		isList := p.Type == Array && value.Kind() == '[' && value.IsValid()
		if !isList && (p.scalar().Type == String || !value.IsValid()) {
			value = encode(written) // the relay says so if that is the wrong type
		}
		if p.Type == Array {
			lists[name] = append(lists[name], itemsOf(value)...)
			value = encode(lists[name])
		} else if values[name] != nil {
			return nil, refuse(name, "the parameter %s is given twice, and is not a list", name).WithHint("keep one of them")
		}
		values[name] = value
	}
	return values, nil
}
