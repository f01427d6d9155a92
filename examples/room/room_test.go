package example_test

import (
	"os"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/readme"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestTheTwoAgentsFinish(t *testing.T) {
	testkit.Need(t, "jq")
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(".")); err != nil {
		t.Fatal(err)
	}
	serve := readme.Serve(t)
	serve.Dir = dir
	testkit.StartRelay(t, serve)
	agents := readme.Script(t, readme.Block(t, "room create")+"relay room list --state-dir state")
	agents.Dir = dir
	got := testkit.Run(t, agents)
	if !strings.Contains(got.Stdout, "API serves GET /cart\nWEB calls GET /cart. In cents.\n") || !strings.Contains(got.Stdout, `"name":"cart","status":"complete"`) {
		t.Errorf("got %+v", got)
	}
}
