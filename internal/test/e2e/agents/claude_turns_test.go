package agents_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
)

const claudePlan = `{"claudeAiOauth":{"accessToken":"plan-token","refreshToken":"made-up","expiresAt":4000000000000,"scopes":["user:inference"],"subscriptionType":"max"}}`

func TestClaudeKeepsThreadsApartAndItsLogin(t *testing.T) {
	t.Parallel()
	lab := agentlab.Claude(t)
	lab.Unsetenv("ANTHROPIC_API_KEY")
	claudeFiles(t, lab, map[string]string{"~/.claude/.credentials.json": claudePlan})
	ask := asker(t, lab, lab.Serve(t, "--agent", "claude"))
	first := ask("apples", fresh)
	if own, _ := os.ReadDir(claudePath(lab, "~/.claude")); len(own) != 1 || testkit.Workdir(lab.Home).Has(".claude.json") {
		t.Errorf("the publisher's files changed: %v", own)
	}

	lab.Model.Script(mockmodel.Say("Noted."))
	result := testkit.Run(t, lab.Enter(exec.Command("claude", "-p", "--continue", "my-own-words")))
	if result.Code != 0 || strings.Contains(lab.Model.Last(t).Body, "answer to apples") {
		t.Errorf("the publisher got the caller's thread, or none: %+v", result)
	}
	claudeFiles(t, lab, map[string]string{"~/.claude/.credentials.json": strings.Replace(claudePlan, "plan-token", "renewed", 1)})
	ask("pears", in(first))
	sawAnswers(t, lab, "apples")
	if last := lab.Model.Last(t); strings.Contains(last.Body, "my-own-words") || last.Header.Get("Authorization") != "Bearer renewed" {
		t.Errorf("want the renewed login and none of the publisher's words: %v %s", last.Header, last.Text(mockmodel.User))
	}
}

func TestClaudeRereadsItsSettingsAndStopsAtAWrongValue(t *testing.T) {
	t.Parallel()
	lab := agentlab.Claude(t)
	relay := lab.Serve(t, "--agent", "claude")
	ask := asker(t, lab, relay)
	first := ask("apples", fresh)
	claudeFiles(t, lab, map[string]string{"a": "now-denied", ".claude/settings.json": `{"permissions":{"deny":["Read(a)"]}}`})
	ask("pears", in(first), claudeTries("a")(lab)...)
	if strings.Contains(lab.Model.Last(t).Body, "now-denied") {
		t.Error("the new rule did not hold")
	}
	claudeFiles(t, lab, map[string]string{"~/.claude/settings.json": `{"model":7}`})
	relay.Call(t, "ask", "--json", "plums").Failure(t, 1, "EXECUTION_FAILED")
	if doctor := claudeDoctor(t, lab); !strings.Contains(doctor.Stdout, "claude rejects model in") {
		t.Errorf("got %+v", doctor)
	}
}

func TestClaudeJoinsPiecesAndMarksACutAnswer(t *testing.T) {
	t.Parallel()
	lab := agentlab.Claude(t)
	relay := lab.Serve(t, "--agent", "claude")
	lab.Model.Script(claudeTries("a")(lab)[0].After("Let me look."), mockmodel.Say("Steps 1 2 3, ").Cut(), mockmodel.Say("steps 4 5 6."))
	if whole := relay.Call(t, "ask", "--json", "--stream", "count").Stdout; !strings.Contains(whole, `"result":"Steps 1 2 3, steps 4 5 6."`) ||
		!strings.Contains(whole, `"text":"Let me look."`) || strings.Contains(whole, "answer_truncated") {
		t.Errorf("got %s", whole)
	}
	lab.Model.Script(slices.Repeat([]mockmodel.Reply{mockmodel.Say("on ").Cut()}, 4)...)
	if cut := relay.Call(t, "ask", "--json", "count").Reply(t); cut.Text("result") != "on on on on " || cut["answer_truncated"] != true {
		t.Errorf("got %v", cut)
	}
}

func TestClaudeSaysWhyItRetriesAndWhatItSpent(t *testing.T) {
	t.Parallel()
	lab := agentlab.Claude(t)
	lab.Unsetenv("CLAUDE_CODE_MAX_RETRIES")
	relay := lab.Serve(t, "--agent", "claude")
	lab.Model.Script(mockmodel.Fail(http.StatusTooManyRequests, "slow down").Once(), claudeTries("a")(lab)[0], mockmodel.Fail(http.StatusUnauthorized, "bad key"))
	said := relay.Call(t, "ask", "--json", "--stream", "hello")
	for _, want := range []string{"again: HTTP 429", "again: HTTP 401", "the publisher must log in", `"input_tokens":100`} {
		if !strings.Contains(said.Stdout+said.Stderr, want) {
			t.Errorf("want %q in %+v", want, said)
		}
	}

	gone := httptest.NewServer(nil)
	gone.Close()
	lab.Setenv("ANTHROPIC_BASE_URL="+gone.URL, "CLAUDE_CODE_MAX_RETRIES=1")
	if said := lab.Serve(t, "--agent", "claude").Call(t, "ask", "--json", "--stream", "hello"); !strings.Contains(said.Stdout, "again: no connection") {
		t.Errorf("got %+v", said)
	}
}

func claudeDoctor(t *testing.T, lab *agentlab.Lab, flags ...string) testkit.Result {
	return testkit.Run(t, lab.Enter(testkit.Command(t, append([]string{"doctor", "--port", "0", "--agent", "claude"}, flags...)...)))
}

func TestDoctorKnowsClaudesLogin(t *testing.T) {
	t.Parallel()
	lab := agentlab.Claude(t)
	expect := func(want string, flags ...string) {
		t.Helper()
		if result := claudeDoctor(t, lab, append(flags, "--host", "0.0.0.0")...); !strings.Contains(result.Stdout, want) {
			t.Errorf("want %q, got %+v", want, result)
		}
	}
	expect("is not logged in", "--clean-env")
	claudeFiles(t, lab, map[string]string{"~/.claude/.credentials.json": claudePlan})
	expect("is logged in (")
	lab.Unsetenv("ANTHROPIC_API_KEY")
	expect("personal subscription")
	shared := lab.Serve(t, "--agent", "claude", "--host", "0.0.0.0")
	testkit.Eventually(t, "serve warns too", func() bool { return strings.Count(shared.Stderr.String(), "personal subscription") == 1 })
	claudeFiles(t, lab, map[string]string{"~/.claude/settings.json": `{"apiKeyHelper":"echo made-up"}`})
	expect("is logged in (api_key_helper)")
}

func TestClaudeWorksWithTheSandboxFlagsThatRelayAsksFor(t *testing.T) {
	t.Parallel()
	for name, files := range map[string]map[string]string{
		"a stored login": {"~/.claude/.credentials.json": claudePlan},
		"a key helper":   {"~/.claude/settings.json": `{"apiKeyHelper":"cat ~/key"}`, "~/key": "made-up"},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.NeedSandbox(t)
			lab := agentlab.Claude(t)
			lab.Unsetenv("ANTHROPIC_API_KEY")
			claudeFiles(t, lab, files)
			flags := []string{"--agent", "claude", "--sandbox"}
			refused := testkit.Run(t, lab.Enter(testkit.Command(t, append([]string{"serve", "--port", "0"}, flags...)...)))
			_, advice, found := strings.Cut(refused.Stderr, "in this sandbox: add ")
			if advice, _, _ = strings.Cut(advice, "\n"); !found {
				t.Fatalf("got %+v", refused)
			}
			asker(t, lab, lab.Serve(t, append(flags, strings.Fields(advice)...)...))("apples", fresh)
		})
	}
}
