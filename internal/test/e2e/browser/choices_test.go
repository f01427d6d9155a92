package browser_test

import (
	"os"
	"path/filepath"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/browser"
)

func TestChoosingOneOfSeveralCapabilities(t *testing.T) {
	config := filepath.Join(t.TempDir(), "relay.toml")
	const tables = "[capabilities.echo]\ncommand = ['cat']\ndescription = 'Repeats <b>you</b>'\n[capabilities.upper]\ncommand = ['tr', 'a-z', 'A-Z']\n"
	if err := os.WriteFile(config, []byte(tables), 0o600); err != nil {
		t.Fatal(err)
	}
	relay := testkit.Serve(t, "--config", config)
	page := browser.Open(t, onLAN(relay.URL))
	contains(t, page.Text("#choices"), "Repeats <b>you</b>")
	screenshot(t, page, "choices")
	equal(t, "the link", browser.Eval[string](page, `document.querySelector("#choices li:last-child a").href`), onLAN(relay.URL)+"/c/upper/")
	equal(t, "the answer, at an address with no slash", browser.Ask(t, relay.URL+"/c/upper", testkit.Key, "hi"), "HI")
}
