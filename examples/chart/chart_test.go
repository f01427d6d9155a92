package chart_test

import (
	"image/png"
	"os"
	"path/filepath"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/readme"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestTheReportComesWithItsChart(t *testing.T) {
	testkit.Need(t, "python3")
	serve := readme.Serve(t)
	serve.Dir = "."
	relay := testkit.StartRelay(t, serve)
	ask := readme.Ask(t, relay, "relay ask")
	ask.Dir = t.TempDir()
	if got, want := testkit.Run(t, ask), readme.Block(t, "2026-W04"); got.Code != 0 || got.Stdout != want {
		t.Fatalf("got %+v, want\n%s", got, want)
	}
	file, err := os.Open(filepath.Join(ask.Dir, "charts", "chart.png"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	chart, err := png.Decode(file)
	if err != nil {
		t.Fatal(err)
	}
	// Near the top, only the best week's bar is there.
	if paper := chart.At(0, 0); chart.At(320, 25) == paper || chart.At(120, 25) != paper || chart.At(120, 290) == paper {
		t.Error("the bars do not show the figures")
	}
	relay.Call(t, "ask", "-p", "region=asia").Failure(t, 1, "INVALID_PARAMS")
}
