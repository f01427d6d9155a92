package main_test

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/wire"
)

// withLogins returns a way to prepare commands as someone who has saved these addresses and keys.
func withLogins(t *testing.T, logins map[string][2]string) func(args ...string) *exec.Cmd {
	t.Helper()
	config := t.TempDir()
	folder := filepath.Join(config, "openagentrelay", "logins")
	must(t, os.MkdirAll(folder, 0o700))
	for name, login := range logins {
		must(t, os.WriteFile(filepath.Join(folder, name+".json"), wire.Marshal(map[string]any{"version": 1, "url": login[0], "key": login[1]}), 0o600))
	}
	return func(args ...string) *exec.Cmd { return withEnv(testkit.Command(t, args...), "XDG_CONFIG_HOME="+config) }
}

func TestAskAllChoosesByCapability(t *testing.T) {
	t.Parallel()
	group := testkit.Serve(t, "--state-dir", t.TempDir(), "--config", tempFile(t, `
[capabilities.up]
command = ["tr", "a-z", "A-Z"]
[capabilities.same]
command = ["cat"]
`))
	old := (&testkit.Legacy{}).Start(t)
	relay := withLogins(t, map[string][2]string{
		"both": {group.URL, testkit.Key}, "old": {old.URL, testkit.Key},
		"narrow": {group.URL, testkit.LinkKey(group.Invite(t, "ann", "--capability", "up").URL)},
	})
	got := testkit.Run(t, withStdin(relay("ask", "--all", "say", "-"), "hi"))
	wantContains(t, got.Stdout, "== narrow ==\nSAY\n\nHI\n", "== old ==\nsay\n\nhi\n")
	wantContains(t, got.Stderr, "skipped both: it has several capabilities")
	if got.Code != 0 {
		t.Errorf("exit code %d", got.Code)
	}

	same := testkit.Run(t, relay("ask", "--all", "--json", "--capability", "same", "hi")).Reply(t)
	if len(same.List("answers")) != 1 || len(same.List("skipped")) != 2 {
		t.Fatal(same)
	}
	wantFields(t, same.List("answers")[0], testkit.Object{"login": "both", "result": "hi", "capability": "same"})
	testkit.Run(t, relay("ask", "--all", "--json", "--capability", "none", "hi")).Failure(t, 1, "CAPABILITY_REQUIRED")
	for _, flag := range []string{"--target=old", "--access-key=" + testkit.Key, "--stream", "--conversation=c", "--wait=1s"} {
		testkit.Run(t, relay("ask", "--all", "--json", flag, "hi")).Failure(t, 2, "USAGE_ERROR")
	}
	run(t, "ask", "--all", "--json", "hi").Failure(t, 2, "USAGE_ERROR")

	last := testkit.Run(t, relay("ask", "--target", "old", "--target", "both/up", "hi"))
	wantContains(t, last.Stdout, "HI")
	wantContains(t, last.Stderr, "only the last was used")
}

func TestAskAllReportsEachFailure(t *testing.T) {
	t.Parallel()
	asleep, err := net.Listen("tcp", "127.0.0.1:0") // connects, and says nothing
	must(t, err)
	defer asleep.Close()
	awake, keyless := (&testkit.Legacy{}).Start(t), (&testkit.Legacy{}).Start(t)
	relay := withLogins(t, map[string][2]string{"asleep": {"http://" + asleep.Addr().String(), testkit.Key}, "awake": {awake.URL, testkit.Key}, "keyless": {keyless.URL, ""}})
	got := testkit.Run(t, relay("ask", "--all", "--json", "hi"))
	answers := testkit.Decode(t, got.Stdout).List("answers")
	if got.Code != 1 || len(answers) != 3 || answers[2].Object("error") == nil {
		t.Fatal(got)
	}
	wantFields(t, answers[0].Object("error"), testkit.Object{"code": "CONNECTION_ERROR", "retryable": true})
	wantFields(t, answers[1], testkit.Object{"login": "awake", "result": "hi"})
	for _, request := range keyless.Requests() {
		wantAbsent(t, request.Header.Get("Authorization"), testkit.Key) // which is in RELAY_ACCESS_KEY
	}
}

func TestAskAllPrintsEarlyAnswersAndCtrlCStopsTheRest(t *testing.T) {
	t.Parallel()
	slow, dir := testkit.ServeScript(t, testkit.Hold, "--max-concurrency", "2")
	quick := (&testkit.Legacy{}).Start(t)
	relay := withLogins(t, map[string][2]string{"a": {slow.URL, testkit.Key}, "b": {slow.URL, testkit.Key}, "quick": {quick.URL, testkit.Key}})
	asking := testkit.Start(t, relay("ask", "--all", "hi"))
	held := dir.Pids(t, 2)
	testkit.Eventually(t, "the quick answer", func() bool { return strings.Contains(asking.Stdout.String(), "== quick ==\nhi\n") })
	asking.Signal(t, os.Interrupt)
	if got := asking.Wait(t); got.Code != 130 {
		t.Error(got)
	}
	testkit.Gone(t, held...)
}
