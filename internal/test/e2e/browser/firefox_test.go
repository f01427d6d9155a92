package browser_test

import (
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/browser"
)

func TestTheMainPathInFirefoxOverTLS(t *testing.T) {
	relay, _ := testkit.ServeScript(t, `cat; cat "$RELAY_INPUT_DIR"/* 2>/dev/null; :`, "--tls", "--files", "--state-dir", t.TempDir())
	link := relay.Invite(t, "laptop").URL
	contains(t, link, "https://")
	page := browser.OpenInFirefox(t, link)
	page.Text("#account:not([hidden])")
	page.Type("#files", writeFile(t, "notes.txt", "attached"))
	page.Text("#attached li")
	page.Type("#prompt", "**one** ")
	page.Click("#send")
	equal(t, "the answer", page.Text(".answer"), "**one** attached")
	page.Click(".switch")
	equal(t, "as Markdown", page.Text(".markdown strong"), "one")

	page.Type("#prompt", "two")
	page.Reload()
	page.Text(".answer")
	page.Click("#send")
	contains(t, page.Text(".turn:nth-child(2) .answer"), "User: **one**", "User: two")
	contains(t, page.Text("#conversations li"), "**one**")
}
