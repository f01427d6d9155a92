package main_test

import (
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

// wantFindings runs doctor, and compares what did not pass with want, as in "port failed".
func wantFindings(t *testing.T, cmd *exec.Cmd, want string) {
	t.Helper()
	result := testkit.Run(t, cmd)
	var got []string
	for _, one := range testkit.Decode(t, result.Stdout)["findings"].([]any) {
		if finding := testkit.Object(one.(map[string]any)); finding.Text("status") != "ok" {
			if got = append(got, finding.Text("check")+" "+finding.Text("status")); finding.Text("fix") == "" {
				t.Errorf("no fix in %v", finding)
			}
		}
	}
	if strings.Join(got, ", ") != want || (result.Code == 1) != strings.Contains(want, "failed") {
		t.Errorf("%v: want %q, got %+v", cmd.Args[1:], want, result)
	}
	wantAbsent(t, result.Stdout+result.Stderr, testkit.Key)
}

func TestDoctor(t *testing.T) {
	relay, dir := testkit.ServeScript(t, "touch ran")
	team, _ := serveTeam(t)
	address, _ := url.Parse(relay.URL)
	doctor := func(args ...string) *exec.Cmd {
		return testkit.Command(t, append([]string{"doctor", "--json"}, args...)...)
	}

	wantFindings(t, doctor("--port", "0", "--dir", string(dir), "--state-dir", string(dir)+"/state", "--", "touch", "ran"), "")
	wantFindings(t, doctor("--port", address.Port(), "--access-key", "short", "--dir", "/nowhere", "--", "no-such-program"),
		"key failed, port failed, workspace failed, command failed")
	wantFindings(t, doctor("--port", "0", "--config", tempFile(t, "oops = 1")), "config failed")
	wantFindings(t, doctor("--port", "0", "--config", tempFile(t, "[capabilities]\na.command = ['cat']\nA.command = ['cat']")), "config failed")
	wantFindings(t, doctor("--port", address.Port()), "port failed")
	wantFindings(t, withFakeCodex(t, doctor("--port", "0", "--agent", "codex")), "agent warning")
	wantFindings(t, withEnv(doctor("--port", "0", "--agent", "codex"), "PATH=/nowhere"), "command failed")

	wantFindings(t, doctor("--target", relay.URL), "")
	wantFindings(t, team.Caller(t, "doctor", "--json"), "")
	wantFindings(t, doctor("--target", relay.URL, "--access-key", "wrong-key-0123456789"), "key failed")
	wantFindings(t, doctor("--target", relay.URL+"/v1"), "card failed")
	wantFindings(t, doctor("--target", "ftp://127.0.0.1"), "target failed")
	wantFindings(t, withEnv(doctor("--target", relay.URL), "CODEX_SANDBOX_NETWORK_DISABLED=1"), "sandbox failed")
	// The relay stands in for a proxy, so the name is never looked up.
	wantFindings(t, withEnv(doctor("--target", "http://office.invalid"), "HTTP_PROXY="+relay.URL), "proxy warning")
	if dir.Has("ran") || dir.Has("state") {
		t.Error("doctor started a run, or made the state folder")
	}
	relay.Signal(t, os.Interrupt)
	relay.Wait(t)
	wantFindings(t, doctor("--target", relay.URL), "connection failed")
}
