package agents_test

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
)

// asker returns a function that asks with the model scripted to give steps and then "answer to PROMPT".
func asker(t *testing.T, lab *agentlab.Lab, relay *testkit.Relay) func(prompt string, flags []string, steps ...mockmodel.Reply) testkit.Object {
	return func(prompt string, flags []string, steps ...mockmodel.Reply) testkit.Object {
		t.Helper()
		lab.Model.Script(append(steps, mockmodel.Say("answer to "+prompt))...)
		result := relay.Call(t, slices.Concat([]string{"ask", "--json"}, flags, []string{prompt})...)
		if result.Code != 0 {
			t.Fatalf("%s\nrelay's log: %s", result.Stderr, relay.Stderr)
		}
		reply, calls := result.Reply(t), float64(len(steps)+1)
		if usage := reply.Object("usage"); reply.Text("result") != "answer to "+prompt ||
			usage["input_tokens"] != calls*mockmodel.InputTokens || usage["output_tokens"] != calls*mockmodel.OutputTokens {
			t.Errorf("want the final answer alone and the usage of %v calls, got %v", calls, reply)
		}
		return reply
	}
}

func in(reply testkit.Object) []string {
	return []string{"--conversation", reply.Text("conversation_id")}
}

var fresh = []string{"--new-conversation"}

// sawAnswers insists that the model's last request had just these as its own earlier answers.
func sawAnswers(t *testing.T, lab *agentlab.Lab, prompts ...string) {
	t.Helper()
	var got []string
	for _, message := range lab.Model.Last(t).Messages {
		if prompt, found := strings.CutPrefix(message.Text, "answer to "); found && message.Role == mockmodel.Assistant {
			got = append(got, prompt)
		}
	}
	if !slices.Equal(got, prompts) {
		t.Errorf("the thread has answers to %q, want %q", got, prompts)
	}
}

func TestThreadsResumeAndForkWithoutMixingOrWriting(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, lab *agentlab.Lab) {
		c.permit(t, lab)
		instructions := filepath.Join(t.TempDir(), "rules.md")
		agentlab.WriteFile(t, instructions, "\ufeffBe terse, always.\r\n")
		relay := lab.Serve(t, "--agent", c.name, "--instructions", instructions, "--max-history-bytes", "100")
		ask, writes := asker(t, lab, relay), c.writes(filepath.Join(lab.Checkout, "new.txt"))
		long := "Which apples press best? This request is longer than all the history that the relay keeps, so only a thread has it."

		apples := ask(long, fresh, writes...)
		pears := ask("pears", fresh)
		second := ask("cider", in(apples), writes...)
		sawAnswers(t, lab, long)
		if seen := lab.Model.Last(t).Text(mockmodel.User); strings.Count(seen, long) != 1 || strings.Count(seen, "Be terse, always.") != 1 || strings.Contains(seen, "pears") {
			t.Errorf("want the first request and the instructions once, and no other conversation: %s", seen)
		}
		if second["thread_restarted"] != nil || second["history_truncated"] != nil {
			t.Errorf("a resumed turn lost something: %v", second)
		}
		if first, next := apples.Object("usage")["cost_usd"], second.Object("usage")["cost_usd"]; first != next || (first != nil) != c.costs {
			t.Errorf("two like turns cost %v and %v", first, next)
		}

		branch := ask("tart", []string{"--fork", pears.Text("conversation_id")}, writes...)
		if branch.Text("conversation_id") == pears.Text("conversation_id") || branch["thread_restarted"] != nil {
			t.Errorf("want a new conversation, got %v", branch)
		}
		if c.name != "gemini" {
			sawAnswers(t, lab, "pears")
			if first, next := apples.Object("usage")["cost_usd"], branch.Object("usage")["cost_usd"]; first != next {
				t.Errorf("a fork cost %v, and a like turn %v", next, first)
			}
		} else if seen := lab.Model.Last(t).Text(mockmodel.User); !strings.Contains(seen, "Assistant: answer to pears") {
			t.Errorf("the fork did not get the transcript: %s", seen)
		}
		ask("perry", in(pears))
		sawAnswers(t, lab, "pears")
		if status := lab.Git(t, "status", "--porcelain"); status != "" {
			t.Errorf("a read-only agent changed the checkout:\n%s", status)
		}
	})
}

func TestSpoiltThreadsRestartFromTheTranscript(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, lab *agentlab.Lab) {
		relay := lab.Serve(t, "--agent", c.name)
		ask := asker(t, lab, relay)
		first := ask("apples", fresh)
		restarts := func(prompt string) {
			t.Helper()
			reply, seen := ask(prompt, in(first)), lab.Model.Last(t)
			if reply["thread_restarted"] != true || !strings.Contains(seen.Text(mockmodel.User), "Assistant: answer to apples") || strings.Contains(seen.Body, "doomed") {
				t.Errorf("want a new thread from the transcript, got %v after %s", reply, seen.Text(mockmodel.User))
			}
		}

		lab.Model.Script(mockmodel.Fail(http.StatusBadRequest, "the model is out of order"))
		failure := relay.Call(t, slices.Concat([]string{"ask", "--json", "doomed"}, in(first))...).Failure(t, 1, "EXECUTION_FAILED")
		if !strings.Contains(failure.Text("message"), "the model is out of order") {
			t.Errorf("want the agent's own message, got %v", failure)
		}
		restarts("after a failure")

		private, _ := filepath.Glob(filepath.Join(filepath.Dir(lab.Home), "*", "relay-files-*", "agent")) // in the lab's TMPDIR
		for _, threads := range append(private, filepath.Join(lab.Home, c.threads)) {
			if err := os.RemoveAll(threads); err != nil {
				t.Fatal(err)
			}
		}
		restarts("after a clean-up")
	})
}

func TestToolsFilesAndCancelling(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, lab *agentlab.Lab) {
		relay := lab.Serve(t, "--agent", c.name, "--files", "--max-output-bytes", "64")
		attached := filepath.Join(t.TempDir(), "notes.txt")
		agentlab.WriteFile(t, attached, strings.Repeat("attached text\n", 100))
		lab.Model.Script(mockmodel.Decide(func(request mockmodel.Request) mockmodel.Reply {
			return c.read(lastWord(request, "notes.txt"))
		}), mockmodel.Say("Read it."), mockmodel.Stall())

		streamed := relay.Call(t, "ask", "--json", "--stream", "--file", attached, "/help me read it")
		if !strings.Contains(lab.Model.Last(t).Text(mockmodel.Tool), "attached text") {
			t.Errorf("the agent could not read the file: %s", lab.Model.Last(t).Text(mockmodel.Tool))
		}
		if !strings.Contains(streamed.Stdout, `"text":"using `) || !strings.Contains(streamed.Stdout, `"result":"Read it."`) || strings.Contains(streamed.Stdout, "attached text") {
			t.Errorf("want progress and the answer, and no tool output: %+v", streamed)
		}

		id := relay.Call(t, "ask", "--json", "--detach", "think hard").Reply(t).Text("run_id")
		testkit.Eventually(t, "the model is asked", func() bool { return len(lab.Model.Requests()) == 3 })
		cancelAll(t, relay, id)
	})
}

func TestAllowWrite(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, lab *agentlab.Lab) {
		relay := lab.Serve(t, "--agent", c.name, "--allow-write", "--files")
		reply := asker(t, lab, relay)("write", nil, c.writes(filepath.Join(lab.Checkout, "new.txt"))[0], mockmodel.Decide(func(request mockmodel.Request) mockmodel.Reply {
			return c.writes(filepath.Join(lastWord(request, "/out"), "result.txt"))[0]
		}))
		if status := lab.Git(t, "status", "--porcelain"); status != "?? new.txt\n" || reply["files"] == nil {
			t.Errorf("want a new file in the checkout and one in the reply, got %q and %v\n%s", status, reply, lab.Model.Last(t).Text(mockmodel.Tool))
		}
	})
}

func TestCancellingStopsARunningTool(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		lab   func(testing.TB) *agentlab.Lab
		flags []string
		call  mockmodel.Reply
	}{
		"codex":  {agentlab.Codex, []string{"--allow-write"}, mockmodel.Call("exec_command", object{"cmd": "touch begun; sleep 300", "yield_time_ms": 30000})},
		"claude": {agentlab.Claude, []string{"--agent-arg", "--tools=Bash", "--agent-arg", "--allowedTools=Bash"}, mockmodel.Call("Bash", object{"command": "touch begun; tail -f /dev/null"})},
	} {
		t.Run(name, func(t *testing.T) {
			lab := c.lab(t)
			relay := lab.Serve(t, append([]string{"--agent", name}, c.flags...)...)
			lab.Model.Script(c.call)
			id := relay.Call(t, "ask", "--json", "--detach", "work").Reply(t).Text("run_id")
			testkit.Eventually(t, "the tool runs", func() bool { return testkit.Workdir(lab.Checkout).Has("begun") })
			cancelAll(t, relay, id)
		})
	}
}

func lastWord(request mockmodel.Request, suffix string) (last string) {
	for word := range strings.FieldsSeq(request.Text(mockmodel.User)) {
		if strings.HasSuffix(word, suffix) {
			last = word
		}
	}
	return last
}

// cancelAll cancels a run, and insists that it had processes and has none now.
func cancelAll(t *testing.T, relay *testkit.Relay, id string) {
	t.Helper()
	processes := func() (count int) {
		paths, _ := filepath.Glob("/proc/[0-9]*/environ")
		for _, path := range paths {
			if environ, _ := os.ReadFile(path); bytes.Contains(environ, []byte("RELAY_RUN_ID="+id)) {
				count++
			}
		}
		return count
	}
	before := processes()
	status := relay.Call(t, "cancel", "--json", id).Reply(t).Text("status")
	if after := processes(); status != "cancelled" || before == 0 || after != 0 {
		t.Errorf("the run is %s; it had %d processes, and has %d", status, before, after)
	}
}

func TestDoctorKnowsThePinnedVersions(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, lab *agentlab.Lab) {
		result := testkit.Run(t, lab.Enter(testkit.Command(t, "doctor", "--port", "0", "--agent", c.name)))
		if result.Code != 0 || !strings.Contains(result.Stdout, "the tested version") {
			t.Errorf("got %+v", result)
		}
	})
}
