package browser_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/browser"
)

func TestConversationsAreContinuedSearchedForkedAndDeleted(t *testing.T) {
	page, relay := open(t, "--execution-timeout", "90", "--max-request-bytes", "2048", "--run-ttl", "1s", "--", "cat")
	equal(t, "secure context", browser.Eval[bool](page, `isSecureContext`), false)
	page.Shows("#limits", "1 min 30 s", "2 KiB", "1 MiB")
	equal(t, "first answer", page.Ask("one"), "one")
	equal(t, "text left in the composer", typed(page), "")
	contains(t, page.Ask("two Zebras"), "User: one", "Assistant: one", "User: two")
	first := browser.Eval[string](page, `location.href`)

	page.Fill("#prompt", "unsent")
	page.Click("#new")
	page.Has(0, ".turn")
	equal(t, "the new conversation's draft", typed(page), "")
	equal(t, "answer after starting again", page.Ask("three"), "three")
	page.Has(2, "#conversations li")
	page.Fill("#search", "zebra ONE")
	page.Has(1, "#conversations li")
	page.Click("#conversations a")
	page.Has(2, ".turn .answer")
	equal(t, "the first conversation's draft", typed(page), "unsent")

	page.Until(`import("./page/api.js").then(({ callJSON }) => callJSON("v1/runs")).then(({ runs }) => window.expired = !runs.length), !!window.expired`)
	other := page.NewTab(first)
	other.Has(2, ".turn .answer")
	other.Click("#fork")
	other.Shows("#epilogue", "branch")
	contains(t, other.Ask("four"), "User: two Zebras", "User: four")
	other.Has(3, ".turn")
	other.Has(3, "#conversations li")
	other.Click("#delete")
	other.Audit("delete")
	other.Click("dialog .danger")
	other.Has(2, "#conversations li")
	other.Close()
	page.Reload()
	page.Has(2, ".turn .answer")

	for request := range strings.Lines(page.Requests()) {
		if ours := strings.HasPrefix(request, onLAN(relay.URL)+"/") || strings.HasPrefix(request, "data:"); !ours || strings.Contains(request, "favicon") {
			t.Errorf("the page asked for %s", request)
		}
	}
}

func TestKeyboardOnly(t *testing.T) {
	page := browser.Open(t, onLAN(testkit.Serve(t, "--", "cat").URL))
	page.Do(chromedp.KeyEvent(testkit.Key + kb.Enter))
	signedIn(page).Do(chromedp.KeyEvent("one"), chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(kb.ModifierShift)), chromedp.KeyEvent("two"+kb.Tab+kb.Enter))
	page.Settle()
	equal(t, "answer", page.Text(".answer"), "one\ntwo")
	equal(t, "focus after Send", focused(page), "prompt")

	page.Do(chromedp.KeyEvent("three" + kb.Enter))
	page.Shows(".turn:last-child .answer", "User: three")
}

func TestARunOutlastsItsTab(t *testing.T) {
	relay, dir := testkit.ServeScript(t, `echo early; echo thinking >&2; `+testkit.Hold+`; tail -n 1`, "--max-concurrency", "1", "--max-queue", "1", "--share-stderr")
	blocker := relay.Call(t, "ask", "--json", "--detach", "x").Reply(t).Text("run_id")
	window := browser.Open(t, "about:blank")
	page := signedIn(window.NewTab(linkTo(relay.URL)))
	page.Fill("#prompt", "doomed")
	doubleClick(page, "#send")
	page.Shows(".turn", "Queued, position 1")
	relay.Call(t, "cancel", "--json", blocker).Reply(t)
	page.Shows(".turn", "early", "thinking")
	page.Click(".turn .cancel")
	page.Shows(browser.Failure, "CANCELLED")
	testkit.Gone(t, dir.Pids(t, 2)[1])
	page.Has(1, ".turn")
	equal(t, "the text of the cancelled request", typed(page), "doomed")

	start(page, "kept")
	page.Shows(".pending", "early")
	page.Close()
	page = window.NewTab(linkTo(relay.URL))
	page.Shows(".turn", "kept", "early")
	page.Shows("title", "Working")
	dir.Release(t)
	page.Settle()
	equal(t, "the rejoined answer", page.Text(".answer"), "early\nkept")
	page.Shows("title", "Done")
	equal(t, "a follow-up", page.Ask("more"), "early\nUser: more")
}

func TestFailuresKeepTheTextAndNameNoFlag(t *testing.T) {
	relay, dir := testkit.ServeScript(t, `in=$(cat); case $in in *fail) echo half done; echo private >&2; exit 7;; hold) `+testkit.Hold+`;; esac; echo "$in"`,
		"--max-concurrency", "1", "--max-request-bytes", "1000", "--state-dir", t.TempDir())
	page := visit(t, relay.URL)
	page.Ask("one")
	page.Send("fail")
	page.Shows(browser.Failure, "EXECUTION_FAILED", "status 7", "run_", "half done")
	page.Has(0, ".stderr")
	equal(t, "kept text", typed(page), "fail")
	page.Audit("failure")
	contains(t, page.Ask("two"), "User: one", "User: two")

	// More than net/http drains, so the relay replies with the body unread.
	browser.Eval[int](page, `(document.querySelector("#prompt").value = "a line of a long pasted diff\n".repeat(10000)).length`)
	page.Click("#send")
	page.Shows(browser.Failure, "REQUEST_TOO_LARGE")
	equal(t, "a flag in "+page.Text(browser.Failure), strings.Contains(page.Text(browser.Failure), "--"), false)

	relay.Call(t, "ask", "--json", "--detach", "hold").Reply(t)
	dir.Pids(t, 1)
	page.Send("later")
	page.Shows(browser.Failure, "BUSY")
	equal(t, "a flag in "+page.Text(browser.Failure), strings.Contains(page.Text(browser.Failure), "--"), false)
	page.Reload()
	page.Shows(".turn:nth-child(2)", "fail", "status 7")
	equal(t, "the text after a reload", typed(page), "later")
}

func TestMarkupStaysText(t *testing.T) {
	const markup = `</title></pre><img src=x><b>"bold" &amp; {{name}} {{description}}</b>`
	page, _ := open(t, "--name", markup, "--description", markup, "--share-stderr", "--",
		"sh", "-c", `if [ -e "$0" ]; then tee /dev/stderr; exit 1; fi; touch "$0"; cat`, t.TempDir()+"/ran")
	equal(t, "answer", page.Ask(markup), markup)
	page.Send(markup)
	page.Click("#terminal")
	for _, selector := range []string{"title", "#name", "#description", "#ask-line", ".request", ".output pre", ".stderr pre", "#conversations"} {
		page.Shows(selector, markup)
	}
	page.Has(0, "img, b")
}
