package browser_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/browser"
)

// serveAgent publishes a script that stands in for Claude Code, and can wait until its Workdir is released.
func serveAgent(t *testing.T, script string, flags ...string) (*testkit.Relay, testkit.Workdir) {
	control := t.TempDir()
	program := writeFile(t, "claude", `#!/bin/sh
case " $* " in *stream-json*) ;; *) exit 0;; esac
event() { printf '{"type":"stream_event","session_id":"s","event":%s}\n' "$1"; }
message() { printf '{"type":"assistant","session_id":"s","message":{"id":"%s","content":[%s]}}\n' "$1" "$2"; }
say() {
	event '{"type":"message_start","message":{"id":"'"$1"'"}}'
	event '{"type":"content_block_delta","delta":{"type":"text_delta","text":"'"$2"'"}}'
	message "$1" '{"type":"text","text":"'"$2"'"}'
}
use() { message m '{"type":"tool_use","name":"'"$1"'","input":{"file_path":"'"$2"'"}}'; }
finish() { printf '{"type":"result","session_id":"s","stop_reason":"%s","result":"%s","usage":{"input_tokens":8140,"output_tokens":312}}\n' "$1" "$2"; }
hold() (cd '`+control+`'; `+testkit.Hold+`)
echo '{"type":"system","subtype":"init","session_id":"s"}'
`+script)
	serve := testkit.Command(t, append([]string{"serve", "--port", "0", "--agent", "claude"}, flags...)...)
	serve.Env = append(serve.Env, "PATH="+filepath.Dir(program)+":"+os.Getenv("PATH"))
	return testkit.StartRelay(t, serve), testkit.Workdir(control)
}

func TestACutAnswerSaysSo(t *testing.T) {
	relay, _ := serveAgent(t, `say m 'Steps 1 2'; event '{"type":"message_delta","delta":{"stop_reason":"max_tokens"}}'; finish max_tokens 'Steps 1 2'`, "--dir", t.TempDir())
	page := visit(t, relay.URL)
	page.Ask("list the steps")
	page.Has(1, ".cut-short")
}

const retrySource = `package shop

func retry(charge func() error) (err error) {
	for try := range 3 {
		if err = charge(); err == nil {
			return nil
		}
		time.Sleep(time.Second << try)
	}
	return nil
}
`

// .ci/screenshot takes the README's picture from this test.
func TestAnAgentsDraftsAnswerAndPatch(t *testing.T) {
	checkout := filepath.Dir(writeFile(t, "retry.go", retrySource))
	commit := exec.Command("sh", "-c", `git init -qb main && chmod -x retry.go && git add . && git -c user.name=test -c user.email=test@example.test commit -qm start`)
	if commit.Dir = checkout; testkit.Run(t, commit).Code != 0 {
		t.Fatal("git failed")
	}
	relay, control := serveAgent(t, `say a 'I will read the retry loop first.'; use Read retry.go; hold
sed -i 's/^\treturn nil/\treturn fmt.Errorf("giving up: %w", err)/' retry.go; use Edit retry.go
answer='After the third try, `+"`retry`"+` returned `+"`nil`"+`, so **a declined card looked like a paid order**. It now returns the last error.'
say b "$answer"; finish end_turn "$answer"`, "--name", "shop", "--description", "Works in the shop's code.", "--allow-write", "--worktree", "--dir", checkout, "--state-dir", t.TempDir())
	laptop := relay.Invite(t, "laptop", "--budget", "runs=50/day")
	page := signedIn(browser.Open(t, onLAN(laptop.URL)))
	page.Audit("welcome")
	start(page, "Why do some failed charges show as paid? Please fix it.")
	page.Shows(".pending .draft", "read the retry loop")
	page.Shows(".pending .progress", "Read")
	page.Audit("draft")
	control.Release(t)
	page.Shows(".markdown strong", "a declined card")
	page.Shows(".file-diff", "retry.go", "+1")
	equal(t, "the removed line", page.Text(".diff .removed"), "-\treturn nil\n")
	page.Shows("#commit", "Reads main at")
	page.Shows("#budgets", "49 of 50")
	page.Has(0, ".draft")
	page.Audit("patch")

	page.Reload()
	page.Click(".steps summary")
	page.Shows(".steps", "read the retry loop", "Edit")
	saved := downloads(t, page)
	page.Click(".patch .download button")
	saved("changes.patch", "giving up")

	page = visit(t, relay.URL)
	page.Ask("The same, under the shared key.")
	runLine(t, page, ".patch .snippet pre", checkout)
	applied, _ := os.ReadFile(filepath.Join(checkout, "retry.go"))
	contains(t, string(applied), "giving up")
}
