//go:build unix

package main_test

import (
	"io"
	"os"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

func TestAskJoinsStdinToThePrompt(t *testing.T) {
	t.Parallel()
	// The brackets show exactly what the command was given.
	r, _ := testkit.ServeScript(t, `printf "["; cat; printf "]"`)
	diff := strings.Repeat("+\tif a < b && \"é\" {\n", 10_000)
	for name, c := range map[string]struct {
		parts       []string
		stdin, want string
	}{
		"no prompt":  {nil, " piped\n", " piped\n"},
		"only -":     {[]string{"-"}, "piped", "piped"},
		"- last":     {[]string{"review this", "-"}, diff, "review this\n\n" + diff},
		"- first":    {[]string{"-", "explain"}, "piped", "piped\n\nexplain"},
		"- between":  {[]string{"before", "-", "after"}, "piped", "before\n\npiped\n\nafter"},
		"- after --": {[]string{"--", "-x", "-"}, "piped", "-x\n\npiped"},
		"NUL":        {nil, "a\x00b", "a\x00b"},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := withStdin(r.Caller(t, append([]string{"ask"}, c.parts...)...), c.stdin)
			wantOutput(t, testkit.Run(t, cmd), "["+c.want+"]\n")
		})
	}
}

func TestAskDoesNotWaitForStdinThatIsHeldOpen(t *testing.T) {
	t.Parallel()
	cmd := testkit.Serve(t, "cat").Caller(t, "ask", "hello")
	cmd.Stdin, _ = openPipe(t)
	wantOutput(t, testkit.Run(t, cmd), "hello\n")
}

func TestAskWarnsOfPipedDataAndLeavesItUnread(t *testing.T) {
	t.Parallel()
	r := testkit.Serve(t, "cat")
	ask := func(t *testing.T, args ...string) testkit.Result {
		t.Helper()
		stdin, feed := openPipe(t)
		if _, err := feed.WriteString("piped"); err != nil {
			t.Fatal(err)
		}
		cmd := r.Caller(t, append([]string{"ask"}, args...)...)
		cmd.Stdin = stdin
		got := testkit.Run(t, cmd)
		feed.Close()
		if left, err := io.ReadAll(stdin); err != nil || string(left) != "piped" {
			t.Errorf("want stdin untouched, got %q (%v)", left, err)
		}
		return got
	}
	t.Run("plain", func(t *testing.T) {
		got := ask(t, "hello")
		if got.Code != 0 || got.Stdout != "hello\n" {
			t.Errorf("got %+v", got)
		}
		wantContains(t, got.Stderr, "warning")
	})
	t.Run("--json", func(t *testing.T) {
		reply := ask(t, "--json", "hello").Reply(t)
		wantFields(t, reply, testkit.Object{"result": "hello"})
		if warnings, _ := reply["warnings"].([]any); len(warnings) != 1 {
			t.Errorf("want one warning in %v", reply)
		}
	})
	t.Run("a failure stays one object", func(t *testing.T) {
		ask(t, "--json", "--expect-agent", "other", "hello").Failure(t, 1, "AGENT_MISMATCH")
	})
}

func TestAskCanBeInterruptedWhileReadingStdin(t *testing.T) {
	t.Parallel()
	r, dir := testkit.ServeScript(t, "touch ran")
	stdin, feed := openPipe(t)
	cmd := r.Caller(t, "ask", "--json")
	cmd.Stdin = stdin
	caller := testkit.Start(t, cmd)
	stdin.Close()
	// More than a pipe holds, so this returns only once relay is reading.
	if _, err := feed.WriteString(strings.Repeat("x", 300_000)); err != nil {
		t.Fatal(err)
	}
	caller.Signal(t, os.Interrupt)
	caller.Wait(t).Failure(t, 130, "CANCELLED")
	if dir.Has("ran") {
		t.Error("half a prompt was sent")
	}
}
