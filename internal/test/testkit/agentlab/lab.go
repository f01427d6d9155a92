// Package agentlab runs real agent CLIs where they can reach no account and no
// network: an emptied environment, a scratch home, made-up keys, a mock model
// and only loopback. A package that uses it calls Main from its TestMain.
package agentlab

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/mockmodel"
)

// Lab is one publisher's machine, with one agent CLI set up.
type Lab struct {
	Model *mockmodel.Server
	// Home is the agent's home directory.
	Home string
	// Checkout is a git repository with one commit, where commands start.
	Checkout string

	env []string
}

func newLab(t testing.TB, program string) *Lab {
	t.Helper()
	if errNotIsolated != nil {
		testkit.Lacking(t, "agents run only without a network: "+errNotIsolated.Error())
	}
	// A developer's own copy is another version, and may be a wrapper that logs in.
	if path := testkit.Need(t, program); !strings.Contains(path, filepath.Join(".ci", "tools", "node_modules")) {
		testkit.Lacking(t, program+" is not the pinned copy: run npm install in .ci/tools and put its node_modules/.bin first on PATH")
	}
	l := &Lab{Model: mockmodel.Start(t), Home: t.TempDir(), Checkout: t.TempDir()}
	l.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + l.Home, "TMPDIR=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
	l.Git(t, "init")
	l.Commit(t)
	return l
}

// Enter makes cmd start in the checkout, with nothing in its environment but
// the agent's settings and what cmd.Env already lists.
func (l *Lab) Enter(cmd *exec.Cmd) *exec.Cmd {
	cmd.Dir = l.Checkout
	cmd.Env = append(cmd.Env, l.env...)
	return cmd
}

// Setenv adds NAME=VALUE entries to that environment, in place of earlier ones.
func (l *Lab) Setenv(entries ...string) { l.env = append(l.env, entries...) }

// Unsetenv takes variables out of it.
func (l *Lab) Unsetenv(names ...string) {
	l.env = slices.DeleteFunc(l.env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

// Serve runs `relay serve` with args in the checkout, on a free port.
func (l *Lab) Serve(t testing.TB, args ...string) *testkit.Relay {
	t.Helper()
	return testkit.StartRelay(t, l.Enter(testkit.Command(t, append([]string{"serve", "--port", "0"}, args...)...)))
}

// WriteFile writes a file, and the directories above it.
func WriteFile(t testing.TB, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}
