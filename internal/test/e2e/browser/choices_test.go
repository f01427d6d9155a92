package browser_test

import (
	"testing"

	"github.com/chromedp/chromedp"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/browser"
)

func TestSeveralCapabilitiesShareOneKey(t *testing.T) {
	const tables = "[capabilities.echo]\ncommand = ['cat']\ndescription = 'Repeats <b>you</b>'\n[capabilities.upper]\ncommand = ['tr', 'a-z', 'A-Z']\n"
	address := onLAN(testkit.Serve(t, "--config", writeFile(t, "relay.toml", tables)).URL)
	page := browser.Open(t, address+"/#key=a-wrong-key-0123456789")
	contains(t, page.Text("#choices"), "Repeats <b>you</b>")
	page.Audit("choices")
	follow := func(link, then string) {
		page.Click(link)
		page.Do(chromedp.WaitReady(chromedp.CSS(then)))
	}
	follow("#choices li:last-child a", "#key-error:not(:empty)")
	page.Fill("#key", testkit.Key)
	equal(t, "the answer", page.Ask("hi"), "HI")

	follow("#others", "#choices")
	follow("#choices li:last-child a", "#conversations li")
	equal(t, "in a new tab, at an address with no slash", signedIn(page.NewTab(address+"/c/echo")).Ask("hi"), "hi")

	lost := page.NewTab(address + "/c/nope/")
	contains(t, lost.Text("h1"), "nothing by that name")
	equal(t, "the way back", browser.Eval[string](lost, `document.querySelector("#choices a").href`), address+"/c/echo/")
}
