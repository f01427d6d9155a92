// Package sandbox_test publishes a probe, with and without the sandbox.
package sandbox_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
)

func TestMain(m *testing.M) { agentlab.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T, network, address string) string {
	t.Helper()
	listener, err := net.Listen(network, address)
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return strings.TrimPrefix(listener.Addr().String(), "127.0.0.1:")
}

func TestWhatTheSandboxAllows(t *testing.T) {
	testkit.NeedSandbox(t)
	root := t.TempDir()
	for _, dir := range []string{"work", "readable", "writable", "secret"} {
		must(t, os.Mkdir(filepath.Join(root, dir), 0o700))
		must(t, os.WriteFile(filepath.Join(root, dir, "f"), nil, 0o600))
	}
	must(t, os.Symlink(root+"/secret/f", root+"/work/link"))
	if out, err := exec.Command("go", "build", "-o", root+"/probe", "./probe").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	open, closed := listen(t, "tcp", "127.0.0.1:0"), listen(t, "tcp", "127.0.0.1:0")
	free := testkit.Serve(t, "--files", "--", root+"/probe")
	confined := testkit.Serve(t, "--sandbox", "--files", "--dir", root+"/work", "--state-dir", root+"/state",
		"--sandbox-read", root+"/readable", "--sandbox-write", root+"/writable", "--sandbox-connect", open, "--", root+"/probe")
	try := func(relay *testkit.Relay, action string) string {
		return relay.Call(t, "ask", "--json", strings.ReplaceAll(action, "~", root)).Reply(t).Text("result")
	}

	for _, action := range []string{"read /etc/passwd", "read f", "read ~/readable/f", "write ~/writable/new", "write $TMPDIR/new", "write $RELAY_OUTPUT_DIR/new", "tcp " + open} {
		if got := try(confined, action); got != "allowed" {
			t.Errorf("%s: %s", action, got)
		}
	}
	denied := []string{
		"read ~/secret/f", "read ~/work/link", "read ~/state/owner.json", "read /proc/PARENT/environ", "signal PARENT",
		"write ~/work/f", "write ~/readable/f", "write ~/new", "write $RELAY_INPUT_DIR/new",
		"tcp " + closed, "listen -", "mptcp -", "fastopen " + closed, "udp " + closed, "unix " + listen(t, "unix", root+"/s"), "prlimit PARENT",
	}
	for _, action := range denied {
		if got := try(confined, action); got != "denied" {
			t.Errorf("%s: %s", action, got)
		}
		if try(free, action) == "denied" && !strings.Contains(action, "environ") {
			t.Errorf("%s is denied without the sandbox too, so it shows nothing", action)
		}
	}
}

func TestAGrantThatHoldsSecretsIsRefused(t *testing.T) {
	testkit.NeedSandbox(t)
	root, elsewhere := t.TempDir(), t.TempDir()
	must(t, os.WriteFile(root+"/key", []byte(testkit.Key), 0o600))
	must(t, os.Symlink(root, elsewhere+"/link"))
	for _, flags := range [][]string{
		{"--dir", root, "--state-dir", root + "/state"},
		{"--sandbox-read", elsewhere + "/link", "--state-dir", root + "/state"},
		{"--sandbox-read", root + "/state/relay.db", "--state-dir", root + "/state"},
		{"--sandbox-write", root, "--access-key-file", root + "/key"},
		{"--sandbox-write", root, "--audit-log", root + "/audit"},
	} {
		result := testkit.Run(t, testkit.Command(t, slices.Concat([]string{"serve", "--port", "0", "--sandbox"}, flags, []string{"cat"})...))
		if result.Code != 1 || !strings.Contains(result.Stderr, "must stay private") {
			t.Errorf("%v: got %+v", flags, result)
		}
	}
}

func TestAGrantThatHoldsOtherCallersFilesIsRefused(t *testing.T) {
	testkit.NeedSandbox(t)
	temp := t.TempDir()
	command := func(verb, tmpdir, flag string) *exec.Cmd {
		cmd := testkit.Command(t, verb, "--port", "0", "--sandbox", "--files", flag, temp, "cat")
		cmd.Env = append(cmd.Env, "TMPDIR="+tmpdir)
		return cmd
	}
	for _, flag := range []string{"--sandbox-write", "--sandbox-read", "--dir"} {
		for _, verb := range []string{"serve", "doctor"} {
			if result := testkit.Run(t, command(verb, temp, flag)); result.Code == 0 || !strings.Contains(result.Stdout+result.Stderr, "other callers' files") {
				t.Errorf("%s %s: got %+v", verb, flag, result)
			}
		}
		// As the error advises.
		testkit.StartRelay(t, command("serve", t.TempDir(), flag))
	}
}
