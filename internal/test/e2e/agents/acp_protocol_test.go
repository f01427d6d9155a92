package agents_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

// scriptedACP returns the arguments that publish testdata's agent in dir.
func scriptedACP(t *testing.T, dir string, quirks ...string) []string {
	t.Helper()
	script, err := filepath.Abs(filepath.Join("testdata", "acp-agent.mjs"))
	if err != nil {
		t.Fatal(err)
	}
	return append([]string{"--agent", "acp", "--allow-write", "--dir", dir, "--", testkit.Need(t, "node"), script}, quirks...)
}

func TestACPAnswersSurviveBurstsAndJunk(t *testing.T) {
	t.Parallel()
	relay := testkit.Serve(t, scriptedACP(t, t.TempDir())...)
	var burst strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&burst, "%d,", i)
	}
	for prompt, want := range map[string]string{"burst": burst.String(), "junk": "whole answer", "cut": "half", "methods": "false -32601,-32601,-32601"} {
		if reply := relay.Call(t, "ask", "--json", prompt).Reply(t); reply.Text("result") != want || (reply["answer_truncated"] == true) != (prompt == "cut") {
			t.Errorf("%s: got %.300v", prompt, reply)
		}
	}
	streamed := relay.Call(t, "ask", "--json", "--stream", "work").Stdout
	for _, want := range []string{`"text":"Let me look."`, `"text":"using read"`, `"result":"Done."`, `"input_tokens":7`, `"output_tokens":3`, `"cost_usd":0.25`} {
		if !strings.Contains(streamed, want) || strings.Contains(streamed, "private") {
			t.Errorf("want %s, and no thought or title, in %s", want, streamed)
		}
	}
}

func TestACPFailuresSayWhatHappened(t *testing.T) {
	t.Parallel()
	relay := testkit.Serve(t, scriptedACP(t, t.TempDir())...)
	for prompt, want := range map[string]string{
		"die": "3", "leave": "before it answered session/prompt", "torn": "could not be read", "refuse": "refused the request", "fail": "out of quota",
	} {
		if failure := relay.Call(t, "ask", "--json", prompt).Failure(t, 1, "EXECUTION_FAILED"); !strings.Contains(failure.Text("message"), want) {
			t.Errorf("%s: want %q, got %v", prompt, want, failure)
		}
	}
}

func TestACPCancelReachesTheAgentAndStopsADeafOne(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	relay := testkit.Serve(t, append([]string{"--stop-grace", "100ms"}, scriptedACP(t, dir)...)...)
	for _, prompt := range []string{"wait", "hang"} {
		id := relay.Call(t, "ask", "--json", "--detach", prompt).Reply(t).Text("run_id")
		testkit.Eventually(t, "the agent has the prompt", func() bool { return testkit.Workdir(dir).Has(prompt + "ing") })
		cancelAll(t, relay, id)
		if result := relay.Call(t, "result", "--json", id); strings.Contains(result.Stdout+result.Stderr, `"input_tokens":7`) != (prompt == "wait") {
			t.Errorf("%s: want usage only from an agent that takes the cancel, got %+v", prompt, result)
		}
	}
}

func TestACPProgramThatNeverGreetsTimesOut(t *testing.T) {
	t.Parallel()
	relay := testkit.Serve(t, "--agent", "acp", "--allow-write", "--dir", t.TempDir(), "--execution-timeout", "200ms", "--", "sleep", "300")
	if result := relay.Call(t, "ask", "--json", "hello"); !strings.Contains(result.Stdout+result.Stderr, "EXECUTION_TIMEOUT") {
		t.Errorf("got %+v", result)
	}
}

func TestACPFollowUpsUseTheAgentsSessionIfItCan(t *testing.T) {
	t.Parallel()
	for quirks, want := range map[string]string{"resumes loads": "resumed a/session", "loads": "loaded a/session", "forgets": "Assistant: new"} {
		t.Run(quirks, func(t *testing.T) {
			t.Parallel()
			relay := testkit.Serve(t, scriptedACP(t, t.TempDir(), strings.Fields(quirks)...)...)
			first := relay.Call(t, "ask", "--json", "--new-conversation", "session").Reply(t)
			second := relay.Call(t, append([]string{"ask", "--json", "session"}, in(first)...)...).Reply(t)
			if got := second.Text("result"); !strings.Contains(got, want) || strings.Contains(got, "old answer") || (second["thread_restarted"] == true) != (quirks == "forgets") {
				t.Errorf("want %q, got %v", want, second)
			}
		})
	}
}

func TestACPGetsImagesAndASchema(t *testing.T) {
	t.Parallel()
	for _, quirk := range []string{"sees", "blind"} {
		relay := testkit.Serve(t, append([]string{"--files"}, scriptedACP(t, t.TempDir(), quirk)...)...)
		reply := relay.Call(t, slices.Concat([]string{"ask", "--json", "--schema", fileOf(t, "list.json", listSchema)}, pictures(t), []string{"seen"})...).Reply(t)
		blocks, _ := reply["json"].([]any)
		want := map[string]string{"sees": "[image/png image/jpeg]", "blind": "[]"}[quirk]
		if len(blocks) == 0 || fmt.Sprint(blocks[1:]) != want || !strings.Contains(fmt.Sprint(blocks[0]), listSchema) || !strings.Contains(fmt.Sprint(blocks[0]), "photo") {
			t.Errorf("%s: got %v", quirk, reply)
		}
	}
}

func TestACPIsGrantedOnlyEditsInsideTheWorkspace(t *testing.T) {
	t.Parallel()
	dir, outside := t.TempDir(), t.TempDir()
	for link, target := range map[string]string{"out": outside, "dangling": filepath.Join(outside, "new")} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	granted := [][]string{{"edit", dir + "/new/file.go"}, {"edit", "relative.go", dir + "/other.go"}}
	refused := [][]string{
		{"edit"}, {"execute", dir + "/a"}, {"delete", dir + "/a"}, {"read", outside + "/a"}, {"", dir + "/a"},
		{"edit", outside + "/a"}, {"edit", dir + "-sibling/a"}, {"edit", dir + "/a", outside + "/a"}, {"edit", "../a"}, {"edit", "~/a"},
		{"edit", dir + "/out/a"}, {"edit", dir + "/dangling"}, {"edit", dir + "/out/../a"}, {"edit", dir + "/.git/config"}, {"edit", dir + "/.Grok/config.toml"},
	}
	calls := slices.Concat(granted, refused)
	encoded, _ := json.Marshal(calls)
	check := func(relay *testkit.Relay, grants int) {
		t.Helper()
		answers := strings.Fields(relay.Call(t, "ask", "--json", "permit "+string(encoded)).Reply(t).Text("result"))
		if want := append(slices.Repeat([]string{"allow_once"}, grants), slices.Repeat([]string{"reject_once"}, len(calls)-grants)...); !slices.Equal(answers, want) {
			t.Errorf("want the first %d of %q granted, got %q", grants, calls, answers)
		}
	}
	args := scriptedACP(t, dir)
	check(testkit.Serve(t, args...), len(granted))

	testkit.NeedSandbox(t)
	args[slices.Index(args, "--allow-write")] = "--sandbox"
	check(testkit.Serve(t, append([]string{"--sandbox-read", filepath.Dir(args[len(args)-1])}, args...)...), 0)
}

func TestACPMistakesAreNamedBeforeAnyRequest(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	config := fileOf(t, "relay.toml", "[capabilities.a]\nagent = 'acp'\nallow_write = true\ncommand = ['echo', '{x}']\nparams.x = { type = 'integer' }\n")
	for _, c := range []struct {
		verb string
		args []string
		want string
	}{
		{"serve", []string{"--agent", "acp", "--allow-write"}, "needs the command"},
		{"serve", []string{"--agent", "acp", "--dir", dir, "--", "cat"}, "pass --sandbox"},
		{"serve", append([]string{"--model", "big"}, scriptedACP(t, dir)...), "cannot pass --model"},
		{"serve", []string{"--config", config}, "{x} is not filled"},
		{"doctor", []string{"--agent", "acp", "--dir", dir, "--", "cat"}, "pass --sandbox"},
		{"doctor", []string{"--agent", "acp", "--allow-write", "--dir", dir, "--", "echo", "usage"}, "does not speak ACP"},
		{"doctor", []string{"--agent", "acp", "--allow-write", "--dir", dir, "--", "cat"}, "does not speak ACP"},
		{"doctor", scriptedACP(t, dir, "future"), "it has version 99"},
		{"doctor", scriptedACP(t, dir, "logged-out"), "not logged in"},
	} {
		result := testkit.Run(t, testkit.Command(t, append([]string{c.verb, "--port", "0"}, c.args...)...))
		if result.Code == 0 || !strings.Contains(result.Stdout+result.Stderr, c.want) {
			t.Errorf("%s %q: want %q, got %+v", c.verb, c.args, c.want, result)
		}
	}
}
