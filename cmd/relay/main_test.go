package main_test

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// run runs relay with no server of its own.
func run(t *testing.T, args ...string) testkit.Result {
	t.Helper()
	return testkit.Run(t, testkit.Command(t, args...))
}

// withEnv sets each NAME=VALUE and removes each bare NAME.
func withEnv(cmd *exec.Cmd, changes ...string) *exec.Cmd {
	for _, change := range changes {
		name, _, set := strings.Cut(change, "=")
		cmd.Env = slices.DeleteFunc(cmd.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
		if set {
			cmd.Env = append(cmd.Env, change)
		}
	}
	return cmd
}

func withStdin(cmd *exec.Cmd, input string) *exec.Cmd {
	cmd.Stdin = strings.NewReader(input)
	return cmd
}

// openPipe returns a pipe that stays open until the test ends.
func openPipe(t *testing.T) (r, w *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		r.Close()
		w.Close()
	})
	return r, w
}

// tempFile writes a file that is not executable and returns its path.
func tempFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func card(t *testing.T, url string) testkit.Object {
	t.Helper()
	resp, err := http.Get(url + "/.well-known/agent-card.json")
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	var card testkit.Object
	if err := json.NewDecoder(resp.Body).Decode(&card); err != nil {
		t.Fatal(err)
	}
	return card
}

// wantFields compares an object's fields with JSON-typed values, so numbers
// are float64. A nil value asks for an explicit null.
func wantFields(t *testing.T, got, want testkit.Object) {
	t.Helper()
	for name, value := range want {
		if actual, ok := got[name]; !ok || actual != value {
			t.Errorf("want %q: %#v in %.2000v", name, value, got)
		}
	}
}

// wantOutput insists on a quiet success with exactly this stdout.
func wantOutput(t *testing.T, got testkit.Result, stdout string) {
	t.Helper()
	if got != (testkit.Result{Stdout: stdout}) {
		t.Errorf("want exit 0, no stderr and stdout %.300q (%d bytes)\ngot exit %d, stderr %.1000q, stdout %.300q (%d bytes)",
			stdout, len(stdout), got.Code, got.Stderr, got.Stdout, len(got.Stdout))
	}
}

func wantContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%.2000s", part, text)
		}
	}
}

func wantAbsent(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("want no %q in:\n%.2000s", part, text)
		}
	}
}

// find returns the first group of a pattern that must match.
func find(t *testing.T, text, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		t.Fatalf("want a match of %s in:\n%.2000s", pattern, text)
	}
	return match[1]
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
