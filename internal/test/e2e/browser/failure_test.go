package browser_test

import (
	"net/http"
	"strings"
	"syscall"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/browser"
)

func TestWrongKey(t *testing.T) {
	page, _ := open(t, "--", "cat")
	page.Fill("#key", "not-the-key-0123456789")
	page.Send("hello")
	contains(t, page.Text(".failure"), "UNAUTHORIZED", "Check the access key")
	equal(t, "kept text", typed(page), "hello")
	equal(t, "focus", focused(page), "key")
	equal(t, "stored keys", browser.Eval[int](page, `sessionStorage.length`), 0)

	page.Fill("#key", testkit.Key)
	equal(t, "answer", page.Ask("hello"), "hello")
	equal(t, "signs of the failure", count(page, `.failure, [aria-invalid="true"]`), 0)
}

func TestFailedCommand(t *testing.T) {
	page, _ := open(t, "--", "sh", "-c", `in=$(cat); case $in in *fail) echo half done; echo private >&2; exit 7;; esac; echo "$in"`)
	page.Ask("one")
	page.Send("fail")
	contains(t, page.Text(".failure"), "EXECUTION_FAILED", "status 7", "run_", "half done")
	equal(t, "blocks of stderr", count(page, ".stderr"), 0)
	equal(t, "kept text", typed(page), "fail")
	contains(t, page.Ask("two"), "User: one", "User: two")
}

func TestRequestTooLarge(t *testing.T) {
	// More than net/http drains, so the relay replies with the body unread.
	page, _ := open(t, "--max-request-bytes", "1000", "--", "cat")
	browser.Eval[int](page, `(document.querySelector("#prompt").value = "a line of a long pasted diff\n".repeat(10000)).length`)
	page.Click("#send")
	page.Settle()
	contains(t, page.Text(".failure"), "REQUEST_TOO_LARGE")
}

func TestRelayStopsAndComesBack(t *testing.T) {
	page, relay := open(t, "--", "cat")
	page.Ask("one")
	relay.Signal(t, syscall.SIGTERM)
	relay.Wait(t)
	page.Send("two")
	contains(t, page.Text(".failure"), "CONNECTION_ERROR")

	port := relay.URL[strings.LastIndex(relay.URL, ":")+1:]
	testkit.StartRelay(t, testkit.Command(t, "serve", "--port", port, "--", "cat"))
	page.Send("two")
	contains(t, page.Text(".failure"), "CONVERSATION_NOT_FOUND", "New conversation")

	page.Click("#restart")
	page.Click("#send")
	page.Settle()
	equal(t, "answer to the kept text", page.Text(".answer"), "two")
}

func TestProxyAnswersInstead(t *testing.T) {
	mux := http.NewServeMux()
	mux.Handle("/", proxyTo(t, testkit.Serve(t, "--", "cat")))
	for _, path := range []string{"/v1/runs", "/.well-known/agent-card.json"} {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "<h1>Bad Gateway</h1>", http.StatusBadGateway)
		})
	}
	page := browser.Open(t, listen(t, mux))
	page.Fill("#key", testkit.Key)
	page.Send("hello")
	contains(t, page.Text(".failure"), "HTTP_ERROR", "502")
}
