package server_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"relay/internal/test/testkit"
	"relay/server"
)

func TestOpenRoutesNeedNoKey(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{
		Name: "report", Description: "sales", ExecutionTimeout: 1500 * time.Millisecond, MaxRequestBytes: 100, MaxOutputBytes: 200,
	}).bearing("")
	has(t, r.send(t, r.head("GET /healthz")).ok(t), `{"status":"ok"}`)
	card := r.send(t, r.head("GET /.well-known/agent-card.json")).ok(t)
	has(t, card, `{"name":"report","description":"sales","transport":"openagentrelay-direct-v1","authentication":"bearer","sessions":"relay-managed"}`)
	has(t, card.Object("limits"), `{"execution_timeout_seconds":1.5,"max_request_bytes":100,"max_output_bytes":200}`)
	if page := r.send(t, r.head("GET /")); page.status != 200 || !strings.HasPrefix(page.header.Get("Content-Type"), "text/html") {
		t.Errorf("the page: status %d, headers %v", page.status, page.header)
	}
	for _, route := range []string{"GET /nothing", "GET /v1/invoke", "POST /", "POST /healthz", "POST /v1/invoke/more"} {
		t.Run(route, func(t *testing.T) { r.send(t, r.head(route)).fails(t, 404, "NOT_FOUND") })
	}
}

func TestZeroValuesAreTheDefaults(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{Command: []string{testkit.Need(t, "cat")}})
	card := r.send(t, r.head("GET /.well-known/agent-card.json")).ok(t)
	has(t, card, `{"name":"cat","description":""}`)
	has(t, card.Object("limits"), `{"execution_timeout_seconds":600,"max_request_bytes":1048576,"max_output_bytes":1048576}`)
}

func TestInputReachesStdinAndStdoutIsTheResult(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{Name: "echo", Command: []string{"cat"}})
	for _, c := range []struct{ name, body, result, base64 string }{
		{"string", `{"input":"hi"}`, `"hi"`, `null`},
		{"empty string", `{"input":""}`, `""`, `null`},
		{"escaped as 0.1 does", `{"input":"\u00e9\ud83d\ude00\u0000"}`, `"é😀\u0000"`, `null`},
		{"null", `{"input":null}`, `"null"`, `null`},
		{"false", `{"input":false}`, `"false"`, `null`},
		{"number beyond a float", `{"input":12345678901234567890123}`, `"12345678901234567890123"`, `null`},
		{"object", `{"input": {"b":[1],"a":"é"} }`, `"{\"b\":[1],\"a\":\"é\"}"`, `null`},
		{"unknown fields", `{"input":"hi","INPUT":"no","later":{}}`, `"hi"`, `null`},
		{"null conversation", `{"input":"hi","conversation_id":null}`, `"hi"`, `null`},
		{"empty conversation", `{"input":"hi","conversation_id":"","new_conversation":false}`, `"hi"`, `null`},
		{"byte order mark", "\ufeff" + `{"input":"hi"}`, `"hi"`, `null`},
		{"only trailing line ends go", `{"input":"\n  a\t \r\n\n"}`, `"\n  a\t "`, `null`},
		{"text as base64", `{"input_base64":"aGk="}`, `"hi"`, `null`},
		{"bytes", `{"input_base64":"Yf8ACg=="}`, `"a\ufffd\u0000"`, `"Yf8ACg=="`},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := r.post(t, c.body).ok(t)
			has(t, got, fmt.Sprintf(`{"capability":"echo","result":%s,"result_base64":%s,"conversation_id":null}`, c.result, c.base64))
			if !strings.HasPrefix(got.Text("run_id"), "run_") {
				t.Errorf("no run ID in %v", got)
			}
		})
	}
}

func TestTheBodyIsJSONHoweverItIsSent(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{})
	for name, raw := range map[string]string{
		"as a form": r.request(ask("é"), "Content-Type: application/x-www-form-urlencoded"),
		"as Latin":  r.request(ask("é"), "Content-Type: text/plain; charset=iso-8859-1"),
		"chunked":   r.head(invoke, "Transfer-Encoding: chunked") + chunked("{\"input\":\"\xc3", "\xa9\"}"),
	} {
		t.Run(name, func(t *testing.T) { has(t, r.send(t, raw).ok(t), `{"result":"é"}`) })
	}
}

func TestABadBodyRunsNothing(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{Command: sh("touch ran")})
	for code, bodies := range map[string][]string{
		"INVALID_JSON": {``, `hello`, `{"input":`, `{"input":"a"} x`, "{\"input\":\"\xff\"}", `{"new_conversation":1,`},
		"INVALID_REQUEST": {
			`[]`, `"hi"`, `null`, `{}`, `{"Input":"a"}`,
			`{"input":"a","new_conversation":"yes"}`, `{"input":"a","conversation_id":7}`,
			`{"input":"a","new_conversation":true,"conversation_id":"conv_a"}`,
			`{"input_base64":"!"}`, `{"input_base64":[1]}`, `{"input":"a","input_base64":"YQ=="}`,
		},
	} {
		for _, body := range bodies {
			t.Run(body, func(t *testing.T) { has(t, r.post(t, body).fails(t, 400, code), `{"retryable":false}`) })
		}
	}
	if r.Has("ran") {
		t.Error("the command ran")
	}
}

func TestFailedRunsFreeTheirSlot(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		status     int
		code       string
		capability server.Capability
		want       string
	}{
		{500, "EXECUTION_FAILED", server.Capability{Command: sh("printf out; echo err >&2; exit 3")}, `{"exit_code":3,"output":"out","stderr":null}`},
		{502, "OUTPUT_TOO_LARGE", server.Capability{Command: sh("printf 12345"), MaxOutputBytes: 4}, `{"output":"1234"}`},
		{504, "EXECUTION_TIMEOUT", server.Capability{Command: sh(testkit.Hold), ExecutionTimeout: 50 * time.Millisecond}, `{"exit_code":null}`},
	} {
		t.Run(c.code, func(t *testing.T) {
			c.capability.MaxConcurrency = 1
			r := start(t, c.capability)
			for range 2 {
				failure := r.post(t, ask("")).fails(t, c.status, c.code)
				has(t, failure, c.want)
				has(t, failure, `{"retryable":false}`)
			}
		})
	}
}
