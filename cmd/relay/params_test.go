package main_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"relay/internal/test/testkit"
)

const chartTable = `[capabilities.chart]
command = ["sh", "-c", 'printf "[%s]" "$@" "${RELAY_PARAM_NOTE-unset}" "$RELAY_PARAM_TAGS"; tail -n 1', "sh", "--region={region}", "--weeks={weeks}", "{note}", "--tag={tags}", "{other}"]
`

const chartParams = `
[capabilities.chart.params]
weeks = { type = "integer", exclusiveMinimum = 0, default = 4 }
region = { type = "string", enum = ["eu", "us"], description = "Sales region" }
note = { type = "string", optional = true }
tags = { type = "array", items = { type = "string" }, default = [] }
`

func saveTemp(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestParametersReachOnlyTheirOwnArguments(t *testing.T) {
	t.Parallel()
	serve := testkit.Command(t, "serve", "--port", "0", "--access-key", testkit.Key, "--config", saveTemp(t, "relay.toml", chartTable+chartParams))
	serve.Env = append(serve.Env, "RELAY_PARAM_NOTE=inherited")
	relay := testkit.StartRelay(t, serve)
	wantOutput(t, relay.Call(t, "ask", "-p", "region=eu"), "[--region=eu][--weeks=4][{other}][unset][[]]\n")
	const note = `a b; $(id) "{weeks}",`
	wantOutput(t, relay.Call(t, "ask", "-p", "region=us", "-p", "note="+note, "-p", "tags=-x", "--param", `tags=["1 2"]`, "hello"),
		"[--region=us][--weeks=4]["+note+"][--tag=-x][--tag=1 2][{other}]["+note+`][["-x","1 2"]]hello`+"\n")
	for pair, name := range map[string]string{"note=--help": "note", "weeks=0": "weeks", "weeks=many": "weeks", "colour=red": "colour", "region=us": "region"} {
		wantFields(t, relay.Call(t, "ask", "-p", "region=eu", "-p", pair).Failure(t, 1, "INVALID_PARAMS"), testkit.Object{"param": name})
	}
	wantContains(t, relay.Call(t, "ask").Failure(t, 1, "INVALID_PARAMS").Text("message"), "region is missing", `"eu", "us"`)
	relay.Call(t, "ask", "--json", "-p", "region").Failure(t, 2, "USAGE_ERROR")
	relay.Call(t, "ask", "-p", "region=eu", "--schema", saveTemp(t, "schema.json", "null\n")).Failure(t, 1, "LOCAL_ERROR")
	if runs := relay.Call(t, "runs", "--json").Reply(t).List("runs"); len(runs) != 2 {
		t.Errorf("a refused request ran: %v", runs)
	}

	script := saveTemp(t, "relay.toml", "[capabilities.chart]\ncommand = ['sh', '-c', 'echo {note}']\n"+chartParams)
	refused := testkit.Run(t, testkit.Command(t, "serve", "--port", "0", "--config", script))
	wantContains(t, refused.Stderr, "free string", "RELAY_PARAM_NOTE")
}

func TestEveryDescriptionFollowsTheDeclaration(t *testing.T) {
	t.Parallel()
	relay := testkit.Serve(t, "--config", saveTemp(t, "relay.toml", "\ufeff"+strings.ReplaceAll(chartTable+chartParams+"[capabilities.plain]\ncommand = ['cat']\n", "\n", "\r\n")))
	wantContains(t, get(t, relay.URL+"/c/chart/.well-known/agent-card.json"), `"params":{"type":"object","properties":{"weeks":{`, `"required":["region"]`)
	wantContains(t, relay.Call(t, "list").Stdout, "-p weeks=", "an integer, more than 0 (default 4)", "Sales region")
	wantContains(t, relay.Call(t, "guide").Stdout, "`-p region=VALUE`", "(required)", "--file PATH", "--schema FILE")
	relay.Call(t, "ask", "--capability", "plain", "-p", "region=eu").Failure(t, 1, "INVALID_PARAMS")
	doc, err := openapi3.NewLoader().LoadFromData([]byte(strings.TrimPrefix(get(t, relay.URL+"/c/chart/openapi.json"), "200 OK ")))
	must(t, err)
	must(t, doc.Validate(t.Context()))
	for weeks, allowed := range map[float64]bool{0: false, 1: true} {
		err := doc.Components.Schemas["Request"].Value.VisitJSON(map[string]any{"params": map[string]any{"region": "eu", "weeks": weeks}})
		if (err == nil) != allowed {
			t.Errorf("OpenAPI says of %v weeks: %v", weeks, err)
		}
	}
}

func TestAskDoesNotWaitOnStdinForParameters(t *testing.T) {
	t.Parallel()
	relay := testkit.Serve(t, "--config", saveTemp(t, "relay.toml", "[capabilities]\nn = { command = ['sh', '-c', 'echo {n}; cat'], params = { n = { type = 'number', default = 1.5 } } }"))
	open, writer, err := os.Pipe()
	must(t, err)
	defer open.Close()
	defer writer.Close()
	for want, args := range map[string][]string{"2\n": {"ask", "-p", "n=2"}, "1.5\n": {"ask"}} {
		ask := relay.Caller(t, args...)
		ask.Stdin = open
		if got := testkit.Run(t, ask); got.Stdout != want {
			t.Errorf("%v: got %+v", args, got)
		}
	}
	for want, args := range map[string][]string{"2\npiped\n": {"ask", "-p", "n=2", "-"}, "1.5\npiped\n": {"ask"}} {
		ask := relay.Caller(t, args...)
		ask.Stdin = strings.NewReader("piped")
		wantOutput(t, testkit.Run(t, ask), want)
	}
}

func TestAFollowUpKeepsItsValuesAcrossARestart(t *testing.T) {
	t.Parallel()
	flags := []string{"--state-dir", t.TempDir(), "--config", saveTemp(t, "relay.toml", chartTable+chartParams)}
	relay := testkit.Serve(t, flags...)
	relay.Call(t, "ask", "--json", "-p", "region=us", "-p", "weeks=2").Reply(t)
	second := relay.Call(t, "ask", "--json", "--continue", "-p", "weeks=8", "--idempotency-key", "second").Reply(t)
	wantContains(t, second.Text("result"), "[--region=us][--weeks=8]")
	relay.Signal(t, os.Interrupt)
	relay.Wait(t)

	relay = testkit.Serve(t, flags...)
	id := second.Text("conversation_id")
	wantContains(t, relay.Call(t, "ask", "--conversation", id, "-p", "region=eu", "why?").Stdout, "[--region=eu][--weeks=8]")
	wantContains(t, relay.Call(t, "ask", "--fork", id, "and?").Stdout, "[--region=eu][--weeks=8]")
	wantFields(t, relay.Call(t, "ask", "--json", "--continue", "-p", "weeks=8", "--idempotency-key", "second").Reply(t), testkit.Object{"run_id": second.Text("run_id")})
	wantContains(t, relay.Call(t, "conversations", id).Stdout, "> weeks=2 region=\"us\"")
	relay.Call(t, "ask", "--conversation", id, "-p", "weeks=0").Failure(t, 1, "INVALID_PARAMS")
	relay.Call(t, "ask", "--conversation", id, "--caller-id", "another", "hi").Failure(t, 1, "CONVERSATION_FORBIDDEN")
	relay.Call(t, "ask", "--conversation", "conv_gone", "hi").Failure(t, 1, "CONVERSATION_NOT_FOUND")
}

func TestWhatIsApprovedIsWhatRunsAndIsAudited(t *testing.T) {
	t.Parallel()
	table := chartTable + "approve = true\n"
	config, audit := saveTemp(t, "relay.toml", table+chartParams), filepath.Join(t.TempDir(), "audit")
	flags := []string{"--state-dir", t.TempDir(), "--config", config, "--audit-log", audit}
	relay := testkit.Serve(t, flags...)
	ask := func(key string, args ...string) testkit.Result {
		return relay.Call(t, append([]string{"ask", "--json", "--detach", "--idempotency-key", key}, args...)...)
	}
	kept, outdated := ask("a", "-p", "region=eu").Reply(t).Text("run_id"), ask("b", "-p", "region=us").Reply(t).Text("run_id")
	cutShort := ask("c", "-p", "region=eu", "-p", "note="+testkit.Key).Reply(t).Text("run_id")
	wantFields(t, ask("a", "-p", "weeks=4", "-p", "region=eu").Reply(t), testkit.Object{"run_id": kept})
	ask("a", "-p", "region=us").Failure(t, 1, "IDEMPOTENCY_CONFLICT")
	ask("a", "-p", "region=eu", "--schema", saveTemp(t, "schema.json", "\ufeff{\"type\": \"object\"}\r\n")).Failure(t, 1, "IDEMPOTENCY_CONFLICT")
	ask("d", "-p", "region=eu", "--schema", config).Failure(t, 1, "LOCAL_ERROR")
	wantFields(t, relay.Own(t, "status", kept).Reply(t).Object("params"), testkit.Object{"region": "eu", "weeks": 4.0})

	must(t, os.WriteFile(config, []byte(table+strings.NewReplacer("default = 4", "default = 9", `"us"`, `"asia"`).Replace(chartParams)), 0o600))
	relay.Own(t, "reload").Reply(t)
	relay.Own(t, "approve", kept).Reply(t)
	relay.Own(t, "approve", outdated).Reply(t)
	wantContains(t, relay.Call(t, "result", kept).Stdout, "[--region=eu][--weeks=4]")
	relay.Call(t, "result", outdated).Failure(t, 1, "INVALID_PARAMS")

	relay.Signal(t, syscall.SIGKILL)
	relay.Wait(t)
	relay = testkit.Serve(t, flags...)
	wantFields(t, relay.Own(t, "status", cutShort).Reply(t).Object("params"), testkit.Object{"note": "[redacted]"})
	audited, err := os.ReadFile(audit)
	must(t, err)
	wantContains(t, string(audited), `"params":{"weeks":4,"region":"us","tags":[]}`, `"note":"[redacted]"`)
}

func TestParametersPassThroughTheSandbox(t *testing.T) {
	t.Parallel()
	testkit.NeedSandbox(t)
	relay := testkit.Serve(t, "--config", saveTemp(t, "relay.toml", chartTable+"sandbox = true\n"+chartParams))
	wantOutput(t, relay.Call(t, "ask", "-p", "region=eu", "-p", "note=hi"), "[--region=eu][--weeks=4][hi][{other}][hi][[]]\n")
}
