// Package durability_test breaks connections, relays and disks under real runs.
package durability_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

func TestCutConnectionsNeitherLoseNorRepeatARun(t *testing.T) {
	const runs, atOnce = 200, 8
	relay, dir := testkit.ServeScript(t, `in=$(cat); echo "$in" >>executions; echo begin; sleep 0.02; echo "$in"`, "--max-concurrency", fmt.Sprint(atOnce))
	proxy := testkit.StartCutter(t, relay.URL, 0.15)
	for batch := 0; batch < runs; batch += atOnce {
		var callers []*testkit.Process
		for n := batch; n < batch+atOnce; n++ {
			callers = append(callers, testkit.Start(t, relay.Caller(t, "ask", "--target", proxy.URL, fmt.Sprintf("--stream=%v", n%2 == 0), fmt.Sprint(n))))
		}
		for i, caller := range callers {
			if got := caller.Wait(t); got.Code != 0 || got.Stdout != fmt.Sprintf("begin\n%d\n", batch+i) {
				t.Fatalf("run %d: %+v", batch+i, got)
			}
		}
	}
	executions, _ := os.ReadFile(filepath.Join(string(dir), "executions"))
	if n := strings.Count(string(executions), "\n"); n != runs || proxy.Cuts.Load() < runs/2 {
		t.Errorf("%d executions for %d runs, through %d cuts", n, runs, proxy.Cuts.Load())
	}
	t.Logf("%d cuts", proxy.Cuts.Load())
}

func TestFilesSurviveCutConnections(t *testing.T) {
	relay, _ := testkit.ServeScript(t, `for i in 1 2 3 4 5 6 7 8 9 10; do cat "$RELAY_INPUT_DIR/in"; done >"$RELAY_OUTPUT_DIR/out"`, "--files")
	dir, content := t.TempDir(), strings.Repeat(rand.Text(), 4000)
	if err := os.WriteFile(filepath.Join(dir, "in"), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	proxy := testkit.StartCutter(t, relay.URL, 0.15)
	relay.Call(t, "ask", "--json", "--target", proxy.URL, "--file", filepath.Join(dir, "in"), "--output-dir", dir, "x").Reply(t)
	if got, _ := os.ReadFile(filepath.Join(dir, "out")); string(got) != strings.Repeat(content, 10) || proxy.Cuts.Load() == 0 {
		t.Errorf("got %d bytes through %d cuts", len(got), proxy.Cuts.Load())
	}
}
