package protocols_test

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"relay/internal/test/testkit"
)

const ownContext = "0b6f1c1e-52b7-4a55-9d0e-3f6f1f0c7a11"

func answerTo(t *testing.T, url, key, contextID, text string) string {
	t.Helper()
	task := send(t, a2aClient(t, url, key), message(contextID, a2a.NewTextPart(text)))
	if task.ContextID != contextID || len(task.Artifacts) == 0 {
		t.Fatalf("got %+v", task)
	}
	return task.Artifacts[0].Parts[0].Text()
}

func TestAnA2AContextOfTheCallersChoosingIsItsOwnAndLasts(t *testing.T) {
	t.Parallel()
	args := []string{"--state-dir", t.TempDir(), "--", "cat"}
	relay := testkit.Serve(t, args...)
	mine, other := testkit.LinkKey(relay.Invite(t, "mine").URL), testkit.LinkKey(relay.Invite(t, "other").URL)
	answerTo(t, relay.URL, mine, "1", "apples")
	if got := answerTo(t, relay.URL, other, "1", "pears"); got != "pears" {
		t.Errorf("another caller got %q", got)
	}
	relay.Signal(t, syscall.SIGTERM)
	relay.Wait(t)
	relay = testkit.Serve(t, args...)
	contains(t, answerTo(t, relay.URL, mine, "1", "cider"), "User: apples", "User: cider")
	contains(t, must(a2aClient(t, relay.URL, mine).ListTasks(t.Context(), &a2a.ListTasksRequest{ContextID: "1"})), `"totalSize":2`)

	answerTo(t, relay.URL, testkit.Key, ownContext, "plums")
	contains(t, answerTo(t, relay.URL, testkit.Key, ownContext, "jam"), "User: plums")
	for _, unsafe := range []string{"1", strings.Repeat("x", 257)} {
		refused(t, a2a.ErrInvalidParams)(a2aClient(t, relay.URL, testkit.Key).SendMessage(t.Context(), message(unsafe, a2a.NewTextPart("x"))))
	}
}

func TestAnA2AContextGoesOnAfterItsFirstTaskFails(t *testing.T) {
	t.Parallel()
	relay, _ := testkit.ServeScript(t, obey)
	for _, contextID := range []string{"", ownContext} {
		failed := send(t, a2aClient(t, relay.URL, testkit.Key), message(contextID, a2a.NewTextPart("fail")))
		answerTo(t, relay.URL, testkit.Key, failed.ContextID, "apples")
		contains(t, answerTo(t, relay.URL, testkit.Key, failed.ContextID, "cider"), "User: apples")
	}
}

func TestAResendToAnA2AContextRunsOnce(t *testing.T) {
	t.Parallel()
	relay := testkit.Serve(t, "--", "cat")
	body := send03(`"contextId":"` + ownContext + `","parts":[{"kind":"text","text":"apples"}]`)
	for range 2 {
		contains(t, post(t, relay.URL+"/a2a", body, "Idempotency-Key", ownContext), `"text":"apples"`)
	}
	contains(t, post(t, relay.URL+"/a2a", strings.Replace(body, "0b6f", "ffff", 1), "Idempotency-Key", ownContext), "IDEMPOTENCY_CONFLICT")
}

func TestA2AAndMCPTakeATrailingSlash(t *testing.T) {
	t.Parallel()
	relay := testkit.Serve(t, "--", "cat")
	for _, base := range []string{relay.URL, relay.URL + "/c/cat"} {
		contains(t, post(t, base+"/a2a/", send03(`"parts":[{"kind":"text","text":"hello"}]`)), "200 ", `"text":"hello"`, `"runId":"run_`, `"run_id":"run_`)
		contains(t, post(t, base+"/mcp/", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`), "200 ", `"name":"cat"`)
	}
}

func TestTheCardCanBeCached(t *testing.T) {
	t.Parallel()
	relay := testkit.Serve(t, "--", "cat")
	get := func(host, tag string) (int, http.Header) {
		request := must(http.NewRequestWithContext(t.Context(), "GET", relay.URL+"/.well-known/agent-card.json", nil))
		request.Host = host
		request.Header.Set("If-None-Match", tag)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		return response.StatusCode, response.Header
	}
	_, header := get("", "")
	contains(t, header, "max-age=60", "application/json")
	same, _ := get("", header.Get("ETag"))
	changed, _ := get("localhost", header.Get("ETag")) // the card has the address
	if same != http.StatusNotModified || changed != http.StatusOK {
		t.Errorf("got %d for the same card, and %d for another", same, changed)
	}
}
