package agentlab

import (
	"os/exec"
	"path/filepath"
	"testing"

	"relay/internal/test/testkit"
)

// Git runs git in the checkout and returns its output.
func (l *Lab) Git(t testing.TB, args ...string) string {
	t.Helper()
	result := testkit.Run(t, l.Enter(exec.Command(testkit.Need(t, "git"), args...)))
	if result.Code != 0 {
		t.Fatalf("git %v: %s", args, result.Stderr)
	}
	return result.Stdout
}

// Write writes a file in the checkout and returns its full path.
func (l *Lab) Write(t testing.TB, name, text string) string {
	t.Helper()
	path := filepath.Join(l.Checkout, name)
	WriteFile(t, path, text)
	return path
}

// Commit commits all that is in the checkout.
func (l *Lab) Commit(t testing.TB) {
	t.Helper()
	l.Git(t, "add", ".")
	l.Git(t, "-c", "user.name=Tester", "-c", "user.email=tester@example.com", "commit", "--allow-empty", "-m", "Save work")
}
