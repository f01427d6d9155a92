package browser_test

import (
	"fmt"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/browser"
)

func TestALinkOpensThePageAndLeavesTheAddressBar(t *testing.T) {
	relay := testkit.Serve(t, "--state-dir", t.TempDir(), "--", "printenv", "RELAY_CALLER_NAME")
	page := browser.Open(t, onLAN(relay.Invite(t, "ann").URL))
	equal(t, "the answer", page.Ask("who am I?"), "ann")
	equal(t, "the address", browser.Eval[string](page, "location.href"), onLAN(relay.URL)+"/")
}

func TestTheOwnersPage(t *testing.T) {
	relay, dir := testkit.ServeScript(t, testkit.Hold, "--approve", "--name", "review", "--state-dir", t.TempDir())
	page := browser.Open(t, relay.Own(t, "status").Reply(t).Text("page"))
	page.Fill("#invite-name", "ann")
	page.Click("#invite button")
	page.Until(`!document.querySelector("#link").hidden`)
	ann := relay.At(page.Text("#link pre"))
	ask := func(prompt string) string {
		return ann.Call(t, "ask", "--json", "--detach", prompt).Reply(t).Text("run_id")
	}
	press := func(id, button string) { page.Click(fmt.Sprintf(`tr[data-id^=%q] .%s`, id, button)) }

	denied, approved := ask("<b>delete</b> everything"), ask("review the checkout flow")
	press(denied, "read")
	page.Until(`document.querySelector("#request pre").textContent === "<b>delete</b> everything"`)
	press(denied, "deny")
	ann.Call(t, "result", denied).Failure(t, 1, "DENIED")
	screenshot(t, page, "owner")
	press(approved, "approve")
	pids := dir.Pids(t, 1)
	press(approved, "cancel")
	testkit.Gone(t, pids...)
	page.Until(`document.querySelectorAll("#runs .over").length === 2`)
	page.Until(`document.querySelector("#usage").textContent.includes("ann")`)

	browser.Eval[bool](page, `!!(window.confirm = () => true)`)
	press("ann", "revoke")
	page.Until(`document.querySelector("#keys tr") === null`)
	ann.Call(t, "runs").Failure(t, 1, "UNAUTHORIZED")
}
