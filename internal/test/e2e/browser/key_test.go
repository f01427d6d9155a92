package browser_test

import (
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/browser"
)

func TestAnswerWithPastedKey(t *testing.T) {
	// The white space that comes along with a pasted key is no part of it.
	const key = "ключ-0123456789abcdef"
	relay := testkit.Serve(t, "--access-key", key, "--", "tr", "a-z", "A-Z")
	equal(t, "answer", browser.Ask(t, relay.URL, "  "+key+"\u00a0", "  hello\n\t世界"), "  HELLO\n\t世界")
}

func TestAKeyOutlastsItsTabOnlyIfAsked(t *testing.T) {
	address := onLAN(testkit.Serve(t, "--name", "echo", "--description", "Says it back.", "--", "cat").URL)
	window := browser.Open(t, "about:blank")
	page := window.NewTab(address + "/#key=not-the-key-0123456789")
	page.Shows("#key-error", "does not work")
	equal(t, "focus", focused(page), "key")
	page.Audit("sign-in")
	page.Fill("#prompt", "kept")
	browser.Eval[string](page, `location.hash = "key=`+testkit.Key+`"`)
	signedIn(page).Has(1, "#signin[hidden]")
	equal(t, "the draft, after a corrected link", typed(page), "kept")
	if strings.Contains(browser.Eval[string](page, `location.href + document.body.outerHTML + JSON.stringify(localStorage) + document.querySelector("#key").value`), testkit.Key) {
		t.Error("the key is in the address, the page or lasting storage")
	}
	page.Close()

	page = window.NewTab(address)
	page.Fill("#key", address+"/#key="+testkit.Key)
	page.Click("#signin .remember")
	page.Click("#signin button")
	signedIn(page).Close()

	page = signedIn(window.NewTab(address))
	page.Click("#sign-out")
	page.Close()
	window.NewTab(address).Has(1, "#signin:not([hidden])")
}

func TestANamedKeyBringsItsHistoryBudgetAndPause(t *testing.T) {
	relay := testkit.Serve(t, "--name", "whoami", "--state-dir", t.TempDir(), "--", "printenv", "RELAY_CALLER_NAME")
	laptop := relay.Invite(t, "laptop", "--budget", "runs=3/day")
	laptop.Call(t, "ask", "--json", "--new-conversation", "from a terminal").Reply(t)
	page := signedIn(browser.Open(t, onLAN(laptop.URL)))
	equal(t, "the address", browser.Eval[string](page, "location.href"), onLAN(relay.URL)+"/")
	page.Click("#conversations a")
	page.Shows(".turn", "from a terminal")
	equal(t, "the answer", page.Ask("who am I?"), "laptop")
	page.Shows("#budgets", "1 of 3 runs left today")

	relay.Own(t, "pause", "--message", "Back after lunch").Reply(t)
	page.Send("and now?")
	page.Shows("#paused", "Back after lunch")
	page.Shows(browser.Failure, "PAUSED", "Nothing ran")
	page.Audit("paused")

	relay.Own(t, "revoke", "laptop").Reply(t)
	page.Shows("#key-error", "has ended")
	equal(t, "the draft", typed(page), "and now?")
}
