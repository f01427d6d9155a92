//go:build unix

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

// sentCallerID begins a conversation and returns the caller ID that it used.
func sentCallerID(t *testing.T, env []string, flags ...string) string {
	t.Helper()
	server := new(testkit.Legacy).Start(t)
	cmd := testkit.Command(t, append([]string{"ask", "--json", "--target", server.URL, "--new-conversation", "hello"}, flags...)...)
	testkit.Run(t, withEnv(cmd, env...)).Reply(t)
	sent := server.Requests()
	return sent[len(sent)-1].Header.Get("X-Relay-Caller-Id")
}

func TestACallerIDIsMadeOnceAndKeptPrivate(t *testing.T) {
	t.Parallel()
	seen := map[string]bool{}
	for variable, under := range map[string]string{"HOME": ".config", "XDG_CONFIG_HOME": ""} {
		dir := t.TempDir()
		env := []string{variable + "=" + dir}
		id := sentCallerID(t, env)
		if again := sentCallerID(t, env); again != id || seen[id] {
			t.Errorf("want one new ID under %s, got %q then %q", variable, id, again)
		}
		seen[id] = true

		path := filepath.Join(dir, under, "openagentrelay", "caller-id")
		if kept, err := os.ReadFile(path); err != nil || strings.TrimSpace(string(kept)) != id {
			t.Fatalf("want %q in %s, got %q (%v)", id, path, kept, err)
		}
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("want mode 0600, got %v (%v)", info, err)
		}
	}
}

func TestCallerIDComesFromTheFlagThenTheEnvironmentThenTheFile(t *testing.T) {
	t.Parallel()
	config := t.TempDir()
	if err := os.Mkdir(filepath.Join(config, "openagentrelay"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(config, "openagentrelay", "caller-id"), []byte("from-file\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	env := []string{"XDG_CONFIG_HOME=" + config, "RELAY_CALLER_ID=from-env"}
	got := []string{sentCallerID(t, env, "--caller-id", "from-flag"), sentCallerID(t, env), sentCallerID(t, env[:1])}
	if want := "from-flag from-env from-file"; strings.Join(got, " ") != want {
		t.Errorf("want %s, got %s", want, got)
	}
}

func TestSimultaneousFirstCallsAgreeOnOneCallerID(t *testing.T) {
	t.Parallel()
	server, home := new(testkit.Legacy).Start(t), "HOME="+t.TempDir()
	var callers []*testkit.Process
	for range 6 {
		cmd := testkit.Command(t, "ask", "--json", "--target", server.URL, "--new-conversation", "hello")
		callers = append(callers, testkit.Start(t, withEnv(cmd, home)))
	}
	for _, caller := range callers {
		caller.Wait(t).Reply(t)
	}
	kept := sentCallerID(t, []string{home})
	for _, request := range server.Requests() {
		if id := request.Header.Get("X-Relay-Caller-Id"); request.Method == "POST" && id != kept {
			t.Errorf("a conversation belongs to %q, but %q was kept", id, kept)
		}
	}
}

// withReadOnlyHome gives cmd a home that it cannot write to. Root can write
// anywhere, so root's tests run cmd as nobody.
func withReadOnlyHome(t *testing.T, cmd *exec.Cmd) *exec.Cmd {
	t.Helper()
	home, err := os.MkdirTemp("", "relay-home-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(home) })
	if os.Geteuid() == 0 {
		// The binary's own directory is closed to other users.
		cmd.Path = filepath.Join(home, "relay")
		if err := os.Link(testkit.Binary(t), cmd.Path); err != nil {
			t.Fatal(err)
		}
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	}
	if err := os.Chmod(home, 0o555); err != nil {
		t.Fatal(err)
	}
	return withEnv(cmd, "HOME="+home)
}

func TestAOneShotCallNeedsNoWritableHome(t *testing.T) {
	t.Parallel()
	r := testkit.Serve(t, "cat")
	ask := func() *exec.Cmd { return testkit.Command(t, "ask", "--json", "--target", r.URL, "hello") }
	for name, cmd := range map[string]*exec.Cmd{"read-only": withReadOnlyHome(t, ask()), "unset": withEnv(ask(), "HOME")} {
		t.Run(name, func(t *testing.T) {
			wantFields(t, testkit.Run(t, cmd).Reply(t), testkit.Object{"result": "hello"})
		})
	}
}

func TestAConversationThatCouldNotBeContinuedIsNotBegun(t *testing.T) {
	t.Parallel()
	r := testkit.Serve(t, "cat")
	cmd := withReadOnlyHome(t, testkit.Command(t, "ask", "--target", r.URL, "--new-conversation", "hello"))
	wantContains(t, testkit.Run(t, cmd).Failure(t, 1, "LOCAL_ERROR").Text("hint"), "RELAY_CALLER_ID")
}
