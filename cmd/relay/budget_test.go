package main_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"relay/internal/test/testkit"
)

func usageOf(t *testing.T, relay *testkit.Relay, fields ...string) (shown string) {
	t.Helper()
	for _, used := range relay.Own(t, "usage", "--since", "7d").Reply(t).List("callers") {
		for _, field := range fields {
			shown += fmt.Sprint(used[field], " ")
		}
	}
	return shown
}

func TestARunsBudgetIsExactForEveryProtocol(t *testing.T) {
	t.Parallel()
	relay := testkit.Serve(t, "--budget", "runs=5/month", "--max-queue", "30", "--", "cat")
	var ran, refused atomic.Int32
	var calls sync.WaitGroup
	for range 30 {
		calls.Go(func() {
			if status, body := fetch(t, "POST", relay.URL+"/v1/invoke", testkit.Key, `{"input":"x"}`); status == http.StatusOK {
				ran.Add(1)
			} else if status == http.StatusTooManyRequests && strings.Contains(body, "BUDGET_EXCEEDED") {
				refused.Add(1)
			}
		})
	}
	if calls.Wait(); ran.Load() != 5 || refused.Load() != 25 {
		t.Errorf("%d ran and %d were refused", ran.Load(), refused.Load())
	}
	wantContains(t, relay.Call(t, "ask", "--retry", "1h", "x").Failure(t, 1, "BUDGET_EXCEEDED").Text("message"), "runs=5/month")
	for path, request := range map[string]string{
		"/a2a": `{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":{"messageId":"1","role":"ROLE_USER","parts":[{"text":"x"}]}}}`,
		"/mcp": `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"cat","arguments":{"input":"x"}}}`,
	} {
		post, err := http.NewRequestWithContext(t.Context(), "POST", relay.URL+path, strings.NewReader(request))
		must(t, err)
		post.Header = http.Header{
			"Authorization": {"Bearer " + testkit.Key}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "A2a-Version": {"1.0"},
		}
		response, err := http.DefaultClient.Do(post)
		must(t, err)
		var reply strings.Builder
		must(t, response.Write(&reply))
		must(t, response.Body.Close())
		wantContains(t, reply.String(), "BUDGET_EXCEEDED")
	}
}

func TestUsageSurvivesACrashForgetAndRevoke(t *testing.T) {
	t.Parallel()
	state := t.TempDir()
	relay, _ := testkit.ServeScript(t, obey, "--state-dir", state, "--max-concurrency", "1", "--max-queue", "1")
	ann := relay.Invite(t, "007", "--budget", "runs=3/month")
	key := testkit.LinkKey(ann.URL)
	ann.Call(t, "forget", "--json", ann.Call(t, "ask", "--json", "hi").Reply(t).Text("run_id")).Reply(t)
	ann.Call(t, "ask", "--json", "--detach", "hold").Reply(t)
	ann.Call(t, "ask", "--json", "--detach", "never starts").Reply(t)
	ann.Call(t, "ask", "hi").Failure(t, 1, "BUDGET_EXCEEDED")
	for range 2 {
		relay.Signal(t, syscall.SIGKILL)
		relay.Wait(t)
		relay, _ = testkit.ServeScript(t, obey, "--state-dir", state)
		_, identity := fetch(t, "GET", relay.URL+"/v1/whoami", key, "")
		wantContains(t, identity, `"limit":3,"used":2,"remaining":1`)
	}
	relay.Own(t, "invite", "007", "--update", "--budget", "runs=2/month").Reply(t)
	_, refusal := fetch(t, "POST", relay.URL+"/v1/invoke", key, `{"input":"x"}`)
	wantContains(t, refusal, "runs=2/month")
	relay.Own(t, "revoke", "007").Reply(t)
	wantContains(t, usageOf(t, relay, "name", "runs", "failures", "tokens", "cost_usd"), "007 2 1 <nil> <nil>")
	wantContains(t, testkit.Run(t, testkit.Command(t, "usage", "--csv", "--state-dir", state)).Stdout, "\n'007,2,1,")
	wantContains(t, testkit.Run(t, testkit.Command(t, "usage", "--state-dir", state)).Stdout, "unknown")
	relay.Own(t, "usage", "--csv").Failure(t, 2, "USAGE_ERROR")
}

func TestAQueuedRunIsCheckedAgainWhenItStarts(t *testing.T) {
	t.Parallel()
	work := t.TempDir()
	relay := serveFakeCodex(t, "--agent", "codex", "--dir", work, "--state-dir", t.TempDir(), "--max-concurrency", "1", "--max-queue", "1")
	wantContains(t, relay.Own(t, "invite", "ann", "--budget", "usd=1/day").Failure(t, 1, "INVALID_REQUEST").Text("message"), "cannot be measured")
	ann := relay.Invite(t, "ann", "--budget", "tokens=1k/month")
	held := ann.Call(t, "ask", "--json", "--detach", "hold").Reply(t).Text("run_id")
	queued := ann.Call(t, "ask", "--json", "--detach", "hi").Reply(t).Text("run_id")
	relay.Own(t, "invite", "ann", "--update", "--budget", "tokens=1/month").Reply(t)
	testkit.Workdir(work).Release(t)
	ann.Call(t, "result", "--json", "--wait", "20", queued).Failure(t, 1, "BUDGET_EXCEEDED")
	// The held run ends without an answer, and a failure's tokens count too.
	ann.Call(t, "result", "--json", "--wait", "20", held).Failure(t, 1, "EXECUTION_FAILED")
	wantContains(t, usageOf(t, relay, "name", "runs", "failures", "tokens", "cost_usd"), "ann 1 1 2 <nil>")
}

func TestADeniedRunUsesNothing(t *testing.T) {
	t.Parallel()
	relay, _ := serveOwned(t, "--approve", "--budget", "runs=1/month")
	for range 2 {
		relay.Own(t, "deny", relay.Call(t, "ask", "--json", "--detach", "hi").Reply(t).Text("run_id")).Reply(t)
	}
	if got := usageOf(t, relay, "runs"); got != "" {
		t.Errorf("got %s", got)
	}
	wantContains(t, testkit.Run(t, testkit.Command(t, "serve", "--port", "0", "--budget", "tokens=1k/day", "--", "cat")).Stderr, "cannot be measured")
}
