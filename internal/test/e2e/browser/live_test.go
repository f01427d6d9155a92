package browser_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/browser"
)

const shows = `(document.querySelector(".turn:last-child")?.textContent ?? "").includes`

func TestQueueLiveOutputReloadAndCancel(t *testing.T) {
	relay, dir := testkit.ServeScript(t, `echo early; echo thinking >&2; `+testkit.Hold+`; tail -n 1`, "--max-concurrency", "1", "--max-queue", "1", "--share-stderr")
	blocker := relay.Call(t, "ask", "--json", "--detach", "x").Reply(t).Text("run_id")
	page := browser.Open(t, onLAN(relay.URL))
	page.Fill("#key", testkit.Key)
	page.Fill("#prompt", "doomed")
	page.Click("#send")
	page.Until(shows + `("Queued, position 1")`)
	relay.Call(t, "cancel", "--json", blocker).Reply(t)
	page.Until(shows + `("early") && ` + shows + `("thinking")`)
	page.Click(".cancel")
	page.Until(shows + `("CANCELLED")`)
	testkit.Gone(t, dir.Pids(t, 2)[1])

	page.Fill("#prompt", "kept")
	page.Click("#send")
	dir.Pids(t, 3)
	page.Until(shows + `("early")`)
	page.Do(chromedp.Evaluate[chromedp.Void](`window.stale = true; location.reload()`))
	page.Until(`!window.stale && ` + shows + `("kept") && ` + shows + `("early")`)
	screenshot(t, page, "live")
	dir.Release(t)
	page.Settle()
	equal(t, "the rejoined answer", page.Text(".answer"), "early\nkept")
	equal(t, "a follow-up", page.Ask("more"), "early\nUser: more")
}

func TestMarkdownIsSafeAndFilesTravel(t *testing.T) {
	const answer = "# Review\n\nTwo **faults** in `retry.go`:\n\n1. It sleeps\n2. <img src=x onerror=alert(1)> [bad](javascript:alert(1))\n\n" +
		"![chart](http://relay.test:9/c.png)\n\n| File | Lines |\n|---|---|\n| a.go | 4 |\n\n```\nif a < b && c {\n```"
	relay, _ := testkit.ServeScript(t, `cat; tr a-z A-Z <"$RELAY_INPUT_DIR/notes é.txt" >"$RELAY_OUTPUT_DIR/loud.txt"`, "--files")
	attached := filepath.Join(t.TempDir(), "notes é.txt")
	if err := os.WriteFile(attached, []byte("quiet"), 0o600); err != nil {
		t.Fatal(err)
	}
	page := browser.Open(t, onLAN(relay.URL))
	page.Fill("#key", testkit.Key)
	page.Until(`!document.querySelector("#attach").hidden`)
	page.Do(chromedp.SetUploadFiles(chromedp.CSS("#files"), []string{attached}))
	equal(t, "the raw answer", page.Ask(answer), answer)
	equal(t, "formatted parts", count(page, ".markdown :is(h4, strong, ol, table, pre)"), 5)
	equal(t, "images and script links", count(page, `.markdown :is(img, a:not([href^="http:"]))`), 0)
	contains(t, page.Text(".markdown"), "<img src=x", "if a < b && c {", "[image: chart]")
	equal(t, "image requested", strings.Contains(page.Requests(), "c.png"), false)
	screenshot(t, page, "markdown")
	page.Click(".raw")
	page.Until(`document.querySelector(".markdown").hidden && !document.querySelector(".answer").hidden`)

	page.Do(chromedp.Evaluate[chromedp.Void](`{
		const create = URL.createObjectURL;
		URL.createObjectURL = (blob) => (blob.text().then((text) => window.saved = text), create(blob));
		HTMLAnchorElement.prototype.click = function () { window.savedAs = this.download };
	}`))
	page.Click(".files button")
	page.Until(`window.saved === "QUIET" && window.savedAs === "loud.txt"`)
}
