// Package readme runs the commands that a README or a guide shows, so that a page
// which stops working fails a test.
package readme

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

var fenced = regexp.MustCompile("(?ms)^```\\w*\n(.*?)^```$")

// Block returns the first code block of ./README.md that contains text.
func Block(t testing.TB, text string) string {
	t.Helper()
	return BlockOf(t, "README.md", text)
}

// BlockOf is Block for the page at path.
func BlockOf(t testing.TB, path, text string) string {
	t.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range fenced.FindAllStringSubmatch(string(page), -1) {
		if strings.Contains(match[1], text) {
			return match[1]
		}
	}
	t.Fatalf("%s has no code block with %q", path, text)
	return ""
}

// Line returns the first line of code that contains text.
func Line(t testing.TB, text string) string {
	t.Helper()
	return regexp.MustCompile(".*" + regexp.QuoteMeta(text) + ".*").FindString(Block(t, text))
}

// Serve prepares the README's `relay serve` line, on a free port.
func Serve(t testing.TB) *exec.Cmd {
	t.Helper()
	// With exec, the signals that end the test reach relay and not its shell.
	line := strings.Replace(Line(t, "relay serve"), "relay serve", `exec "$0" serve --port 0`, 1)
	return shell(t, testkit.Command(t), line)
}

// Ask prepares the README's first line that contains text, aimed at relay.
func Ask(t testing.TB, relay *testkit.Relay, text string) *exec.Cmd {
	t.Helper()
	return shell(t, relay.Caller(t), strings.Replace(Line(t, text), "relay ask", `"$0" ask`, 1))
}

// Script prepares commands that stop at the first failure, with relay on PATH.
func Script(t testing.TB, commands string) *exec.Cmd {
	t.Helper()
	return shell(t, testkit.Command(t), `set -e; PATH=${0%/*}:$PATH`+"\n"+commands)
}

// shell runs line in relay's environment, with $0 as the relay binary.
func shell(t testing.TB, relay *exec.Cmd, line string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(testkit.Need(t, "sh"), "-c", line, relay.Path)
	cmd.Env = relay.Env
	return cmd
}
