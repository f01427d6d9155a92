package main_test

import (
	"testing"

	"relay/internal/test/testkit"
)

func TestAPythonScriptsLinesArriveAsPrintedAndMasked(t *testing.T) {
	t.Parallel()
	const script = `
import json, os, time, urllib.parse
secret = os.environ["TOKEN"]
print(os.environ["USER"], json.dumps(secret), json.dumps(secret, ensure_ascii=False), urllib.parse.quote(secret, safe=""))
time.sleep(600)`
	cmd := testkit.Command(t, "serve", "--port", "0", "--clean-env", "--env", `TOKEN=clé/"😀<&-1234`, "--redact-env", "TOKEN", "--", testkit.Need(t, "python3"), "-c", script)
	relay := testkit.StartRelay(t, withEnv(cmd, "USER=someone"))
	watcher := testkit.Start(t, relay.Caller(t, "ask", "--stream", "x"))
	testkit.Eventually(t, "the line arrives", func() bool { return watcher.Stdout.String() == `someone "[redacted]" "[redacted]" [redacted]`+"\n" })
}
