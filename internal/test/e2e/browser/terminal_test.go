package browser_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/browser"
)

func TestCommandsRunUnderAPathPrefix(t *testing.T) {
	const name = "-it's $HOME `pwd` \"quoted\" \\"
	const prefix = "/team's/$tools"
	relay := testkit.Serve(t, "--name="+name, "--", "tr", "a-z", "A-Z")
	proxy := listen(t, http.StripPrefix(prefix, proxyTo(t, relay)))

	page := browser.Open(t, proxy+prefix+"/?query#fragment")
	page.Fill("#key", testkit.Key)
	equal(t, "answer", page.Ask("hello"), "HELLO")
	runCommands(t, page)
}

func TestCommandsCarryThePin(t *testing.T) {
	relay := testkit.Serve(t, "--tls", "--", "tr", "a-z", "A-Z")
	address, _, _ := strings.Cut(relay.URL, "/#")
	runCommands(t, visit(t, address))
}

func runCommands(t *testing.T, page *browser.Page) {
	testkit.Need(t, "curl")
	page.Click("#terminal")
	equal(t, "relay ask", runLine(t, page, "#ask-line", ""), "YOUR REQUEST\n")
	equal(t, "curl", testkit.Decode(t, runLine(t, page, "#curl-line", "")).Text("result"), "YOUR REQUEST")
}

// runLine runs a command that the page shows, and returns what it prints.
func runLine(t *testing.T, page *browser.Page, selector, dir string) string {
	t.Helper()
	line := strings.ReplaceAll(page.Text(selector), browser.LANHost, "127.0.0.1")
	if strings.Contains(line, testkit.Key) || strings.Contains(line, "fragment") {
		t.Errorf("a secret is in %s", line)
	}
	shell := exec.Command("sh", "-c", line)
	shell.Dir, shell.Env = dir, append(testkit.Command(t).Env, "PATH="+filepath.Dir(testkit.Binary(t))+":"+os.Getenv("PATH"))
	result := testkit.Run(t, shell)
	if result.Code != 0 {
		t.Fatalf("%s\nexited %d: %s", line, result.Code, result.Stderr)
	}
	return result.Stdout
}

func pasted(page *browser.Page) string {
	page.Fill("#prompt", "")
	browser.Call(page, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Commands: []string{"paste"}})
	return typed(page)
}

func TestCopyWithoutClipboardAPI(t *testing.T) {
	page, _ := open(t, "--", "cat")
	equal(t, "navigator.clipboard", browser.Eval[string](page, `typeof navigator.clipboard`), "undefined")
	page.Ask("  indented\n\n\ttext")
	page.Click(".reply .copy")
	equal(t, "the answer", pasted(page), "  indented\n\n\ttext")

	page.Click("#terminal")
	page.Audit("terminal")
	line := page.Text("#ask-line")
	page.Click("dialog .copy")
	page.Click("dialog .close")
	equal(t, "the command", pasted(page), line)
}
