// Package browser_test uses the page of a real relay in Chromium.
package browser_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/browser"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// onLAN turns a loopback address into one that is not a secure context.
func onLAN(address string) string {
	return strings.Replace(address, "127.0.0.1", browser.LANHost, 1)
}

// open serves a command and opens its page as if on a LAN, with the key typed in.
func open(t *testing.T, args ...string) (*browser.Page, *testkit.Relay) {
	t.Helper()
	relay := testkit.Serve(t, args...)
	page := browser.Open(t, onLAN(relay.URL))
	page.Fill("#key", testkit.Key)
	return page, relay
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

func count(page *browser.Page, selector string) int {
	return browser.Eval[int](page, fmt.Sprintf(`document.querySelectorAll(%q).length`, selector))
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
