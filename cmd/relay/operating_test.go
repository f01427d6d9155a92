package main_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"relay/internal/test/testkit"
)

func get(t *testing.T, url string, headers ...string) string {
	t.Helper()
	request, err := http.NewRequest("GET", url, nil)
	must(t, err)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	return response.Status + " " + string(body)
}

func TestMetricsAndReadiness(t *testing.T) {
	relay, dir := testkit.ServeScript(t, obey, "--name", `odd "name", {x}\`, "--max-concurrency", "1")
	relay.Call(t, "ask", "--json", "--new-conversation", "x").Reply(t)
	relay.Call(t, "ask", "--json", "--detach", "hold").Reply(t)
	relay.Call(t, "ask", "--json", "x").Failure(t, 1, "BUSY")
	const label = `{capability="odd \"name\", (x)\\"`
	wantContains(t, get(t, relay.URL+"/metrics", "Authorization", "Bearer "+testkit.Key),
		"relay_runs_total"+label+`,outcome="ok"} 1`, "relay_refusals_total"+label+`,code="BUSY"} 1`, "relay_runs_running"+label+"} 1",
		"relay_conversations"+label+"} 1", `,le="+Inf"} `, "relay_run_duration_seconds_count", "go_goroutines", "# TYPE relay_run_duration_seconds histogram\n")
	wantContains(t, get(t, relay.URL+"/readyz"), "200 ")
	dir.Pids(t, 1)
	relay.Signal(t, syscall.SIGTERM)
	testkit.Eventually(t, "it is not ready", func() bool { return strings.HasPrefix(get(t, relay.URL+"/readyz"), "503 ") })
	wantContains(t, get(t, relay.URL+"/healthz"), "200 ")
}

func TestOnlyATrustedProxyIsBelieved(t *testing.T) {
	forwarded := []string{"X-Forwarded-For", "203.0.113.9, 198.51.100.7:4444, 10.1.1.1", "X-Forwarded-Proto", "https", "X-Forwarded-Host", "pool.test", "X-Forwarded-Prefix", "/team"}
	for proxies, want := range map[string][2]string{"::ffff:127.0.0.1,10.0.0.0/8": {"198.51.100.7", "https://pool.test/team/a2a"}, "10.0.0.0/8": {"127.0.0.1", "http://127.0.0.1:"}} {
		audit := filepath.Join(t.TempDir(), "audit")
		relay := testkit.Serve(t, "--trusted-proxy", proxies, "--audit-log", audit, "--", "cat")
		wantContains(t, get(t, relay.URL+"/.well-known/agent-card.json", forwarded...), want[1])
		get(t, relay.URL+"/v1/runs", forwarded...)
		lines, err := os.ReadFile(audit)
		must(t, err)
		wantContains(t, string(lines), `"address":"`+want[0]+`"`)
	}
}

func TestThePublicURLsPathWorksWhetherOrNotAProxyCutsIt(t *testing.T) {
	relay := testkit.Serve(t, "--public-url", "https://relay.test/team/x", "--node", "n_1", "--", "cat")
	for _, target := range []string{relay.URL, relay.URL + "/team/x", relay.URL + "/team/x/c/cat"} {
		wantContains(t, relay.At(target).Call(t, "ask", "--json", "--new-conversation", "hi").Stdout, `"run_n_1.`, `"conv_n_1.`)
		wantContains(t, get(t, target), "200 ", "<html")
		wantContains(t, get(t, target+"/page/main.js"), "200 ")
	}
}
