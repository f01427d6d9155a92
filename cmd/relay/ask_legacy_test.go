package main_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"relay/internal/test/testkit"
)

func TestA01CommandLineWorksAgainstA01Server(t *testing.T) {
	t.Parallel()
	server := (&testkit.Legacy{Prefix: "/team/review"}).Start(t)
	ask := func(args ...string) testkit.Object {
		t.Helper()
		cmd := testkit.Command(t, append([]string{
			"ask", "--target", server.URL + "/", "--access-key", testkit.Key, "--expect-agent", "legacy",
			"--request-timeout", "60.5", "--caller-id", "ann", "--json",
		}, args...)...)
		return testkit.Run(t, withEnv(cmd, "RELAY_ACCESS_KEY")).Reply(t)
	}
	wantFields(t, ask("- fix this é"), testkit.Object{"capability": "legacy", "result": "- fix this é"})
	id := ask("--new-conversation", "one").Text("conversation_id")
	wantContains(t, ask("--conversation", id, "two").Text("result"), "User: one\n\nAssistant: one\n\nUser: two")
}

func TestStdinReachesA01ServerThoughItsLengthIsUnknown(t *testing.T) {
	t.Parallel()
	server, input := new(testkit.Legacy).Start(t), strings.Repeat("x", 200_000)
	wantOutput(t, testkit.Run(t, withStdin(testkit.Command(t, "ask", "--target", server.URL), input)), input+"\n")
}

func TestBytesThatA01ServerCannotTakeAreRefusedNotMangled(t *testing.T) {
	t.Parallel()
	server := (&testkit.Legacy{Command: func(stdin string) (string, error) {
		t.Errorf("the command ran with %q", stdin)
		return "", nil
	}}).Start(t)
	got := testkit.Run(t, withStdin(testkit.Command(t, "ask", "--target", server.URL), "caf\xe9"))
	if got.Code != 1 {
		t.Errorf("want exit 1, got %+v", got)
	}
	wantContains(t, got.Stderr, "UTF-8")
}

func TestA01ServersErrorsGainAHint(t *testing.T) {
	t.Parallel()
	server := (&testkit.Legacy{Command: func(string) (string, error) { return "", errors.New("exit 1") }}).Start(t)
	for code, c := range map[string]struct {
		flag   string
		status float64
	}{
		"EXECUTION_FAILED":       {"--json", 500},
		"UNAUTHORIZED":           {"--access-key=wrong-key-0123456789", 401},
		"CONVERSATION_NOT_FOUND": {"--conversation=conv_unknown", 404},
	} {
		failure := run(t, "ask", "--target", server.URL, c.flag, "hello").Failure(t, 1, code)
		wantFields(t, failure, testkit.Object{"status": c.status, "retryable": false})
		wantContains(t, failure.Text("message"), "legacy server")
		if failure.Text("hint") == "" {
			t.Errorf("want a hint in %v", failure)
		}
	}
}

func TestTheWrongAgentSeesNeitherKeyNorPrompt(t *testing.T) {
	t.Parallel()
	server := new(testkit.Legacy).Start(t)
	failure := run(t, "ask", "--target", server.URL, "--expect-agent", "reviewer", "private prompt").Failure(t, 1, "AGENT_MISMATCH")
	wantContains(t, failure.Text("message"), "reviewer", "legacy")
	wantAbsent(t, fmt.Sprint(server.Requests()), testkit.Key, "private prompt")
}

func TestAskOutlastsTheCardsTimeout(t *testing.T) {
	t.Parallel()
	server := (&testkit.Legacy{Timeout: 0.05, Command: func(string) (string, error) {
		time.Sleep(300 * time.Millisecond)
		return "late", nil
	}}).Start(t)
	wantOutput(t, run(t, "ask", "--target", server.URL, "hello"), "late\n")
}
