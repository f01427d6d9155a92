package schema

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"relay/caller/api"
)

func compiled(t *testing.T, source string) *Schema {
	t.Helper()
	s, err := Compile([]byte(source))
	if err != nil {
		t.Fatalf("%.200s: %v", source, err)
	}
	return s
}

// doubling is a schema whose every level applies the next one twice.
func doubling(levels int) string {
	var defs strings.Builder
	for i := range levels {
		fmt.Fprintf(&defs, `"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]},`, i, i+1)
	}
	return fmt.Sprintf(`{"$ref":"#/$defs/d0","$defs":{%s"d%d":{}}}`, &defs, levels)
}

func TestASchemaThatCannotBeCheckedIsRefusedWithItsCause(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a schema was fetched") }))
	defer elsewhere.Close()
	for _, c := range [][2]string{
		{`"object"`, "must be a JSON object"},
		{`{"type":"object","type":"array"}`, "duplicate"},
		{`{"properties":{"a":{"type":"text"}}}`, `at #/properties/a, there is no type "text"`},
		{`{"required":"a"}`, "required cannot hold a JSON string"},
		{`{"allOf":[null]}`, "null is not a schema"},
		{`{"description":"` + strings.Repeat("x", MaxBytes) + `"}`, "32000 bytes"},
		{strings.Repeat(`{"not":`, MaxDepth) + "{}" + strings.Repeat("}", MaxDepth), "64 levels"},
		{`{"$ref":"` + elsewhere.URL + `"}`, "fetches nothing"},
		{`{"$id":"` + elsewhere.URL + `/a","items":{"$ref":"b"}}`, "fetches nothing"},
		{`{"$schema":"` + elsewhere.URL + `"}`, "not a draft"},
		{`{"$ref":"#/not"}`, "names no subschema"},
		{`{"$ref":"#"}`, "circle"},
		{`{"$REF":"#"}`, "circle"},
		{`{"items":{"$ref":"#/$defs/a%20b"},"$defs":{"a b":{"if":{"$ref":"#/items"}}}}`, "circle"},
		{`{"items":{"$id":"urn:a","$ref":"#"}}`, "$id at #/items"},
		{`{"$dynamicAnchor":"a","$dynamicRef":"#a"}`, "$dynamicRef"},
		{doubling(60), "10000 subschemas"},
		{`{"pattern":"(?=a)"}`, "RE2"},
		{`{"pattern":"` + strings.Repeat("a{1000}", 100) + `"}`, "repeats"},
		{`{"multipleOf":0.01}`, "exactly"},
		{`{"items":[{}]}`, "draft 7"},
	} {
		if _, err := Compile([]byte(c[0])); !errors.Is(err, api.InvalidRequest) || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.100s: want %q, got %v", c[0], c[1], err)
		}
	}
}

const tree = `{"type":"object","properties":{"n":{"type":"integer"},"kids":{"type":"array","items":{"$ref":"#"}}},"required":["n"]}`

func TestAnAnswerThatFitsComesBackAsWritten(t *testing.T) {
	rows := "[" + strings.Repeat(`{"n":1,"kids":[]},`, 50_000) + `{"n":2}]`
	for _, c := range [][3]string{
		{tree, "\ufeff{ \"n\": 1,\r\n \"kids\": [{\"n\": 2.0}] }\r\n", `{"n":1,"kids":[{"n":2.0}]}`},
		{tree, "Here it is:\n```json\n{\"n\": 1}\n```\nAnything else?", `{"n":1}`},
		{tree, `{"n":0,"kids":` + rows + `}`, `{"n":0,"kids":` + rows + `}`},
		{`{"uniqueItems":true}`, `[9007199254740993, 9007199254740992, 0.10, 1e2, 123456789012345678901234567890]`, `[9007199254740993,9007199254740992,0.10,1e2,123456789012345678901234567890]`},
		{`{"enum":[9007199254740993]}`, `9007199254740993`, `9007199254740993`},
		{`{"const":{"a":[1,null]}}`, `{"a":[1.0,null]}`, `{"a":[1.0,null]}`},
		{`{"$schema":"http://json-schema.org/draft-07/schema","$id":"a.json","items":[{"$ref":"#/definitions/a"}],"definitions":{"a":{"type":"null"}}}`, `[null,1]`, `[null,1]`},
		{`{"type":"string"}`, `"the \u0073ecret"`, `"the [redacted]"`},
		{`{}`, `null`, `null`},
	} {
		if got, err := compiled(t, c[0]).Check([]byte(c[1]), []string{"secret"}); err != nil || string(got) != c[2] {
			t.Errorf("%.100s: got %.100s, %v", c[1], got, err)
		}
	}
}

func TestAnyOtherAnswerIsAMismatchThatSaysWhy(t *testing.T) {
	nested := func(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }
	for _, c := range [][3]string{
		{tree, ``, "not one JSON value"},
		{tree, `Sure: {"n":1}`, "not one JSON value"},
		{tree, `{"n":1} {"n":2}`, "not one JSON value"},
		{tree, `{"n":"x","n":1}`, "duplicate"},
		{tree, "```\n{\"n\":1}\n```\nor\n```\n{\"n\":2}\n```", "not one JSON value"},
		{tree, `{"n":1,"kids":[{"n":null}]}`, `schema: at /properties/n: type: null has type "null", want "integer"`},
		{tree, `{}`, `missing properties: ["n"]`},
		{`{"const":9007199254740993}`, `9007199254740992`, "const"},
		{`{"minimum":0}`, `1e999`, "too large"},
		{`{}`, nested(MaxDepth + 1), "64 levels"},
		{`{"anyOf":[{"items":{"$ref":"#"}},{"items":{"$ref":"#"}}]}`, nested(60), "too long"},
		{`{"pattern":"(a?){1000}b"}`, `"` + strings.Repeat("a", 1<<20) + `"`, "too long"},
		{`{"anyOf":[` + strings.Repeat(`{"type":"null"},`, 1000) + `false]}`, `"` + strings.Repeat("a", 1<<20) + `"`, "too long"},
	} {
		if _, err := compiled(t, c[0]).Check([]byte(c[1]), nil); !errors.Is(err, api.SchemaMismatch) || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%.100s: want %q, got %v", c[1], c[2], err)
		}
	}
}

func TestOnlyASchemaThatAModelTakesIsOfferedToIt(t *testing.T) {
	closed := func(property string) string {
		return `{"type":"object","properties":{"a":` + property + `},"required":["a"],"additionalProperties":false}`
	}
	for _, c := range []struct {
		source       string
		strict, tool bool
	}{
		{closed(`{"type":["string","null"],"enum":["x",null]}`), true, true},
		{closed(`{"anyOf":[{"type":"null"},` + closed(`{"type":"integer"}`) + `]}`), true, true},
		{closed(`{"type":"array","items":{"$ref":"#"}}`), true, false},
		{closed(`{"type":"object"}`), false, true},
		{closed(`{"type":"array"}`), false, true},
		{closed(`{}`), false, true},
		{closed(`true`), false, true},
		{closed(`{"oneOf":[{"type":"null"}]}`), false, true},
		{closed(`{"type":"string","pattern":"(a+)+$"}`), false, false},
		{`{"type":"object","properties":{"a":{"type":"null"}},"additionalProperties":false}`, false, true},
		{`{"type":"object","properties":{"a b":{}}}`, false, false},
		{`{"type":"object","anyOf":[{}]}`, false, false},
		{`{"type":"array","items":{"type":"string"}}`, false, false},
	} {
		if s := compiled(t, c.source); s.Strict() != c.strict || (string(s.AsToolInput()) == c.source) != c.tool {
			t.Errorf("%s: strict is %v, and as a tool's input it is %s", c.source, s.Strict(), s.AsToolInput())
		}
	}
	declared := `{"type": "object", "$schema": "https://json-schema.org/draft/2020-12/schema", "title": "t"}`
	if got := string(compiled(t, declared).AsToolInput()); got != `{"type":"object","title":"t"}` {
		t.Errorf("claude rejects a declared draft, and would get %s", got)
	}
}

func FuzzCheck(f *testing.F) {
	f.Add(tree, `{"n":1,"kids":[{}]}`)
	f.Add(doubling(3), "```\n[1]\n```")
	f.Fuzz(func(t *testing.T, source, answer string) {
		s, err := Compile([]byte(source))
		if err != nil {
			return
		}
		_, _ = s.Strict(), s.AsToolInput()
		if value, err := s.Check([]byte(answer), nil); err == nil {
			if again, err := s.Check(value, nil); err != nil || string(again) != string(value) {
				t.Errorf("%s came back as %s, %v", value, again, err)
			}
		}
	})
}
