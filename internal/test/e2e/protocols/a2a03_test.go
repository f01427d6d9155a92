package protocols_test

import (
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

// send03 is a message/send with these fields in its message.
func send03(fields string) string {
	return `{"jsonrpc":"2.0","id":"x","method":"message/send","params":{"message":{"kind":"message","messageId":"1","role":"user",` + fields + `}}}`
}

func TestTheJavaScriptClientOfA2A03(t *testing.T) {
	t.Parallel()
	relay, _ := testkit.ServeScript(t, `cp -R "$RELAY_INPUT_DIR"/. "$RELAY_OUTPUT_DIR"; `+obey, "--files")
	node(t, "a2a03.mjs", "URL="+relay.URL)
}

func TestA2A03NamesEachMistake(t *testing.T) {
	t.Parallel()
	relay, _ := testkit.ServeScript(t, obey, "--files")
	url := relay.URL + "/a2a"
	for part, want := range map[string]string{
		`{"kind":"text"}`:                      "exactly one of",
		`null`:                                 "exactly one of",
		`"hello"`:                              "must be objects",
		`{"kind":"text","text":5}`:             "-32602",
		`{"kind":"file","file":"a"}`:           "must be like",
		`{"kind":"file","file":{"name":"a"}}`:  "must be like",
		`{"kind":"file","file":{"bytes":"?"}}`: "not base64",
		`{"kind":"file","file":{"uri":"` + relay.URL + `"}}`:                  "never fetches",
		`{"kind":"file","file":{"name":"../a","bytes":"AAAA"}}`:               "-32602",
		`{"kind":"file","file":{"name":"` + strings.Repeat("a", 5000) + `"}}`: "too long",
	} {
		contains(t, post(t, url, send03(`"parts":[`+part+`]`)), `"id":"x"`, `"error"`, want)
	}
	hello := send03(`"parts":[{"kind":"text","text":"hello ` + testkit.Key + `"}]`)
	contains(t, post(t, url, hello, "A2A-Version", "0.3"), `"state":"completed"`, "hello [redacted]")
	contains(t, post(t, url, hello, "A2A-Version", "0.2"), "-32009")
	contains(t, post(t, url, `{"jsonrpc":"2.0","id":1,"method":"tasks/get","params":{"id":"run_x"}}`), "-32001", `"data":{`, `"code":"RUN_NOT_FOUND"`)
	contains(t, post(t, url, `{"jsonrpc":"2.0","id":1,"method":"tasks/pushNotificationConfig/set","params":{}}`), "-32003")
}
