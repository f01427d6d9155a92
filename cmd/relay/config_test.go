package main_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

const teamConfig = `# The team's commands.
[capabilities.upper]
command = ["./upper.sh"]
dir = "work"
description = "Shouts"
max_request_bytes = 1_000
env = ["WORD=loud"]

[capabilities.slow]
command = ["sh", "-c", '` + testkit.Hold + `']
max_concurrency = 1
execution_timeout = 120
conversation_ttl = "1h"
`

func serveTeam(t *testing.T, flags ...string) (*testkit.Relay, testkit.Workdir) {
	t.Helper()
	config := tempFile(t, "\ufeff"+strings.ReplaceAll(teamConfig, "\n", " \r\n"))
	dir := filepath.Dir(config)
	if os.Mkdir(filepath.Join(dir, "work"), 0o700) != nil ||
		os.WriteFile(filepath.Join(dir, "upper.sh"), []byte("#!/bin/sh\necho \"$WORD $(basename \"$PWD\") $(tr a-z A-Z)\"\n"), 0o700) != nil {
		t.Fatal("cannot set up the folder")
	}
	return testkit.Serve(t, append(flags, "--config", config)...), testkit.Workdir(dir)
}

func TestEachCapabilityOfAConfigIsARelayOfItsOwn(t *testing.T) {
	relay, dir := serveTeam(t)
	wantContains(t, relay.Call(t, "list").Stdout, "upper", "Shouts", relay.URL+"/c/slow")
	wantContains(t, relay.Call(t, "ask", "--json", "hi").Failure(t, 1, "CAPABILITY_REQUIRED").Text("message"), "slow, upper")
	wantContains(t, relay.Call(t, "ask", "--json", "--capability", "uper", "hi").Failure(t, 1, "NOT_FOUND").Text("message"), "slow, upper")
	wantFields(t, card(t, relay.URL+"/c/slow").Object("limits"), testkit.Object{"execution_timeout_seconds": 120.0})

	held := relay.Call(t, "ask", "--json", "--capability", "slow", "--detach", "x").Reply(t)
	dir.Pids(t, 1)
	wantContains(t, held.Text("hint"), "--capability=slow")
	relay.Call(t, "ask", "--json", "--capability", "slow", "x").Failure(t, 1, "BUSY")
	first := relay.Call(t, "ask", "--json", "--target", relay.URL+"/c/upper/", "--new-conversation", "hi").Reply(t)
	wantFields(t, first, testkit.Object{"capability": "upper", "result": "loud work HI"})
	relay.Call(t, "ask", "--json", "--capability", "upper", strings.Repeat("x", 1000)).Failure(t, 1, "REQUEST_TOO_LARGE")

	dir.Release(t)
	relay.Call(t, "result", "--json", "--capability", "upper", held.Text("run_id")).Failure(t, 1, "RUN_NOT_FOUND")
	for _, flag := range []string{"--conversation", "--fork"} {
		relay.Call(t, "ask", "--json", "--capability", "slow", flag, first.Text("conversation_id"), "x").Failure(t, 1, "CONVERSATION_NOT_FOUND")
	}
}

func TestConfigMistakesAreReportedWithTheirLine(t *testing.T) {
	for line, want := range map[string]string{
		`max_concurency = 2`:                        "line 3: unknown key capabilities.a.max_concurency",
		`max_concurrency = "many"`:                  "line 3",
		`max_concurrency = 0`:                       "line 3",
		`max_concurrency = true`:                    "line 3",
		`max_concurrency = [1]`:                     "line 3",
		`execution_timeout = "soon"`:                "line 3",
		`execution_timeout = -5`:                    "line 3",
		`run_ttl = {a = 1}`:                         "line 3",
		`env = "A=b"`:                               "line 3",
		`files = "yes"`:                             "line 3",
		`description = "open`:                       "line 3",
		`agent = "codex"`:                           "capability a: there is both an agent and a command",
		`model = "big"`:                             "need --agent",
		`dir = "nowhere"`:                           "nowhere",
		`[capabilities.b]`:                          "[capabilities.b]: there is no command",
		"[capabilities.\"a/b\"]\ncommand = ['cat']": `"a/b" cannot be the name`,
		"[capabilities.A]\ncommand = ['cat']":       "two capabilities are named",
	} {
		result := run(t, "serve", "--port", "0", "--config", tempFile(t, "[capabilities.a]\ncommand = ['cat']\n"+line+"\n"))
		if result.Code != 1 || !strings.Contains(result.Stderr, want) || strings.Contains(result.Stderr, "main.") {
			t.Errorf("%s: want %q and no Go type, got %+v", line, want, result)
		}
	}
	if result := run(t, "serve", "--config", "x.toml", "--max-queue", "1"); result.Code != 2 {
		t.Errorf("a flag beside --config was not refused: %+v", result)
	}
}

func TestAForkBranchesAPlainConversation(t *testing.T) {
	relay, dir := testkit.ServeScript(t, `in=$(cat); case $in in *hold) `+testkit.Hold+`;; *fail) exit 1;; esac; echo "$in" | grep -o 'w[0-9]' | tr -d '\n' | tr w n`)
	trunk := relay.Call(t, "ask", "--json", "--new-conversation", "w1").Reply(t).Text("conversation_id")
	held := relay.Call(t, "ask", "--json", "--detach", "--fork", trunk, "w2 hold").Reply(t).Text("run_id")
	dir.Pids(t, 1)
	relay.Call(t, "ask", "--json", "--fork", trunk, "w9 fail").Failure(t, 1, "EXECUTION_FAILED")
	wantFields(t, relay.Call(t, "ask", "--json", "--conversation", trunk, "w3").Reply(t), testkit.Object{"result": "n1n3"})
	dir.Release(t)
	branch := relay.Call(t, "result", "--json", held).Reply(t).Text("conversation_id")
	wantFields(t, relay.Call(t, "ask", "--json", "--conversation", branch, "w4").Reply(t), testkit.Object{"result": "n1n2n4"})
	relay.Call(t, "ask", "--json", "--caller-id", "other", "--fork", trunk, "w5").Failure(t, 1, "CONVERSATION_FORBIDDEN")
}
