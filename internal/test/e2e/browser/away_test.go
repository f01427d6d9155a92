package browser_test

import (
	"testing"

	"github.com/chromedp/chromedp"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/browser"
)

func TestARequestWithNoOutcomeCannotBeSentAfresh(t *testing.T) {
	relay, _ := testkit.ServeScript(t, `echo x >>runs; wc -l <runs`, "--files")
	n := networkTo(t, relay)
	page := visit(t, n.URL)
	n.losesReply.Store(true)
	start(page, "one")
	page.Shows("#notice", "will not run twice")
	page.Reload()
	page.Shows("#offline", "cannot be reached")
	n.down.Store(false)
	page.Click("#send")
	page.Settle()
	equal(t, "runs", page.Text(".answer"), "1")

	attach(page, writeFile(t, "notes.txt", "attached"))
	page.Has(1, "#attached li")
	n.losesRequest.Store(true)
	start(page, "two")
	page.Shows("#notice", "will not run twice")
	browser.Eval[bool](page, `!!indexedDB.deleteDatabase("relay")`)
	page.Reload()
	n.down.Store(false)
	page.Shows("#notice", "no longer has its files")
	page.Has(1, ".turn")
}

func TestEditingAFailedRequestNamesItsFiles(t *testing.T) {
	page, _ := open(t, "--files", "--", "false")
	attach(page, writeFile(t, "notes.txt", "attached"))
	page.Has(1, "#attached li")
	page.Send("read it")
	page.Click("#attached .remove")
	page.Shows(".turn .tags", "notes.txt")
	page.Click(".turn .edit")
	page.Shows("#attach-error", "notes.txt")

	page.Do(chromedp.EmulateViewport(390, 800))
	page.Click("#menu")
	page.Audit("list")
}

func TestLeavingARequestOrADialog(t *testing.T) {
	args := []string{"--", "cat"}
	relay := testkit.Serve(t, args...)
	n := networkTo(t, relay)
	page := visit(t, n.URL)
	page.Ask("one")
	page.Click("#new")
	page.Has(0, ".turn")
	page.Ask("two")

	// Delete must not apply to the conversation that Back leads to.
	page.Click("#delete")
	page.Has(1, "dialog")
	page.Do(chromedp.Evaluate[chromedp.Void](`history.go(-2)`))
	page.Shows(".answer", "one")
	page.Has(0, "dialog")

	n.losesReply.Store(true)
	start(page, "three")
	page.Shows("#notice", "will not run twice")
	page.Click("#new")
	page.Has(0, "#notice *")
	restart(t, relay, func() {}, args...)
	n.down.Store(false)
	page.Shows("#elsewhere", "three")
	page.Reload()
	page.Click("#elsewhere a")
	page.Shows("#notice", "cannot say whether it got this request")
	equal(t, "the text", typed(page), "three")
	page.Has(0, "#elsewhere *")
}

func TestADraftThatOneTabSendsLeavesTheOthers(t *testing.T) {
	n := networkTo(t, testkit.Serve(t, "--", "cat"))
	page := visit(t, n.URL)
	page.Fill("#prompt", "once")
	other := signedIn(page.NewTab(linkTo(n.URL)))
	equal(t, "the draft in a second tab", typed(other), "once")
	other.Click("#send")
	other.Settle()
	page.Until(`!document.querySelector("#prompt").value`)

	page.Fill("#prompt", "mine")
	other.Click("#new")
	other.Has(0, ".turn")
	other.Ask("theirs")
	page.Until(`Object.values(localStorage).some((draft) => draft.includes('"text":"mine"'))`)
	equal(t, "a draft of its own", typed(page), "mine")

	other.Click("#new")
	other.Has(0, ".turn")
	n.losesReply.Store(true)
	start(other, "mine")
	other.Shows("#notice", "will not run twice")
	browser.Eval[int](page, `document.querySelector("#composer").requestSubmit(), 0`)
	page.Shows("#notice", "will not run twice")
	n.down.Store(false)
	other.Settle()
	page.Until(`location.hash === ` + browser.Eval[string](other, `JSON.stringify(location.hash)`))
}
