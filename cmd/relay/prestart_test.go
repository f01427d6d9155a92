package main_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"relay/internal/test/testkit"
)

// waiter notes its process ID, and then each request that it gets, empty or not.
const waiter = `trap '' TERM; echo $$ >>pids; sh -c 'cat >$0.part; mv $0.part got' $$; echo "$$ $(cat got)"`

func TestAPrestartedProcessServesOneRequest(t *testing.T) {
	t.Parallel()
	relay, dir := testkit.ServeScript(t, waiter, "--prestart", "1", "--stop-grace", "0", "--execution-timeout", "2")
	served := func(n int, input string) {
		t.Helper()
		dir.Pids(t, n)
		pids, err := os.ReadFile(filepath.Join(string(dir), "pids"))
		must(t, err)
		wantOutput(t, testkit.Run(t, withStdin(relay.Caller(t, "ask"), input)), strings.Fields(string(pids))[n-1]+" "+input+"\n")
	}
	dir.Pids(t, 1)
	time.Sleep(2100 * time.Millisecond) // waiting does not count towards the time limit
	served(1, "one")
	served(2, strings.Repeat("large", 100_000))

	dir.Pids(t, 3)[2].Kill()
	served(4, "after a death")
	wantContains(t, relay.Stderr.String(), "ended before it had a request")
	must(t, os.Remove(filepath.Join(string(dir), "got")))
	last := dir.Pids(t, 5)
	relay.Signal(t, os.Interrupt)
	relay.Wait(t)
	if last[4].Alive() || dir.Has("got") {
		t.Error("shutdown left the waiting process, or gave it an empty request")
	}
}

func TestAWaitingProcessSeesNoEndOfInputWhateverIsKilled(t *testing.T) {
	for _, wrapper := range []string{"", "timeout 600", "setsid -w"} {
		for _, victim := range []string{"relay", "leader"} {
			t.Run(wrapper+" "+victim, func(t *testing.T) {
				t.Parallel()
				script := `echo $$ >>pids; ` + wrapper + ` sh -c "$READER"; true`
				relay, dir := testkit.ServeScript(t, script, "--prestart", "1", "--stop-grace", "0.5", "--env", "READER="+waiter)
				pids := dir.Pids(t, 2)
				if victim == "relay" {
					relay.Signal(t, os.Kill)
				} else {
					pids[0].Kill()
				}
				testkit.Gone(t, pids...)
				if dir.Has("got") {
					t.Error("a waiting process took the end of stdin for a request")
				}
			})
		}
	}
}

func TestPrestartWithOtherSettings(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"--files", "--", "cat"}, {"--agent", "codex"}} {
		wantContains(t, run(t, append([]string{"serve", "--port", "0", "--prestart", "1"}, args...)...).Stderr, "--prestart starts the command before")
	}
	slow, dir := testkit.ServeScript(t, "echo $$ >>pids; cat; sleep 600", "--prestart", "1", "--execution-timeout", "0.2")
	pids := dir.Pids(t, 1)
	wantContains(t, run(t, "serve", "--port", find(t, slow.URL, `:(\d+)$`), "--prestart", "1", "--dir", string(dir), "--", "touch", "early").Stderr, "in use")
	if dir.Has("early") {
		t.Error("a relay that could not listen started its command")
	}
	slow.Call(t, "ask", "--json", "x").Failure(t, 1, "EXECUTION_TIMEOUT")
	testkit.Gone(t, pids...)

	testkit.NeedSandbox(t)
	confined := testkit.Serve(t, "--prestart", "1", "--sandbox", "--dir", t.TempDir(), "--", "sh", "-c", `cat; touch made || echo " $RELAY_RUN_ID"`)
	testkit.Eventually(t, "a confined process has waited", func() bool { return strings.HasPrefix(confined.Call(t, "ask", "x").Stdout, "x prestart_") })
}
