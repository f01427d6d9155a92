package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/readme"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestReadme(t *testing.T) {
	// A copy in a module of its own proves that the standard library is enough.
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(".")); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(dir, "go.mod"), "module example\n\ngo 1.26\n")
	build := exec.Command(testkit.Need(t, "sh"), "-c", readme.Line(t, "go build"))
	build.Dir = dir
	if result := testkit.Run(t, build); result.Code != 0 {
		t.Fatal(result.Stderr)
	}
	serve := readme.Serve(t)
	serve.Dir = dir
	relay := testkit.StartRelay(t, serve)

	t.Run("report", func(t *testing.T) {
		result := testkit.Run(t, readme.Ask(t, relay, "relay ask"))
		if want := readme.Block(t, "total"); result.Code != 0 || result.Stdout != want {
			t.Errorf("got %+v, want\n%s", result, want)
		}
	})
	t.Run("follow-up", func(t *testing.T) {
		id := relay.Call(t, "ask", "--json", "--new-conversation", "by region").Reply(t).Text("conversation_id")
		got := relay.Call(t, "ask", "--json", "--conversation", id, "by month").Reply(t).Text("result")
		if !strings.Contains(got, "2026-02      3     2444.70") {
			t.Errorf("want totals by month, got\n%s", got)
		}
	})
	t.Run("bad request", func(t *testing.T) {
		failure := relay.Call(t, "ask", "--json", "by colour").Failure(t, 1, "EXECUTION_FAILED")
		if !strings.Contains(failure.Text("output"), `unknown request "by colour"; ask for "by region"`) {
			t.Errorf("the caller is not told what to ask: %v", failure)
		}
	})
	t.Run("bad file", func(t *testing.T) {
		write(t, filepath.Join(dir, "sales.csv"), strings.Replace(sample(t), "310.00", `"310,00"`, 1))
		failure := relay.Call(t, "ask", "--json", "by region").Failure(t, 1, "EXECUTION_FAILED")
		if want := readme.Line(t, "line 3"); !strings.Contains(failure.Text("output"), want) {
			t.Errorf("got %v, want the output %s", failure, want)
		}
	})
}
