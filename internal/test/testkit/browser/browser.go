// Package browser drives a relay's page in the system's Chromium.
package browser

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"relay/internal/test/testkit"
)

// LANHost is a name for 127.0.0.1 that the browser does not trust as it does
// localhost, so a page there lacks the same APIs as one on a LAN address.
const LANHost = "relay.test"

// Failure selects a refusal, or the failure of the latest turn.
const Failure = "#notice .failure, .turn:last-child .failure"

// patience bounds the life of a browser. It only matters when a test fails.
const patience = 3 * time.Minute

// Page is a tab of a browser that closes when the test ends.
type Page struct {
	t        testing.TB
	ctx      context.Context
	close    context.CancelFunc
	requests testkit.Buffer
}

// Open starts a browser and loads url. An uncaught exception, a breach of the
// content security policy or any other complaint in the console fails the test.
func Open(t testing.TB, url string) *Page {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testkit.Need(t, "chromium")),
		// Chromium refuses to start its sandbox as root.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("ignore-certificate-errors", true), // as a person does, once, under --tls
		// No other name resolves, so nothing leaves the machine.
		chromedp.Flag("host-resolver-rules", "MAP "+LANHost+" 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.StartTimeout(patience),
		chromedp.WindowSize(1100, 900),
	)
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	return openTab(ctx, t, url)
}

// NewTab opens url in the same browser, with nothing of this tab's.
func (p *Page) NewTab(url string) *Page {
	p.t.Helper()
	return openTab(p.ctx, p.t, url)
}

// Close closes a tab that NewTab opened.
func (p *Page) Close() { p.close() }

func openTab(ctx context.Context, t testing.TB, url string) *Page {
	t.Helper()
	ctx, cancel := chromedp.NewContext(ctx)
	t.Cleanup(cancel)

	p := &Page{t: t, ctx: ctx, close: cancel}
	var complaints testkit.Buffer
	err := chromedp.Listen(ctx, func(event any) {
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			fmt.Fprintln(&p.requests, e.Request.URL)
		case *runtime.EventExceptionThrown:
			fmt.Fprintln(&complaints, e.ExceptionDetails.Text, e.ExceptionDetails.Exception)
		case *log.EventEntryAdded:
			// Chromium logs every error reply, and tests provoke those on purpose.
			if e.Entry.Level == log.EntryLevelError && e.Entry.Source != log.EntrySourceNetwork {
				fmt.Fprintln(&complaints, e.Entry.Text)
			}
		}
	})
	if err != nil {
		t.Fatalf("starting chromium: %v", err)
	}
	t.Cleanup(func() {
		// A graceful close ends every writer before the profile is removed.
		_ = chromedp.Cancel(ctx)
		if text := complaints.String(); text != "" {
			t.Errorf("the console has errors:\n%s", text)
		}
	})
	p.Do(chromedp.Navigate(url))
	return p
}

// Ask uses the page at url as a person would and returns the answer.
func Ask(t testing.TB, url, key, prompt string) string {
	t.Helper()
	p := Open(t, url)
	p.Fill("#key", key)
	return p.Ask(prompt)
}

// Ask sends prompt, insists on an answer and returns it.
func (p *Page) Ask(prompt string) string {
	p.t.Helper()
	p.Send(prompt)
	if Eval[bool](p, fmt.Sprintf(`!!document.querySelector(%q)`, Failure)) {
		p.t.Fatalf("the page shows a failure: %s", p.Text(Failure))
	}
	return p.Text(".turn:last-child .answer")
}

// Send sends prompt and waits for an answer or a failure.
func (p *Page) Send(prompt string) {
	p.t.Helper()
	p.Fill("#prompt", prompt)
	p.Click("#send")
	p.Settle()
}

// Settle waits until the latest turn has its answer or failure.
func (p *Page) Settle() {
	p.t.Helper()
	p.Until(fmt.Sprintf(`!document.querySelector("#composer[aria-busy]") && !!document.querySelector(%q)`, Failure+", .turn:last-child .answer, #params .error:not(:empty)"))
}

// Shows waits until an element has all of some texts.
func (p *Page) Shows(selector string, texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		p.Until(fmt.Sprintf(`[...document.querySelectorAll(%q)].some((element) => element.textContent.includes(%q))`, selector, text))
	}
}

// Has waits until a number of elements fit a selector.
func (p *Page) Has(number int, selector string) {
	p.t.Helper()
	p.Until(fmt.Sprintf(`document.querySelectorAll(%q).length === %d`, selector, number))
}

// Reload returns once the page has loaded again.
func (p *Page) Reload() {
	p.t.Helper()
	p.Do(chromedp.Reload())
}

// Fill pastes text over the contents of a field.
func (p *Page) Fill(selector, text string) {
	p.t.Helper()
	p.Do(chromedp.Focus(chromedp.CSS(selector)), chromedp.Evaluate[chromedp.Void](`document.activeElement.select()`))
	Call(p, input.InsertText, input.InsertTextParams{Text: text})
}

// Click clicks an element with the mouse.
func (p *Page) Click(selector string) {
	p.t.Helper()
	p.Do(chromedp.Click(chromedp.CSS(selector)))
}

// Text returns the text in an element, which must exist.
func (p *Page) Text(selector string) string {
	p.t.Helper()
	return Eval[string](p, fmt.Sprintf(`document.querySelector(%q).textContent`, selector))
}

// Until waits for a JavaScript condition to hold.
func (p *Page) Until(condition string) {
	p.t.Helper()
	held := false
	defer func() {
		if !held {
			text, _ := chromedp.Run(p.ctx, chromedp.Evaluate[string](`location.href + "\n" + document.body.innerText.slice(0, 3000)`))
			p.t.Logf("waiting for %s, the page shows: %s", condition, text)
		}
	}()
	testkit.Eventually(p.t, condition, func() bool { return Eval[bool](p, condition) })
	held = true
}

// Requests returns every URL that the page has asked for, one on each line.
func (p *Page) Requests() string {
	return p.requests.String()
}

// Do runs steps that must succeed.
func (p *Page) Do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	Run(p, chromedp.Steps(steps...))
}

// Run runs an action that must succeed and returns its value.
func Run[T any](p *Page, action chromedp.Action[T]) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, action)
	if err != nil {
		p.t.Fatal(err)
	}
	return value
}

// Eval returns the value of a JavaScript expression.
func Eval[T any](p *Page, expression string) T {
	p.t.Helper()
	return Run(p, chromedp.Evaluate[T](expression))
}

// Call sends a DevTools command that must succeed.
func Call[P, R any](p *Page, command cdp.Command[P, R], params P) {
	p.t.Helper()
	if _, err := chromedp.Call(p.ctx, command, params); err != nil {
		p.t.Fatal(err)
	}
}
