package lan_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/readme"
)

// The README's console blocks are played in ../everyday.
func TestTheREADMEInstallsAndRunsRelayFromACheckout(t *testing.T) {
	t.Parallel()
	you, bin := newSwitch(t).plugIn("10.7.0.1"), t.TempDir()
	typed := func(text string) *exec.Cmd {
		const checkout = "../../../.."
		// The next line runs the tests, this one included.
		line, _, _ := strings.Cut(readme.BlockOf(t, checkout+"/README.md", text), "\n")
		cmd := you.enter(exec.Command("sh", "-ec", line))
		cmd.Dir, cmd.Env = checkout, append(os.Environ(), "GOBIN="+bin, "RELAY_ACCESS_KEY="+testkit.Key)
		return cmd
	}
	if got := testkit.Run(t, typed("go install")); got.Code != 0 {
		t.Fatalf("got %+v", got)
	}
	run := typed("go run")
	run.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	relay := testkit.StartRelay(t, run)
	// go run passes no signal on to relay.
	t.Cleanup(func() { _ = syscall.Kill(-run.Process.Pid, syscall.SIGTERM) })

	ask := exec.Command(filepath.Join(bin, "relay"), "ask", "--json", "hello")
	ask.Env = relay.Caller(t).Env
	if got := testkit.Run(t, you.enter(ask)).Reply(t); got["result"] != "HELLO" {
		t.Errorf("got %v", got)
	}
}
