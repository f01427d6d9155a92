package browser_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	devtools "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/browser"
)

func TestAnswerWithPastedKey(t *testing.T) {
	// The white space that comes along with a pasted key is no part of it.
	const key = "ключ-0123456789abcdef"
	relay := testkit.Serve(t, "--access-key", key, "--", "tr", "a-z", "A-Z")
	equal(t, "answer", browser.Ask(t, relay.URL, "  "+key+"\u00a0", "  hello\n\t世界"), "  HELLO\n\t世界")
}

func TestConversationOnPlainHTTP(t *testing.T) {
	page, relay := open(t, "--execution-timeout", "90", "--max-request-bytes", "2048", "--", "cat")
	equal(t, "secure context", browser.Eval[bool](page, `isSecureContext`), false)
	page.Until(`document.querySelector("#limits").textContent !== ""`)
	contains(t, page.Text("#limits"), "1 min 30 s", "2 KiB", "1 MiB")

	equal(t, "first answer", page.Ask("one"), "one")
	equal(t, "text left in the composer", typed(page), "")
	contains(t, page.Ask("two"), "User: one", "Assistant: one", "User: two")
	equal(t, "turns", count(page, ".turn"), 2)
	equal(t, "notes", count(page, ".note"), 0)

	page.Click("#restart")
	equal(t, "turns after starting again", count(page, ".turn"), 0)
	equal(t, "answer after starting again", page.Ask("three"), "three")

	page.Do(chromedp.Reload())
	page.Settle()
	contains(t, page.Ask("four"), "User: three\n\nAssistant: three\n\nUser: four")
	equal(t, "lasting storage", browser.Eval[int](page, `localStorage.length + document.cookie.length`), 0)
	if strings.Contains(browser.Eval[string](page, `location.href + document.documentElement.outerHTML`), testkit.Key) {
		t.Error("the key is in the address or the markup")
	}

	contains(t, page.Requests(), "/v1/runs")
	for request := range strings.Lines(page.Requests()) {
		ours := strings.HasPrefix(request, onLAN(relay.URL)+"/") || strings.HasPrefix(request, "data:")
		if !ours || strings.Contains(request, "favicon") || strings.Contains(request, testkit.Key) {
			t.Errorf("the page asked for %s", request)
		}
	}
}

func TestKeyboardOnly(t *testing.T) {
	page := browser.Open(t, onLAN(testkit.Serve(t, "--", "cat").URL))
	page.Do(
		chromedp.KeyEvent(kb.Tab+testkit.Key+kb.Tab+"one"+kb.Enter+"two"),
		chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(kb.ModifierCtrl)),
	)
	page.Settle()
	equal(t, "answer", page.Text(".answer"), "one\ntwo")

	page.Do(chromedp.KeyEvent("three"), chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(kb.ModifierMeta)))
	page.Settle()
	contains(t, page.Text(".turn:last-child .answer"), "User: three")

	page.Do(chromedp.KeyEvent("four" + kb.Tab + kb.Enter))
	page.Settle()
	contains(t, page.Text(".turn:last-child .answer"), "User: four")
	equal(t, "focus after Send", focused(page), "prompt")

	page.Do(chromedp.KeyEvent(kb.Tab + kb.Tab + kb.Enter))
	equal(t, "turns after starting again", count(page, ".turn"), 0)
	equal(t, "focus after starting again", focused(page), "prompt")
}

func TestOneRequestAtATime(t *testing.T) {
	gate := filepath.Join(t.TempDir(), "gate")
	page, _ := open(t, "--", "sh", "-c", `until [ -e "$0" ]; do sleep 0.02; done; cat`, gate)
	page.Fill("#prompt", "once")
	page.Click("#send")
	page.Click("#send")
	page.Until(`document.querySelector(".elapsed").textContent !== ""`)
	if err := os.WriteFile(gate, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	page.Settle()
	equal(t, "answer", page.Text(".answer"), "once")
	equal(t, "requests", strings.Count(page.Requests(), "/events"), 1)
}

func TestMarkupStaysText(t *testing.T) {
	const markup = `</title></pre><img src=x><b>"bold" &amp; {{name}} {{description}}</b>`
	page, _ := open(t, "--name", markup, "--description", markup, "--share-stderr", "--",
		"sh", "-c", `if [ -e "$0" ]; then tee /dev/stderr; exit 1; fi; touch "$0"; cat`, filepath.Join(t.TempDir(), "ran"))
	equal(t, "answer", page.Ask(markup), markup)
	page.Send(markup)
	for _, selector := range []string{"title", "#name", "#description", "#ask-line", ".request", ".output pre", ".stderr pre"} {
		contains(t, page.Text(selector), markup)
	}
	equal(t, "elements made from text", count(page, "img, b"), 0)
}

func TestNotesOnAnAnswer(t *testing.T) {
	page, _ := open(t, "--max-history-bytes", "1024", "--",
		"sh", "-c", `case $(cat) in *binary) printf 'a\377\000b';; esac`)
	equal(t, "empty answer", page.Ask(strings.Repeat("long ", 500)), "")
	contains(t, page.Text(".note"), "printed nothing")

	page.Ask("binary")
	equal(t, "notes of dropped history", count(page, ".turn:last-child .truncated"), 1)

	downloads := t.TempDir()
	browser.Call(page, devtools.SetDownloadBehavior, devtools.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: downloads})
	page.Click(".binary a")
	testkit.Eventually(t, "the exact bytes are downloaded", func() bool {
		saved, _ := os.ReadFile(filepath.Join(downloads, "output.bin"))
		return string(saved) == "a\xff\x00b"
	})
}
