package main_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

// replayer is a Codex that notes each start and its prompt, and then runs the script "turn".
const replayer = `#!/bin/sh
case " $* " in *" exec "*) ;; *) exit 0;; esac
cat >prompt; echo started >>starts
. ./turn
`

const (
	threadStarted = `{"type":"thread.started","thread_id":"thread-1"}`
	toolStarted   = `{"type":"item.started","item":{"type":"command_execution"}}`
	turnCompleted = `{"type":"turn.completed","usage":{"input_tokens":7,"output_tokens":3}}`
)

func message(text string) string {
	return fmt.Sprintf(`{"type":"item.completed","item":{"type":"agent_message","text":%q}}`, text)
}

type replay struct {
	*testkit.Relay
	dir testkit.Workdir
}

func serveReplay(t *testing.T, flags ...string) replay {
	t.Helper()
	bin, dir := t.TempDir(), t.TempDir()
	must(t, os.WriteFile(filepath.Join(bin, "codex"), []byte(replayer), 0o700))
	cmd := testkit.Command(t, append([]string{"serve", "--port", "0", "--agent", "codex", "--dir", dir}, flags...)...)
	return replay{testkit.StartRelay(t, withEnv(cmd, "PATH="+bin+":"+os.Getenv("PATH"))), testkit.Workdir(dir)}
}

// next sets what the next turns print. A line that starts with $ is shell code.
func (r replay) next(t *testing.T, lines ...string) {
	t.Helper()
	var script strings.Builder
	for _, line := range lines {
		code, isCode := strings.CutPrefix(line, "$")
		if !isCode {
			code = "printf '%s\\n' '" + line + "'"
		}
		script.WriteString(code + "\n")
	}
	must(t, os.WriteFile(filepath.Join(string(r.dir), "turn"), []byte(script.String()), 0o600))
}

func (r replay) read(t *testing.T, name string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(string(r.dir), name))
	must(t, err)
	return string(content)
}

func TestALostFinalMessageIsAFailureThatStillCounts(t *testing.T) {
	t.Parallel()
	relay := serveReplay(t)
	for _, last := range []string{message("the real answer")[:60], `{"type":"item.completed","item":{"type":"agent_message","text":7}}`, toolStarted} {
		relay.next(t, threadStarted, message("let me look"), last, turnCompleted)
		failure := relay.Call(t, "ask", "--json", "review").Failure(t, 1, "EXECUTION_FAILED")
		wantFields(t, failure.Object("usage"), testkit.Object{"input_tokens": 7.0, "output_tokens": 3.0})
	}
}

func TestNoStreamRunsATurnTwiceOrHoldsASlot(t *testing.T) {
	t.Parallel()
	relay := serveReplay(t, "--max-concurrency", "1")
	for _, odd := range [][]string{
		{"warning: old node " + threadStarted, message("ok"), turnCompleted},
		{message("ok"), turnCompleted},
		{threadStarted[:30], message("ok"), turnCompleted, "$exit 1"},
		{threadStarted, message("ok"), `{"type":"turn.completed","usage":{"input_tokens":-9,"output_tokens":9223372036854775807,"cost_usd":1e300}}`},
		{threadStarted, message("ok"), `{"type":"turn.completed","usage":{"cost_usd":1e999}}`},
	} {
		relay.next(t, threadStarted, message("first"), turnCompleted)
		id := relay.Call(t, "ask", "--json", "--new-conversation", "one").Reply(t).Text("conversation_id")
		before := relay.read(t, "starts")
		relay.next(t, odd...)
		result := relay.Call(t, "ask", "--json", "--conversation", id, "two")
		if relay.read(t, "starts") != before+"started\n" || strings.Contains(result.Stdout, "e+300") || result.Code > 1 {
			t.Errorf("%q: want one start and a sound outcome, got %+v", odd, result)
		}
	}
	relay.Signal(t, os.Interrupt)
	if got := relay.Wait(t); got.Code != 0 {
		t.Errorf("got %+v", got)
	}
}

func TestAnAgentGetsTextOrNothing(t *testing.T) {
	t.Parallel()
	relay := serveReplay(t)
	relay.next(t, threadStarted, message("ok"), turnCompleted)
	for _, saved := range []string{"\xff\xfeh\x00\xe9\x00", "\xfe\xff\x00h\x00\xe9", "\ufeffhé"} {
		for prompt, args := range map[string][]string{"hé": {"ask"}, "read\n\nhé": {"ask", "read", "-"}} {
			wantOutput(t, testkit.Run(t, withStdin(relay.Caller(t, args...), saved)), "ok\n")
			if got := relay.read(t, "prompt"); got != prompt {
				t.Errorf("%q: want %q, got %q", saved, prompt, got)
			}
		}
	}
	before := relay.read(t, "starts")
	for _, other := range []string{"\x89PNG\r\n\x1a\n\x00", "h\x00i\x00", "caf\xe9"} {
		wantContains(t, testkit.Run(t, withStdin(relay.Caller(t, "ask", "--json"), other)).Failure(t, 1, "INVALID_REQUEST").Text("hint"), "--file")
	}
	if relay.read(t, "starts") != before {
		t.Error("the agent was started on what is not text")
	}
}

func TestATimeOutSaysWhetherTheModelAnswered(t *testing.T) {
	t.Parallel()
	relay := serveReplay(t, "--execution-timeout", "2s")
	relay.next(t, threadStarted, "$"+testkit.Hold)
	wantContains(t, relay.Call(t, "ask", "--json", "x").Failure(t, 1, "EXECUTION_TIMEOUT").Text("message"), "the model never answered")
	relay.next(t, threadStarted, toolStarted, "$"+testkit.Hold)
	wantAbsent(t, relay.Call(t, "ask", "--json", "x").Failure(t, 1, "EXECUTION_TIMEOUT").Text("message"), "never answered")
}

func TestDraftsAreMaskedBoundedAndNoPartOfTheAnswer(t *testing.T) {
	t.Parallel()
	relay := serveReplay(t, "--env", "TOKEN=sesame-open-1234", "--redact-env", "TOKEN")
	relay.next(t, threadStarted, message("I found sesame-open-1234"), toolStarted,
		`$for i in $(seq 300); do echo '`+message(strings.Repeat("x", 8000))+`'; done`, toolStarted, message("the answer"), turnCompleted)
	texts := map[string]string{}
	for line := range strings.Lines(relay.Call(t, "ask", "--stream", "--json", "x").Stdout) {
		event := testkit.Decode(t, line)
		texts[event.Text("type")] += event.Text("text") + event.Text("result")
	}
	wantContains(t, texts["draft"], "I found [redacted]")
	wantContains(t, texts["progress"], "further drafts are left out")
	if size := len(texts["draft"]); size < 900_000 || size > 1_100_000 || texts["output"] != "the answer" || texts["done"] != "the answer" {
		t.Errorf("got %d bytes of drafts, the output %.50q and the result %.50q", size, texts["output"], texts["done"])
	}
}

func TestTheReleasedAskStreamsPastDrafts(t *testing.T) {
	t.Parallel()
	relay := serveReplay(t)
	relay.next(t, threadStarted, message("let me look"), toolStarted, message("the answer"), turnCompleted)
	if got := testkit.Run(t, testkit.AsReleased(t, relay.Caller(t, "ask", "--stream", "x"))); got.Code != 0 || got.Stdout != "the answer\n" {
		t.Errorf("got %+v", got)
	}
}
