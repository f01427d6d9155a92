package browser_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"relay/caller"
	"relay/internal/test/testkit"
	"relay/internal/test/testkit/browser"
)

func TestARoomFromItsCreationToAKick(t *testing.T) {
	host := testkit.Serve(t, "--rooms", "--state-dir", t.TempDir())
	page := ownersPage(t, host)
	page.Click("#rooms-tab")
	page.Click("#create-room")
	page.Fill("#room-name", "cart")
	page.Fill("#room-roles", "API, WEB")
	page.Fill("#room-task", "Build the cart.")
	page.Click("dialog .primary")
	page.Has(2, ".links pre")
	api, web := host.At(page.Text(".links pre")), host.At(page.Text(".links .snippet:last-child pre"))
	page.Click("dialog .close")
	page.Click("#room-list a")
	page.Do(chromedp.WaitVisible(chromedp.CSS("#roster li")))

	setContract := func(version int, content string) {
		set := api.Caller(t, "room", "contract", "set", "-", "--if-version", fmt.Sprint(version))
		set.Stdin = strings.NewReader(content)
		testkit.Run(t, set).Reply(t)
	}
	api.Room(t, "join", "--wait", "0", "--scope", "api/**", "--description", "The cart service")
	setContract(0, "GET /cart\n")
	api.Room(t, "stick", "take").Reply(t)
	api.Room(t, "stick", "release", "--turn", "1", "--status", "Routes are in", "--next-action", "Add totals", "--question", "Which currency?", "--do-not", "Rename /cart", "--ref", "api/cart.go").Reply(t)
	api.Room(t, "note", "add", "Tax is still a guess").Reply(t)
	page.Shows("#handoff", "Add totals", "Which currency?", "Rename /cart", "api/cart.go")
	page.Shows("#notes", "Tax is still a guess")

	page.Click("#changes summary")
	pointAt(page, 0, 0)
	browser.Eval[int](page, `getSelection().selectAllChildren(document.querySelector("#notes .text")), 0`)
	setContract(1, "GET /cart\nPOST /cart\n")
	asking := testkit.Start(t, web.Caller(t, "room", "ask", "API", "Are prices in <b>cents</b>?"))
	page.Shows("#questions", "<b>cents</b>")
	page.Has(2, "#changes li")
	page.Has(1, "#changes details[open] summary:focus")
	equal(t, "the selection", browser.Eval[string](page, `String(getSelection()).trim()`), "Tax is still a guess")
	page.Audit("room")
	page.Click("#questions .answer")
	page.Fill("#reply", "Yes")
	page.Click("dialog .primary")
	if got := asking.Wait(t).Reply(t); got["reply"] != "Yes" || got["from"] != "OPERATOR" {
		t.Errorf("got %v", got)
	}
	page.Has(0, "dialog")
	page.Fill("#text", "Wrap up")
	doubleClick(page, "#say .primary")
	page.Shows("#log", "Wrap up")
	equal(t, "instructions", strings.Count(api.Room(t, "inbox").Stdout, "Wrap up"), 1)

	page.Click(rowOf("WEB") + " .kick")
	page.Click("dialog .danger")
	page.Shows(rowOf("WEB"), "kicked")
	web.Room(t, "inbox").Failure(t, 1, "UNAUTHORIZED")

	host.Own(t, "room", "delete", "cart").Reply(t)
	host.OpenRoom(t, "cart", "DEV")
	page.Shows("#roster", "DEV")
	page.Has(1, "#log li")
}

func TestAllOfALongLogIsWithinReach(t *testing.T) {
	host := testkit.Serve(t, "--rooms", "--state-dir", t.TempDir())
	member, err := caller.New(caller.Config{Target: host.OpenRoom(t, "long", "DEV,OPS")["DEV"].URL})
	if err != nil {
		t.Fatal(err)
	}
	defer member.Close()
	for i := range 420 {
		text := fmt.Sprint("message ", i)
		if i >= 410 {
			text = strings.Repeat("a long line\n", 17_000) + "the end"
		}
		if err := member.Call(t.Context(), "POST", "/v1/room/post", map[string]string{"text": text}, new(any)); err != nil {
			t.Fatal(err)
		}
	}
	link, _ := url.Parse(host.Own(t, "status").Reply(t).Text("page"))
	link.Path, link.RawQuery = "/room", "name=long"
	page := browser.Open(t, link.String())
	page.Has(200, "#log li")
	equal(t, "long ones are folded", len(page.Text("#log")) < 20_000, true)
	page.Click("#earlier")
	page.Has(400, "#log li")
	page.Click("#earlier")
	page.Shows("#log .text", "message 0")
	page.Has(1, "#earlier[hidden]")
	page.Click("#log li:last-child .more")
	page.Shows("#log li:last-child", "the end")
}
