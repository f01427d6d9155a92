package wire_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"relay/caller/api"
	"relay/internal/wire"
)

func TestARequestSurvivesTheRoundTrip(t *testing.T) {
	input := rapid.OneOf(rapid.Just([]byte(nil)), rapid.SliceOf(rapid.Byte()), rapid.Map(rapid.String(), func(s string) []byte { return []byte(s) }))
	rapid.Check(t, func(t *rapid.T) {
		sent := wire.Request{Input: input.Draw(t, "input"), NewConversation: rapid.Bool().Draw(t, "new")}
		if !sent.NewConversation {
			sent.ConversationID = rapid.String().Draw(t, "id")
		}
		got, err := wire.DecodeRequest(sent.Encode())
		if err != nil || !bytes.Equal(got.Input, sent.Input) || got.NewConversation != sent.NewConversation || got.ConversationID != sent.ConversationID {
			t.Fatalf("%s read as %+v, %v", sent.Encode(), got, err)
		}
	})
}

func TestOnlyWhatJSONRequiresIsEscaped(t *testing.T) {
	plain := rapid.StringOf(rapid.OneOf(rapid.RuneFrom([]rune("<>&/\u2028\u2029\x7f")), rapid.Rune()).
		Filter(func(r rune) bool { return r >= ' ' && r != '"' && r != '\\' }))
	rapid.Check(t, func(t *rapid.T) {
		s := plain.Draw(t, "s")
		for _, encoded := range [][]byte{wire.Request{Input: []byte(s)}.Encode(), wire.Marshal(api.Reply{Result: s})} {
			if !bytes.Contains(encoded, []byte(`:"`+s+`"`)) {
				t.Fatalf("encoded as %s", encoded)
			}
		}
	})
}

func TestARefusedBodyGetsTheRightCodeAndAMessage(t *testing.T) {
	name := rapid.SampledFrom([]string{"input", "input_base64", "new_conversation", "conversation_id", "other"})
	value := rapid.SampledFrom([]string{`""`, `"YQ=="`, `"!"`, `null`, `true`, `1e999`, `[]`, `[1]`, `{"a":1}`, `tru`, `"`})
	field := rapid.Custom(func(t *rapid.T) string { return fmt.Sprintf("%q:%s", name.Draw(t, "name"), value.Draw(t, "value")) })
	rapid.Check(t, func(t *rapid.T) {
		body := []byte("{" + strings.Join(rapid.SliceOfN(field, 0, 4).Draw(t, "fields"), ",") + "}")
		_, err := wire.DecodeRequest(body)
		if errors.Is(err, api.InvalidJSON) == json.Valid(body) || err != nil && err.Error() == "" {
			t.Fatalf("%s: %#v", body, err)
		}
	})
}

// A caller who waits less than the real time would be refused again.
func TestRetryAfterRoundsUp(t *testing.T) {
	for wait, want := range map[time.Duration]int{1: 1, time.Second: 1, time.Second + 1: 2} {
		if got := api.Busy.Errorf("").After(wait).RetryAfter; got != want {
			t.Errorf("%v became %d seconds", wait, got)
		}
	}
}

// One cause may stop many runs, and each adds its own run ID.
func TestAsErrorCopies(t *testing.T) {
	cause := api.ShuttingDown.Errorf("bye")
	if got := wire.AsError(fmt.Errorf("stopped: %w", cause), api.LocalError); got == cause || *got != *cause {
		t.Errorf("got %#v", got)
	}
}

func TestCheckKey(t *testing.T) {
	const key = "0123456789abcdef"
	for key, ok := range map[string]bool{
		key: true, "four words will do": true,
		key[1:]: false, strings.Repeat("é", 15): false, key + " ": false, key + "\n" + key: false,
	} {
		if err := wire.CheckKey(key); (err == nil) != ok {
			t.Errorf("%q: %v", key, err)
		}
	}
}
