package schema

import (
	"bytes"
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"relay/caller/api"
	"relay/internal/redact"
)

// Check returns the value in an answer, on one line and with its numbers as
// they were written. It fails with SCHEMA_MISMATCH.
func (s *Schema) Check(answer []byte, secrets []string) ([]byte, error) {
	found := jsontext.Value(bytes.Clone(unwrap(answer)))
	err := found.Format()
	if err == nil {
		// An escape may have hidden a secret until now.
		found = jsontext.Value(redact.String(string(found), secrets))
		err = found.Format()
	}
	if err != nil {
		return nil, api.SchemaMismatch.Errorf("the answer is not one JSON value: %s", strings.TrimPrefix(brief(err), "jsontext: "))
	}
	value, err := decode(found)
	if err == nil {
		err = s.validate(value)
	}
	if err != nil {
		return nil, api.SchemaMismatch.Errorf("the answer does not fit the schema: %s", brief(err))
	}
	return found, nil
}

func (s *Schema) validate(value any) error {
	var work estimate
	if work.visit(s.root, value); work.exceeded() {
		return errors.New("checking it would take too long; ask for less, or use fewer alternatives and patterns")
	}
	err := s.resolved.Validate(value)
	// Each subschema on the way has added its path, and only the last is news.
	for inner := errors.Unwrap(err); errors.Unwrap(inner) != nil; inner = errors.Unwrap(inner) {
		err = inner
	}
	if err != nil {
		return errors.New(strings.NewReplacer("validating ", "at ", "<invalid reflect.Value>", "null", "<anonymous schema> ", "", "<anonymous schema>", "its subschemas").Replace(err.Error()))
	}
	return nil
}

// unwrap takes the answer out of a Markdown code block, if it has just one, as models often add it.
func unwrap(answer []byte) []byte {
	answer = bytes.TrimSpace(bytes.TrimPrefix(answer, []byte("\ufeff")))
	var fences [][2]int
	at := 0
	for line := range bytes.Lines(answer) {
		if bytes.HasPrefix(bytes.TrimSpace(line), []byte("```")) { // no line of JSON starts so
			if fences = append(fences, [2]int{at, at + len(line)}); len(fences) > 2 {
				break
			}
		}
		at += len(line)
	}
	if len(fences) != 2 {
		return answer
	}
	return answer[fences[0][1]:fences[1][0]]
}
