package browser_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/browser"
)

func TestTheRoomsPage(t *testing.T) {
	host := testkit.Serve(t, "--rooms", "--state-dir", t.TempDir())
	seats := host.OpenRoom(t, "cart", "API,WEB")
	api, web := seats["API"], seats["WEB"]
	api.Room(t, "join", "--wait", "0", "--scope", "api/**", "--description", "The cart service")
	api.Room(t, "stick", "take").Reply(t)
	for version, content := range []string{"GET /cart\n", "GET /cart\nPOST /cart\n"} {
		set := api.Caller(t, "room", "contract", "set", "-", "--if-version", fmt.Sprint(version))
		set.Stdin = strings.NewReader(content)
		testkit.Run(t, set).Reply(t)
	}
	page := browser.Open(t, host.Own(t, "status").Reply(t).Text("page"))
	page.Click("#rooms .open")
	shows := func(selector, text string) {
		page.Until(fmt.Sprintf(`!!document.querySelector(%q)?.textContent.includes(%q)`, selector, text))
	}
	page.Do(chromedp.WaitVisible(chromedp.CSS("#roster tr")))
	asking := testkit.Start(t, web.Caller(t, "room", "ask", "API", "Are prices in <b>cents</b>?"))
	shows("#questions", "<b>cents</b>")
	shows("#stick", "API holds")
	shows("#changes", "+POST /cart")
	page.Click("#questions button")
	page.Fill("#text", "Yes")
	screenshot(t, page, "room")
	page.Click("#say .primary")
	if got := asking.Wait(t).Reply(t); got["reply"] != "Yes" || got["from"] != "OPERATOR" {
		t.Errorf("got %v", got)
	}
	shows("#say label", "instruction")
	page.Fill("#text", "Wrap up")
	page.Click("#say .primary")
	shows("#log", "Wrap up")
	if mail := api.Room(t, "inbox").Stdout; !strings.Contains(mail, `"type":"OPERATOR"`) {
		t.Errorf("got %s", mail)
	}
}
