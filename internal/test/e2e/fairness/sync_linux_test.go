package fairness_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

func TestReadsDoNotWaitForASlowSync(t *testing.T) {
	t.Parallel()
	strace, trace := testkit.Need(t, "strace"), filepath.Join(t.TempDir(), "trace")
	if out, err := exec.Command(strace, "-D", "-o", trace, "true").CombinedOutput(); err != nil {
		testkit.Lacking(t, "strace cannot trace: "+string(out))
	}
	relay := testkit.Serve(t, "--state-dir", t.TempDir(), "cat")
	ann := holder{t, relay, testkit.Key}
	id := testkit.Decode(t, ann.send("POST", "/v1/invoke", `{"input":"kept"}`)).Text("run_id")
	relay.Signal(t, os.Kill)
	relay.Wait(t)

	cmd := testkit.Command(t, relay.Cmd.Args[1:]...)
	cmd.Path, cmd.Args = strace, append([]string{strace, "-Dfqq", "-o", trace, "-e", "trace=fdatasync", "-e", "signal=none", "-e", "inject=fdatasync:delay_enter=250ms"}, cmd.Args...)
	ann.relay = testkit.StartRelay(t, cmd)
	syncs := func() (begun, ended int) {
		text, _ := os.ReadFile(trace)
		return strings.Count(string(text), "fdatasync("), strings.Count(string(text), "DELAYED")
	}
	// A busy machine may miss one sync, but reads that wait would miss them all.
	for range 10 {
		submitted := make(chan error, 1)
		go func() {
			response, err := ann.open("POST", "/v1/runs", `{"input":"x"}`)
			if err == nil {
				err = response.Body.Close()
			}
			submitted <- err
		}()
		var begun, ended int
		testkit.Eventually(t, "a sync is under way", func() bool {
			begun, ended = syncs()
			return begun > ended || len(submitted) > 0
		})
		for path, want := range map[string]string{"/v1/runs/" + id: `"result":"kept"`, "/v1/runs": `"runs"`, "/metrics": "relay_"} {
			if got := ann.send("GET", path, ""); !strings.Contains(got, want) {
				t.Fatalf("%s gave %s", path, got)
			}
		}
		_, since := syncs()
		overtook := begun > ended && since == ended && len(submitted) == 0
		if err := <-submitted; err != nil {
			t.Fatal(err)
		} else if overtook {
			return
		}
	}
	t.Error("the reads never finished within one sync")
}
