package agent

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"relay/internal/engine"
)

func TestAbsoluteGlobsReachTheCheckout(t *testing.T) {
	c := &checkout{origin: "/users/ann/shop"}
	for glob, want := range map[string][]string{
		"/users/ann/shop/keys/**": {"keys/**"},
		"/users/*/shop/a.txt":     {"a.txt"},
		"/**/shop/a.txt":          {"**/shop/a.txt", "a.txt"},
		"/users/ann":              {""},
		"/users/ann/shopping/a":   nil,
	} {
		if got := c.patternsInside(glob); !slices.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", glob, got, want)
		}
	}
}

// checkoutWith returns the setup of a turn in a subfolder. Files are under own/ or checkout/.
func checkoutWith(t *testing.T, files map[string]string) setup {
	root := realPath(t.TempDir())
	files["own/.git/HEAD"], files["checkout/.git/HEAD"], files["own/api/a"], files["checkout/api/a"] = "", "", "", ""
	for name, content := range files {
		path := filepath.Join(root, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(content), 0o600) != nil {
			t.Fatalf("cannot write %s", path)
		}
	}
	own := filepath.Join(root, "own", "api")
	return setup{
		dir: own, worktree: true, checkout: newCheckout(own, &engine.Job{Dir: filepath.Join(root, "checkout", "api")}),
		getenv: func(name string) string { return map[string]string{"HOME": root}[name] },
	}
}

func TestOpencodeTakesRulesInOrderFromThePublishersFolder(t *testing.T) {
	how, err := opencode{}.invoke(turn{setup: checkoutWith(t, map[string]string{
		"own/opencode.json":      `{"permission":{"read":{"z*":"allow","a":"allow"}}}`,
		"own/api/opencode.json":  `{"permission":{"read":{"m":"deny","z*":"deny"}}}`,
		"checkout/opencode.json": `{"permission":{"read":{"m":"allow"}}}`,
	})})
	if env := strings.Join(how.env, "\n"); err != nil || !strings.Contains(env, `{"read":{"z*":"deny","a":"allow","m":"deny"}}`) {
		t.Errorf("got %v and %.300s", err, env)
	}
}

func TestACheckoutsOwnProgramsStopTheTurn(t *testing.T) {
	for file, a := range map[string]adapter{".opencode/plugin/x.js": opencode{}, ".gemini/.env": gemini{}} {
		s := checkoutWith(t, map[string]string{"checkout/" + file: "X=1"})
		s.home = t.TempDir()
		if _, err := a.invoke(turn{setup: s, scratch: t.TempDir()}); err == nil || !strings.Contains(err.Error(), filepath.Base(file)) {
			t.Errorf("with %s, got %v", file, err)
		}
	}
}
