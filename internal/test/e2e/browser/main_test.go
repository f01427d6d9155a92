// Package browser_test uses the page of a real relay in Chromium.
package browser_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	devtools "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/browser"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// onLAN turns a loopback address into one that is not a secure context.
func onLAN(address string) string {
	return strings.Replace(address, "127.0.0.1", browser.LANHost, 1)
}

// open serves a command and opens its page as if on a LAN.
func open(t *testing.T, args ...string) (*browser.Page, *testkit.Relay) {
	t.Helper()
	relay := testkit.Serve(t, args...)
	return visit(t, relay.URL), relay
}

func linkTo(address string) string { return onLAN(address) + "/#key=" + testkit.Key }

// visit opens a link with the shared key, and waits until that has worked.
func visit(t *testing.T, address string) *browser.Page {
	t.Helper()
	return signedIn(browser.Open(t, linkTo(address)))
}

func signedIn(page *browser.Page) *browser.Page {
	page.Has(1, "#account:not([hidden])")
	return page
}

// start sends a request, and does not wait for its outcome.
func start(page *browser.Page, prompt string) {
	page.Fill("#prompt", prompt)
	page.Click("#send")
}

// restart kills a relay, calls meanwhile, and starts it again at its address.
func restart(t *testing.T, relay *testkit.Relay, meanwhile func(), args ...string) *testkit.Relay {
	t.Helper()
	relay.Signal(t, os.Kill)
	relay.Wait(t)
	meanwhile()
	return testkit.StartRelay(t, testkit.Command(t, append([]string{"serve", "--port", relay.URL[strings.LastIndex(relay.URL, ":")+1:]}, args...)...))
}

func writeFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

// downloads returns a function that waits until a file has been saved with some content.
func downloads(t *testing.T, page *browser.Page) func(name, content string) {
	dir := t.TempDir()
	browser.Call(page, devtools.SetDownloadBehavior, devtools.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: dir})
	return func(name, content string) {
		t.Helper()
		testkit.Eventually(t, name+" is downloaded", func() bool {
			saved, _ := os.ReadFile(filepath.Join(dir, name))
			return len(saved) > 0 && strings.Contains(string(saved), content)
		})
	}
}

func centreOf(page *browser.Page, selector string) (x, y float64) {
	page.Until(fmt.Sprintf(`!!document.querySelector(%q)?.checkVisibility()`, selector))
	at := browser.Eval[[2]float64](page, fmt.Sprintf(`{
		const element = document.querySelector(%q);
		element.scrollIntoView({ block: "nearest" });
		const box = element.getBoundingClientRect();
		[box.x + box.width / 2, box.y + box.height / 2];
	}`, selector))
	return at[0], at[1]
}

func pointAt(page *browser.Page, x, y float64) {
	browser.Call(page, input.DispatchMouseEvent, input.DispatchMouseEventParams{Type: "mouseMoved", X: x, Y: y})
}

// doubleClick calls between, if any, before its second click.
func doubleClick(page *browser.Page, selector string, between ...func()) {
	x, y := centreOf(page, selector)
	page.Do(chromedp.MouseClickXY(x, y))
	for _, wait := range between {
		wait()
	}
	page.Do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
}

func choose(page *browser.Page, selector, value string) {
	page.Until(fmt.Sprintf(`{
		const list = document.querySelector(%q);
		list.value = %[2]q;
		list.value === %[2]q && list.dispatchEvent(new Event("input", { bubbles: true }));
	}`, selector, value))
}

// proxyTo forwards requests to a relay.
func proxyTo(t *testing.T, relay *testkit.Relay) http.Handler {
	t.Helper()
	target, err := url.Parse(relay.URL)
	if err != nil {
		t.Fatal(err)
	}
	return httputil.NewSingleHostReverseProxy(target)
}

func listen(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func typed(page *browser.Page) string {
	return browser.Eval[string](page, `document.querySelector("#prompt").value`)
}

func focused(page *browser.Page) string {
	return browser.Eval[string](page, `document.activeElement.id`)
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from %q", part, text)
		}
	}
}
