package main_test

import (
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

func TestVersionIsBare(t *testing.T) {
	t.Parallel()
	got := run(t, "version")
	wantOutput(t, got, find(t, got.Stdout, `^(\d+\.\d+\.\d+\S*)`)+"\n")
}

func TestHelpListsTheFlags(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"--help":       "serve ask version",
		"serve --help": "--lan --agent --help-all",
		"serve --help-all": `--host --port --name --description --access-key --access-key-file --execution-timeout
			--max-request-bytes --max-output-bytes --max-concurrency --conversation-ttl --max-conversations
			--max-history-bytes --dir --env --clean-env --stop-grace --drain-timeout --rate-limit
			--share-stderr --log-format RELAY_ACCESS_KEY`,
		"ask --help": `--target --access-key --expect-agent --request-timeout --caller-id --new-conversation
			--conversation --json RELAY_TARGET`,
	} {
		t.Run(line, func(t *testing.T) {
			got := run(t, strings.Fields(line)...)
			if got.Code != 0 {
				t.Errorf("exit %d: %s", got.Code, got.Stderr)
			}
			wantContains(t, got.Stdout, strings.Fields(want)...)
			// The key is in the environment, and must not show as a default.
			wantAbsent(t, got.Stdout, testkit.Key)
		})
	}
}

func TestUsageErrorsNameTheMistake(t *testing.T) {
	t.Parallel()
	for line, mistake := range map[string]string{
		"frobnicate":                                     "frobnicate",
		"serve --port 0":                                 "command",
		"serve --port 0 --":                              "command",
		"serve --port 0 --title x -- cat":                "--title",
		"serve --port 0 --desc x -- cat":                 "--desc",
		"serve --port http -- cat":                       "--port",
		"serve --port 65536 -- cat":                      "--port",
		"serve --port 0 --execution-timeout soon -- cat": "--execution-timeout",
		"serve --port 0 --execution-timeout 0 -- cat":    "--execution-timeout",
		"serve --port 0 --execution-timeout=-1 -- cat":   "--execution-timeout",
		"serve --port 0 --execution-timeout NaN -- cat":  "--execution-timeout",
		"serve --port 0 --max-concurrency 0 -- cat":      "--max-concurrency",
		"serve --port 0 --max-output-bytes=-1 -- cat":    "--max-output-bytes",
		"serve --port 0 --rate-limit=-1 -- cat":          "--rate-limit",
		"serve --port 0 --log-format xml -- cat":         "--log-format",
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			got := run(t, strings.Fields(line)...)
			if got.Code != 2 || got.Stdout != "" {
				t.Errorf("want exit 2 and no stdout, got %+v", got)
			}
			wantContains(t, got.Stderr, mistake)
		})
	}
}

func TestAskUsageErrorsAreJSONAndSendNothing(t *testing.T) {
	t.Parallel()
	for line, mistake := range map[string]string{
		"ask --json hello":                                                       "--target",
		"ask --json --target URL --bogus hello":                                  "--bogus",
		"ask --bogus --target URL --json hello":                                  "--bogus",
		"ask --json --target URL --request-timeout soon hello":                   "--request-timeout",
		"ask --json --target URL --request-timeout=-1 hello":                     "--request-timeout",
		"ask --json --target URL --new-conversation --conversation conv_1 hello": "--new-conversation",
	} {
		t.Run(line, func(t *testing.T) {
			t.Parallel()
			server := new(testkit.Legacy).Start(t)
			failure := run(t, strings.Fields(strings.ReplaceAll(line, "URL", server.URL))...).Failure(t, 2, "USAGE_ERROR")
			wantFields(t, failure, testkit.Object{"status": nil, "retryable": false})
			wantContains(t, failure.Text("message")+failure.Text("hint"), mistake)
			if sent := server.Requests(); len(sent) > 0 {
				t.Errorf("a usage error still sent %v", sent)
			}
		})
	}
}

func TestUpWithNothingToPublishSaysWhatToAdd(t *testing.T) {
	got := run(t, "up")
	if wantContains(t, got.Stderr, "relay up -- "); got.Code != 2 {
		t.Errorf("got %+v", got)
	}
}
