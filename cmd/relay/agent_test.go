package main_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"relay/internal/test/testkit"
)

// fakeCodex speaks Codex's events, for faults that the real one cannot be made to show.
const fakeCodex = `#!/bin/sh
[ "$1" = --version ] && { echo codex-cli 9.9; exit; }
[ "$1" = login ] && { echo Logged in using an API key; exit; }
in=$(cat)
[ -e logged-out ] && exit 1
echo '{"type":"thread.started","thread_id":"thread-1"}'
echo 'not JSON'; echo '{"type":"novelty","item":7}'
say() { printf '{"type":"item.completed","item":{"type":"agent_message","text":"'; cat; echo '"}}'; }
case $in in
*hold) ` + testkit.Hold + `;;
*fail) echo '{"type":"turn.failed","error":{"message":"no credit"}}'; exit 0;;
*quit) exit 0;;
*aside) printf 'let me look' | say; echo '{"type":"item.started","item":{"type":"command_execution"}}';;
*leak) echo 'in thread-1' >&2; echo '{"type":"turn.failed","error":{"message":"in thread-1"}}';;
*flood) echo aside | tr -d '\n' | say; head -c 20000000 /dev/zero | tr '\0' x | say;;
*noisy) head -c 20000000 /dev/zero; echo; printf fine | say;;
*) printf %s "$*" | sed 's/.*permissions.relay-turn=.*}//' | say;;
esac
printf '{"type":"turn.completed","usage":{"input_tokens":1,"output_tokens":1}}'
`

func withFakeCodex(t *testing.T, cmd *exec.Cmd) *exec.Cmd {
	t.Helper()
	bin := t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "codex"), []byte(fakeCodex), 0o700); err != nil {
		t.Fatal(err)
	}
	return withEnv(cmd, "PATH="+bin+":"+os.Getenv("PATH"), "CODEX_HOME="+t.TempDir())
}

func serveFakeCodex(t *testing.T, args ...string) *testkit.Relay {
	t.Helper()
	return testkit.StartRelay(t, withFakeCodex(t, testkit.Command(t, append([]string{"serve", "--port", "0"}, args...)...)))
}

func TestAnAgentsOutcomeComesFromItsEventsNotItsExitCode(t *testing.T) {
	relay := serveFakeCodex(t, "--agent", "codex", "--max-output-bytes", "200", "--model", "big")
	wantContains(t, relay.Call(t, "ask", "hello").Stdout, "--model=big -\n")
	wantOutput(t, relay.Call(t, "ask", "noisy"), "fine\n")
	wantContains(t, relay.Call(t, "ask", "fail").Failure(t, 1, "EXECUTION_FAILED").Text("message"), "no credit")
	wantContains(t, relay.Call(t, "ask", "quit").Failure(t, 1, "EXECUTION_FAILED").Text("message"), "without an answer")
	relay.Call(t, "ask", "flood").Failure(t, 1, "OUTPUT_TOO_LARGE")
	serveFakeCodex(t, "--agent", "codex", "--max-output-bytes", "10", "--model", "big").Call(t, "ask", "hello").Failure(t, 1, "OUTPUT_TOO_LARGE")
}

func TestTheCardClaimsReadOnlyOnlyWhenRelayChoseTheArguments(t *testing.T) {
	for flags, want := range map[string]any{"": true, "--allow-write": nil, "--agent-arg --search": nil} {
		got := card(t, serveFakeCodex(t, append([]string{"--agent", "codex"}, strings.Fields(flags)...)...).URL)
		if got["read_only"] != want || got.Object("agent")["fork"] != true {
			t.Errorf("%q: got %v", flags, got)
		}
	}
	wantContains(t, serveFakeCodex(t, "--", "codex", "exec").Stdout.String(), "Tip: --agent codex")
}

func TestAThreadSurvivesARestartUnlessItsTurnWasCutShort(t *testing.T) {
	work := t.TempDir()
	args := []string{"--agent", "codex", "--dir", work, "--state-dir", t.TempDir()}
	relay := serveFakeCodex(t, args...)
	crash := func() {
		relay.Signal(t, syscall.SIGKILL)
		relay.Wait(t)
		relay = serveFakeCodex(t, args...)
	}
	id := relay.Call(t, "ask", "--json", "--new-conversation", "one").Reply(t).Text("conversation_id")
	crash()
	wantContains(t, relay.Call(t, "ask", "--conversation", id, "two").Stdout, "resume thread-1")
	relay.Call(t, "ask", "--json", "--detach", "--conversation", id, "hold").Reply(t)
	testkit.Workdir(work).Pids(t, 1)
	crash()
	crash()
	reply := relay.Call(t, "ask", "--json", "--conversation", id, "three").Reply(t)
	wantFields(t, reply, testkit.Object{"thread_restarted": true})
	wantAbsent(t, reply.Text("result"), "resume")
}

func TestAThreadOutlivesAFailureToStartAndStaysHidden(t *testing.T) {
	work := t.TempDir()
	relay := serveFakeCodex(t, "--agent", "codex", "--dir", work, "--share-stderr")
	wantContains(t, relay.Call(t, "ask", "--json", "aside").Failure(t, 1, "EXECUTION_FAILED").Text("message"), "without an answer")
	id := relay.Call(t, "ask", "--json", "--new-conversation", "one").Reply(t).Text("conversation_id")
	must(t, os.WriteFile(filepath.Join(work, "logged-out"), nil, 0o600))
	relay.Call(t, "ask", "--conversation", id, "two").Failure(t, 1, "EXECUTION_FAILED")
	must(t, os.Remove(filepath.Join(work, "logged-out")))
	wantContains(t, relay.Call(t, "ask", "--conversation", id, "three").Stdout, "resume thread-1")
	leak := relay.Call(t, "ask", "--conversation", id, "leak").Stderr
	wantContains(t, leak, "in [redacted]")
	wantAbsent(t, leak, "thread-1")
}

func TestARiskyWorkspaceIsPointedOut(t *testing.T) {
	config := tempFile(t, "[capabilities.a]\nagent = 'codex'\nallow_write = true\n")
	relay := serveFakeCodex(t, "--config", config, "--state-dir", config+".state")
	wantContains(t, relay.Stdout.String(), "holds the state folder", "rewrite the config file")
	testkit.Eventually(t, "the log warns", func() bool { return strings.Contains(relay.Stderr.String(), "can read the state folder") })
}
