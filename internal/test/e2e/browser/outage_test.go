package browser_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/browser"
)

// network stands between a page and its relay.
type network struct {
	*httptest.Server
	down atomic.Bool
	// One of these has it go down at the next new run: before the relay gets that, or before the page gets the reply.
	losesRequest, losesReply atomic.Bool
}

func networkTo(t *testing.T, relay *testkit.Relay) *network {
	n, forward := &network{}, proxyTo(t, relay)
	n.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && r.URL.Path == "/v1/runs" {
			if n.losesReply.Swap(false) {
				forward.ServeHTTP(httptest.NewRecorder(), r)
				n.down.Store(true)
			} else if n.losesRequest.Swap(false) {
				n.down.Store(true)
			}
		}
		// A page can be reloaded meanwhile, which then finds the relay away.
		if n.down.Load() && r.URL.Path != "/" && !strings.HasPrefix(r.URL.Path, "/page/") {
			panic(http.ErrAbortHandler)
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		n.cut()
		n.Close()
	})
	return n
}

func (n *network) cut() {
	n.down.Store(true)
	n.CloseClientConnections()
}

func TestARequestRunsOnceThroughACutAndAReload(t *testing.T) {
	relay, _ := testkit.ServeScript(t, `echo x >>runs; wc -l <runs; cat "$RELAY_INPUT_DIR"/* 2>/dev/null; :`, "--files")
	n := networkTo(t, relay)
	page := visit(t, n.URL)

	n.losesReply.Store(true)
	start(page, "one")
	page.Shows("#notice", "will not run twice")
	page.Click("#send")
	n.down.Store(false)
	page.Settle()
	equal(t, "runs so far", page.Text(".answer"), "1")

	attach(page, writeFile(t, "notes.txt", "attached"))
	page.Has(1, "#attached li")
	n.losesReply.Store(true)
	start(page, "two")
	page.Shows("#notice", "will not run twice")
	page.Reload()
	page.Shows("#offline", "cannot be reached")
	n.down.Store(false)
	page.Has(0, "#notice *, #attached li")
	page.Shows(".turn:last-child .answer", "2\nattached")

	n.losesRequest.Store(true)
	start(page, "three")
	page.Shows("#notice", "will not run twice")
	n.down.Store(false)
	page.Shows(".turn:last-child .answer", "3")

	n.cut()
	page.Send("four")
	page.Shows(browser.Failure, "Nothing was sent")
	equal(t, "the text", typed(page), "four")
}

func TestCancellingDuringACut(t *testing.T) {
	relay, dir := testkit.ServeScript(t, testkit.Hold)
	n := networkTo(t, relay)
	page := visit(t, n.URL)
	start(page, "running")
	pid := dir.Pids(t, 1)[0]
	page.Has(1, ".pending")
	n.cut()
	page.Click(".turn .cancel")
	page.Shows(".turn", "as soon as contact is back")
	page.Reload()
	n.down.Store(false)
	testkit.Gone(t, pid)
	page.Shows(browser.Failure, "CANCELLED")

	n.losesReply.Store(true)
	start(page, "arrived")
	pid = dir.Pids(t, 2)[1]
	page.Click("#notice .cancel")
	n.down.Store(false)
	testkit.Gone(t, pid)
	page.Shows(".turn:last-child", "arrived", "CANCELLED")

	n.losesRequest.Store(true)
	start(page, "never arrived")
	page.Shows("#notice", "will not run twice")
	page.Click("#notice .cancel")
	n.down.Store(false)
	page.Shows("#notice", "is not running this request")
	equal(t, "runs", len(dir.Pids(t, 2)), 2)
}

func TestARelayThatIsKilled(t *testing.T) {
	args := []string{"--dir", t.TempDir(), "--", "sh", "-c", `in=$(cat); case $in in *hold) ` + testkit.Hold + `;; esac; echo "$in"`}
	relay := testkit.Serve(t, args...)
	n := networkTo(t, relay)
	page := visit(t, n.URL)
	page.Ask("one")
	start(page, "hold")
	page.Has(1, ".pending")
	relay = restart(t, relay, func() {
		page.Shows(".outage", "may have stopped")
		page.Fill("#prompt", "two")
		page.Audit("outage")
	}, args...)
	page.Shows(browser.Failure, "no longer has this run", "may have run")
	page.Shows("#epilogue", "starts a new one")
	page.Has(2, ".turn")
	equal(t, "the answer, in a new conversation", page.Ask(typed(page)), "two")

	n.losesReply.Store(true)
	start(page, "three")
	page.Shows("#notice", "will not run twice")
	restart(t, relay, func() {}, args...)
	n.down.Store(false)
	page.Shows("#notice", "cannot say whether it got this request")
	equal(t, "the text", typed(page), "three")

	// With a state folder, the relay knows that a waiting run never started.
	page.Until(`import("./page/failure.js").then(({ failureView }) => window.said = failureView({ code: "INTERRUPTED", message: "died", retryable: true }).textContent), !!window.said`)
	contains(t, browser.Eval[string](page, `said`), "Nothing ran")
}
