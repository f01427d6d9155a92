package browser_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/browser"
)

func attach(page *browser.Page, paths ...string) {
	page.Has(1, "#attach:not([hidden])")
	page.Do(chromedp.SetUploadFiles(chromedp.CSS("#files"), paths))
}

func TestACommandsAnswerIsExactUntilTheReaderSwitches(t *testing.T) {
	const answer = "# Review\n\n- 5 refunds &amp; __more__\n+ 12 new, see [the list][l]\n\n1. Add the rule:\n   ```make\n   all:\n   \tcc a.c\n   ```\n" +
		"2. <img src=x onerror=alert(1)> [bad](javascript:alert(1)) ![chart](http://relay.test:9/c.png)\n\n- [x] tested\n- [ ] shipped\n\n" +
		"| File | Owner | Lines | Added | Removed | Verdict |\n|---|---|--:|--:|--:|---|\n| `internal/checkout/payments/providers/retry_with_backoff.go` | payments | 412 | 18 | 4 | fine |\n\n[l]: https://example.test/"
	page, _ := open(t, "--", "cat")
	equal(t, "the exact answer", page.Ask(answer), answer)
	page.Has(0, ".markdown")
	page.Click(".switch")
	page.Has(1, ".answer[hidden]")
	page.Has(6, `.markdown :is(h3, strong, table, .task input, a[href="https://example.test/"])`)
	page.Has(0, `.markdown :is(img, a:not([href^="http"]))`)
	page.Shows(".markdown", "refunds & more", "<img src=x", "[image: chart]")
	equal(t, "image requested", strings.Contains(page.Requests(), "c.png"), false)
	page.Audit("markdown")
	page.Click(".markdown .copy")
	equal(t, "the copied block", pasted(page), "all:\n\tcc a.c\n")
}

func TestOutputLooksAsInATerminal(t *testing.T) {
	page, _ := open(t, "--max-history-bytes", "1024", "--", "sh", "-c", `case $(cat) in
		*binary) printf 'a\377\000b';;
		*colours) printf '10%%\r50%%\r100%%\r\n\033[1;31mFAIL\033[0m x\033]0;title\007\nlong line\r\033[Kok';;
	esac`)
	equal(t, "empty answer", page.Ask(strings.Repeat("long ", 500)), "")
	page.Shows(".turn .note", "printed nothing")
	equal(t, "the answer", page.Ask("colours"), "100%\nFAIL x\nok")
	equal(t, "the red part", page.Text(".answer .ansi-1.bold"), "FAIL")
	page.Has(1, ".turn:last-child .truncated")

	page.Ask("binary")
	saved := downloads(t, page)
	page.Click(".binary button")
	saved("output.bin", "a\xff\x00b")
}

func TestFilesTravelAsPicked(t *testing.T) {
	const script = `cd "$RELAY_INPUT_DIR"; ls; cat *hi* >"$RELAY_OUTPUT_DIR/loud.txt"; cd "$RELAY_OUTPUT_DIR"
		echo R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw== | base64 -d >dot.gif
		echo '<svg xmlns="http://www.w3.org/2000/svg"/>' | tee drawing.svg >fake.png`
	relay, _ := testkit.ServeScript(t, script, "--files", "--max-file-bytes", "1000")
	page := visit(t, relay.URL)
	attach(page, writeFile(t, `say "hi" é.txt`, "hello"))
	attach(page, writeFile(t, "unwanted.txt", "x"), writeFile(t, "huge.txt", strings.Repeat("x", 1000)))
	page.Shows("#attach-error", "huge.txt was left out")
	page.Click("#attached li:last-child .remove")
	browser.Eval[bool](page, `{
		const data = new DataTransfer();
		data.items.add(new File(["x"], "image.png"));
		document.querySelector("#prompt").dispatchEvent(new ClipboardEvent("paste", { clipboardData: data, bubbles: true }));
		document.body.dispatchEvent(new DragEvent("drop", { dataTransfer: data, bubbles: true }));
	}`)
	page.Has(3, "#attached li")
	page.Audit("attachments")
	page.Reload()
	signedIn(page).Has(3, "#attached li")
	equal(t, "the names", page.Ask("go"), "image-2.png\nimage.png\nsay \"hi\" é.txt")
	page.Has(4, ".files li")
	page.Has(1, ".files img")
	saved := downloads(t, page)
	page.Click(".files li:last-child button")
	saved("loud.txt", "hello")
}

func TestParametersAreAFormAndEachRequestIsAfresh(t *testing.T) {
	page, _ := open(t, "--config", writeFile(t, "relay.toml", `[capabilities.report]
command = ["sh", "-c", 'cat; echo "$@"', "report", "--region={region}", "--weeks={weeks}", "--tag={tag}", "--draft={draft}"]
[capabilities.report.params]
region = { type = "string", enum = ["eu", "us"], description = "Sales region" }
weeks = { type = "integer", minimum = 1, default = 4 }
tag = { type = "array", items = { type = "string" }, optional = true }
draft = { type = "boolean", default = false }
`))
	page.Click("#send")
	page.Shows("[data-param=region] .error", "needed")
	choose(page, "[data-param=region] select", "us")
	page.Fill("[data-param=weeks] input", "0")
	page.Click("#send")
	page.Shows("[data-param=weeks] .error", "weeks")
	page.Until(`document.activeElement.matches("[data-param=weeks] input")`)
	page.Audit("parameters")

	page.Fill("[data-param=weeks] input", "9007199254740993")
	page.Fill("[data-param=tag] textarea", "a b\nc\n")
	const arguments = "--region=us --weeks=9007199254740993 --tag=a b --tag=c --draft=false"
	equal(t, "the first answer", page.Ask("one "), "one "+arguments)
	page.Reload()
	signedIn(page).Settle()
	equal(t, "the second", page.Ask("two "), "two "+arguments)
	page.Has(2, "#conversations li")
	page.Click("#terminal")
	equal(t, "relay ask", runLine(t, page, "#ask-line", ""), arguments+"\n")
}

func TestTheChartExampleShowsItsImage(t *testing.T) {
	testkit.Need(t, "python3")
	config, _ := filepath.Abs("../../../../examples/chart/relay.toml")
	page, _ := open(t, "--config", config)
	choose(page, "[data-param=region] select", "eu")
	page.Click("#send")
	page.Until(`document.querySelector(".files img")?.naturalWidth > 100`)
	page.Audit("chart")
}

func TestAVeryLongDiffIsPlainText(t *testing.T) {
	relay, _ := testkit.ServeScript(t, `printf 'diff --git a/x b/x\n@@ -0,0 +1,20001 @@\n'; yes +line | head -n 20000; echo +last`)
	page := visit(t, relay.URL)
	contains(t, page.Ask("x"), "+line\n+last")
	page.Has(0, ".diff .added")

	// Growth in the frame of a jump to the end is not the reader scrolling up.
	browser.Eval[int](page, `import("./page/scroll.js").then(({ followEnd }) => {
		followEnd(scroller, thread).follow();
		thread.style.paddingBottom = "200px";
	}), 0`)
	page.Until(`!!thread.style.paddingBottom && scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 8`)
}
