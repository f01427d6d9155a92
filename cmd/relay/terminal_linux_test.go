package main_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"relay/internal/test/testkit"
)

func TestErrorsOnATerminalAreForPeopleUnlessJSONIsAsked(t *testing.T) {
	t.Parallel()
	r := testkit.Serve(t, "cat")
	for name, c := range map[string]struct {
		flag, code string
		exit       int
	}{
		"refused": {"--access-key=wrong-key-0123456789", "UNAUTHORIZED", 1},
		"usage":   {"--bogus", "USAGE_ERROR", 2},
	} {
		t.Run(name, func(t *testing.T) {
			failure := testkit.StartOnTerminal(t, r.Caller(t, "ask", c.flag, "--json", "hello")).Wait(t).Failure(t, c.exit, c.code)
			got := testkit.StartOnTerminal(t, r.Caller(t, "ask", c.flag, "hello")).Wait(t)
			if got.Code != c.exit {
				t.Errorf("want exit %d, got %d", c.exit, got.Code)
			}
			wantContains(t, got.Stderr, failure.Text("message"), failure.Text("hint"))
			wantAbsent(t, got.Stderr, `{"error"`)
		})
	}
}

func TestAFailedCommandsOutputShowsOnATerminal(t *testing.T) {
	t.Parallel()
	r, _ := testkit.ServeScript(t, `echo "last words"; echo "the reason" >&2; exit 7`, "--share-stderr")
	wantContains(t, testkit.StartOnTerminal(t, r.Caller(t, "ask", "go")).Wait(t).Stderr, "last words", "the reason")
}

func TestElapsedTimeShowsOnlyOnATerminal(t *testing.T) {
	t.Parallel()
	r, dir := testkit.ServeScript(t, testkit.Hold+"; cat")
	// These two start first, so they have waited longest when the third shows its time.
	piped := testkit.Start(t, r.Caller(t, "ask", "hello"))
	asJSON := testkit.StartOnTerminal(t, r.Caller(t, "ask", "--json", "hello"))
	dir.Pids(t, 2)
	cmd, stdout := r.Caller(t, "ask", "hello"), new(testkit.Buffer)
	cmd.Stdout = stdout
	watched := testkit.StartOnTerminal(t, cmd)
	elapsed := regexp.MustCompile(`\ds|\d:\d\d`)
	testkit.Eventually(t, "the elapsed time shows", func() bool { return elapsed.MatchString(watched.Screen.String()) })
	dir.Release(t)

	wantOutput(t, piped.Wait(t), "hello\n")
	wantFields(t, testkit.Decode(t, asJSON.Wait(t).Stderr), testkit.Object{"result": "hello"})
	// The indicator is wiped, by an erase code or by spaces.
	find(t, watched.Wait(t).Stderr, `(\x1b\[[02]?K\r?|\r +\r)$`)
	if stdout.String() != "hello\n" {
		t.Errorf("want only the answer on stdout, got %q", stdout)
	}
}

func TestCtrlCStopsTheCallAndTheCommand(t *testing.T) {
	t.Parallel()
	r, dir := testkit.ServeScript(t, testkit.Hold)
	term := testkit.StartOnTerminal(t, r.Caller(t, "ask", "go"))
	pids := dir.Pids(t, 1)
	term.Type(t, "\x03")
	if got := term.Wait(t); got.Code != 130 {
		t.Errorf("want exit 130, got %+v", got)
	}
	testkit.Gone(t, pids...)
}

func TestAPromptCanBeTyped(t *testing.T) {
	t.Parallel()
	term := testkit.StartOnTerminal(t, testkit.Serve(t, "tr", "a-z", "A-Z").Caller(t, "ask"))
	term.Type(t, "typed\n\x04")
	wantContains(t, term.Wait(t).Stderr, "TYPED\r\n")
}

func TestCtrlCAtThePublishersTerminalLetsWorkFinish(t *testing.T) {
	t.Parallel()
	// A terminal signals its whole foreground group, which the command must not be in.
	dir := testkit.Workdir(t.TempDir())
	cmd := testkit.Command(t, "serve", "--port", "0", "--dir", string(dir), "--drain-timeout", "10m", "sh", "-c", holdUnlessPing)
	term := testkit.StartOnTerminal(t, cmd)
	serving := regexp.MustCompile(`Serving sh on (\S+)\r\n`)
	testkit.Eventually(t, "relay listens", func() bool { return serving.MatchString(term.Screen.String()) })
	r := &testkit.Relay{Process: term.Process, URL: find(t, term.Screen.String(), serving.String())}

	caller := testkit.Start(t, r.Caller(t, "ask", "hold"))
	dir.Pids(t, 1)
	term.Type(t, "\x03")
	wantRefusal(t, r)
	dir.Release(t)
	wantOutput(t, caller.Wait(t), "finished\n")
	wantCleanExit(t, r)
}

func TestATerminalShowsTheLatestDraftOrProgress(t *testing.T) {
	t.Parallel()
	relay := serveReplay(t)
	relay.next(t, threadStarted, `{"type":"item.completed","item":{"type":"agent_message","text":"First.\nLet me \u001b]0;x\u0007look"}}`,
		"$"+testkit.Hold, toolStarted, "$until [ -e go-on ]; do sleep 0.02; done", message("done"), turnCompleted)
	term := testkit.StartOnTerminal(t, relay.Caller(t, "ask", "x"))
	for _, line := range []string{`waiting \d+s  Let me .*look`, `waiting \d+s  using shell`} {
		testkit.Eventually(t, line, func() bool { return regexp.MustCompile(line).MatchString(term.Screen.String()) })
		relay.dir.Release(t)
	}
	must(t, os.WriteFile(filepath.Join(string(relay.dir), "go-on"), nil, 0o600))
	wantAbsent(t, term.Wait(t).Stderr, "\x1b]", "First.")
}

func TestUsageHasAChartOnATerminal(t *testing.T) {
	state := t.TempDir()
	testkit.Serve(t, "--state-dir", state, "--", "cat").Call(t, "ask", "--json", "hi").Reply(t)
	wantContains(t, testkit.StartOnTerminal(t, testkit.Command(t, "usage", "--state-dir", state)).Wait(t).Stderr, "shared key at 127.0.0.1", "████")
}

func TestATerminalShowsEscapesAndHiddenTextWhileAPipeGetsExactBytes(t *testing.T) {
	t.Parallel()
	const request = "\x1b[31mred\x1b]52;c;aGk=\a \u202ehidden\U000e0041"
	r := testkit.Serve(t, "cat")
	if got := r.Call(t, "ask", request).Stdout; got != request+"\n" {
		t.Errorf("a pipe got %q", got)
	}
	for _, flag := range []string{"--stream", "--stream=false"} {
		screen := testkit.StartOnTerminal(t, r.Caller(t, "ask", flag, request)).Wait(t).Stderr
		wantContains(t, screen, "\x1b[31mred", "<U+202E>hidden<U+E0041>")
		wantAbsent(t, screen, "\x1b]52")
	}
	screen := testkit.StartOnTerminal(t, r.Caller(t, "ask", "--json", request)).Wait(t).Stderr
	wantAbsent(t, screen, "\u202e")
	if got := testkit.Decode(t, screen).Text("result"); got != request {
		t.Errorf("JSON on a terminal has %q", got)
	}

	state := t.TempDir()
	held := testkit.Serve(t, "--approve", "--state-dir", state, "cat")
	id := held.Call(t, "ask", "--json", "--detach", request).Reply(t).Text("run_id")
	for _, args := range [][]string{{"status", "--state-dir", state}, {"status", "--state-dir", state, id}} {
		wantContains(t, testkit.Run(t, testkit.Command(t, args...)).Stdout, "<U+202E>hidden<U+E0041>")
	}
}
