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
	testkit.Need(t, "curl")
	const name = "-it's $HOME `pwd` \"quoted\" \\"
	const prefix = "/team's/$tools"
	relay := testkit.Serve(t, "--name="+name, "--", "tr", "a-z", "A-Z")
	proxy := listen(t, http.StripPrefix(prefix, proxyTo(t, relay)))

	page := browser.Open(t, proxy+prefix+"/?query#fragment")
	page.Fill("#key", testkit.Key)
	equal(t, "answer", page.Ask("hello"), "HELLO")

	run := func(selector string) testkit.Result {
		line := page.Text(selector)
		if strings.Contains(line, testkit.Key) || strings.Contains(line, "fragment") {
			t.Errorf("a secret is in %s", line)
		}
		shell := exec.Command("sh", "-c", line)
		shell.Env = append(testkit.Command(t).Env, "PATH="+filepath.Dir(testkit.Binary(t))+":"+os.Getenv("PATH"))
		result := testkit.Run(t, shell)
		if result.Code != 0 {
			t.Fatalf("%s\nexited %d: %s", line, result.Code, result.Stderr)
		}
		return result
	}
	equal(t, "relay ask", run("#ask-line").Stdout, "YOUR REQUEST\n")
	equal(t, "curl", testkit.Decode(t, run("#curl-line").Stdout).Text("result"), "YOUR REQUEST")
}

func TestCopyWithoutClipboardAPI(t *testing.T) {
	page, _ := open(t, "--", "cat")
	equal(t, "navigator.clipboard", browser.Eval[string](page, `typeof navigator.clipboard`), "undefined")
	page.Ask("  indented\n\n\ttext")
	page.Click("#terminal summary")

	for button, source := range map[string]string{".reply .copy": ".answer", "#copy-ask": "#ask-line", "#copy-curl": "#curl-line"} {
		page.Click(button)
		page.Fill("#prompt", "")
		browser.Call(page, input.DispatchKeyEvent, input.DispatchKeyEventParams{
			Type: input.DispatchKeyEventTypeKeyDown, Commands: []string{"paste"},
		})
		equal(t, "pasted from "+source, typed(page), page.Text(source))
	}
}
