package browser_test

import (
	"os"
	"path/filepath"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/browser"
)

// cutShort stands in for a Claude Code whose model stops at its output limit.
const cutShort = `#!/bin/sh
case " $* " in *stream-json*) ;; *) exit 0;; esac
event() { echo '{"type":"stream_event","session_id":"s","event":'"$1"'}'; }
echo '{"type":"system","subtype":"init","session_id":"s"}'
event '{"type":"message_start","message":{"id":"m"}}'
event '{"type":"content_block_delta","delta":{"type":"text_delta","text":"Steps 1 2 3, "}}'
` + testkit.Hold + `
echo '{"type":"assistant","session_id":"s","message":{"id":"m","content":[{"type":"text","text":"Steps 1 2 3, "}]}}'
event '{"type":"message_delta","delta":{"stop_reason":"max_tokens"}}'
echo '{"type":"result","session_id":"s","stop_reason":"max_tokens","result":"Steps 1 2 3, "}'
`

func TestADraftShowsLiveAndACutAnswerSaysSo(t *testing.T) {
	bin, dir := t.TempDir(), t.TempDir()
	if err := os.WriteFile(filepath.Join(bin, "claude"), []byte(cutShort), 0o700); err != nil {
		t.Fatal(err)
	}
	serve := testkit.Command(t, "serve", "--port", "0", "--agent", "claude", "--dir", dir)
	serve.Env = append(serve.Env, "PATH="+bin+":"+os.Getenv("PATH"))
	page := browser.Open(t, testkit.StartRelay(t, serve).URL)
	page.Fill("#key", testkit.Key)
	page.Fill("#prompt", "list the steps")
	page.Click("#send")
	page.Until(shows + `("Steps 1 2 3")`)
	screenshot(t, page, "draft")
	testkit.Workdir(dir).Release(t)
	page.Settle()
	page.Until(`document.querySelector(".cut-short")?.checkVisibility()`)
	screenshot(t, page, "cut")
}
