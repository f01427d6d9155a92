package main_test

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

func TestApproval(t *testing.T) {
	t.Parallel()
	relay, dir := testkit.ServeScript(t, `touch "$(cat)"`, "--approve", "--max-concurrency", "1", "--state-dir", t.TempDir())
	ids := map[string]string{}
	for _, name := range []string{"denied", "cancelled", "approved"} {
		pending := relay.Call(t, "ask", "--json", "--detach", name).Reply(t)
		wantFields(t, pending, testkit.Object{"status": "pending_approval"})
		ids[name] = pending.Text("run_id")
	}
	wantFields(t, relay.Own(t, "status", ids["approved"]).Reply(t), testkit.Object{"input": "approved"})
	relay.Own(t, "approve", ids["approved"]).Reply(t)
	relay.Call(t, "result", "--json", ids["approved"]).Reply(t)
	relay.Own(t, "deny", ids["denied"]).Reply(t)
	relay.Call(t, "result", ids["denied"]).Failure(t, 1, "DENIED")
	relay.Call(t, "cancel", "--json", ids["cancelled"]).Reply(t)
	for _, id := range ids {
		relay.Own(t, "approve", id).Failure(t, 1, "INVALID_REQUEST")
	}
	if !dir.Has("approved") || dir.Has("denied") || dir.Has("cancelled") {
		t.Error("want only the approved run to have started")
	}
	testkit.Serve(t, "--approve", "--approval-timeout", "0.05", "--state-dir", t.TempDir(), "--", "cat").Call(t, "ask", "hi").Failure(t, 1, "APPROVAL_TIMEOUT")
}

func TestSecretsAreMaskedEverywhere(t *testing.T) {
	t.Parallel()
	const token = "sk-made-up-0123456789"
	audit := filepath.Join(t.TempDir(), "audit")
	const script = `in=$(cat); printf %.7s "$TOKEN"; sleep 0.05; echo "${TOKEN#???????} $in"; echo "$TOKEN $in" >&2; case $in in *fail) exit 1; esac`
	relay, _ := testkit.ServeScript(t, script, "--env", "TOKEN="+token, "--redact-env", "TOKEN", "--share-stderr", "--state-dir", t.TempDir(), "--audit-log", audit, "--audit-content")
	secrets := []string{testkit.Key, testkit.LinkKey(relay.Invite(t, "ann").URL), testkit.LinkKey(relay.Own(t, "status").Reply(t).Text("page"))}
	wantFields(t, relay.Call(t, "ask", "--json", strings.Join(secrets, " ")).Reply(t), testkit.Object{"result": "[redacted] [redacted] [redacted] [redacted]"})
	failed := relay.Call(t, "ask", "--json", "--stream", strings.Join(secrets, " "), "fail")
	shown := failed.Stdout + failed.Stderr + relay.Call(t, "runs").Stdout
	relay.Signal(t, os.Interrupt)
	audited, err := os.ReadFile(audit)
	must(t, err)
	wantContains(t, string(audited), `"input":"[redacted]`, `"output":"[redacted]`)
	wantAbsent(t, shown+relay.Wait(t).Stderr+string(audited), append(secrets, token[:7])...)
}

func TestTheAuditLogHasEachRunAndRefusal(t *testing.T) {
	t.Parallel()
	audit := filepath.Join(t.TempDir(), "audit")
	relay, _ := serveOwned(t, "--audit-log", audit)
	ann := relay.Invite(t, "ann", "--rate-limit", "1")
	id := ann.Call(t, "ask", "--json", "private").Reply(t).Text("run_id")
	ann.Call(t, "ask", "private")
	relay.Call(t, "ask", "--access-key", "wrong-key-0123456789", "private")
	audited, err := os.ReadFile(audit)
	must(t, err)
	lines := slices.Collect(strings.Lines(string(audited)))
	want := []testkit.Object{
		{"event": "invite", "subject": "ann"},
		{"event": "run", "run_id": id, "caller": "ann", "address": "127.0.0.1", "outcome": "ok", "input_bytes": 7.0, "output_bytes": 4.0, "version": 1.0},
		{"event": "refusal", "caller": "ann", "outcome": "RATE_LIMITED"},
		{"event": "refusal", "address": "127.0.0.1", "outcome": "UNAUTHORIZED"},
	}
	if len(lines) != len(want) {
		t.Fatalf("got %s", audited)
	}
	for i, line := range lines {
		wantFields(t, testkit.Decode(t, line), want[i])
	}
	wantAbsent(t, string(audited), "private", "wrong-key")
}

func TestConnectionsAreCapped(t *testing.T) {
	t.Parallel()
	for _, flag := range []string{"--max-connections", "--max-connections-per-address"} {
		relay := testkit.Serve(t, flag, "2", "--", "cat")
		answers := func() (net.Conn, bool) {
			conn, err := net.Dial("tcp", strings.TrimPrefix(relay.URL, "http://"))
			must(t, err)
			t.Cleanup(func() { conn.Close() })
			_, _ = io.WriteString(conn, "GET /healthz HTTP/1.1\r\nHost: relay\r\n\r\n")
			_, err = conn.Read(make([]byte, 1))
			return conn, err == nil
		}
		first, one := answers()
		_, two := answers()
		if _, three := answers(); !one || !two || three {
			t.Errorf("%s 2: answered %v, %v, %v", flag, one, two, three)
		}
		first.Close()
		testkit.Eventually(t, "there is room again", func() bool { _, ok := answers(); return ok })
	}
}

func TestSlipsOfThePublisherArePointedOut(t *testing.T) {
	wantContains(t, run(t, "serve", "--port", "0", "--tls", "--public-url", "http://relay.test", "--", "cat").Stderr, "https://")
	audit := filepath.Join(t.TempDir(), "audit")
	relay := testkit.Serve(t, "--state-dir", t.TempDir(), "--audit-log", audit, "--env", `A=quote"and\slash`, "--env", "B=~", "--redact-env", "A,B", "--", "cat")
	wantOutput(t, relay.Call(t, "ask", `{"a":"quote\"and\\slash"}`), `{"a":"[redacted]"}`+"\n")
	invited := relay.Own(t, "invite", "brief", "--expires", "300")
	wantContains(t, invited.Stdout, "lasts only 5m0s")
	relay.Own(t, "revoke", "brief").Reply(t)
	relay.Own(t, "revoke", "brief").Failure(t, 1, "NOT_FOUND")
	relay.At(invited.Reply(t).Text("link")).Call(t, "ask", "--json", "x").Failure(t, 1, "UNAUTHORIZED")
	lines, err := os.ReadFile(audit)
	must(t, err)
	wantContains(t, string(lines), `"refusal","caller":"(owner)"`, `"refusal","caller":"brief"`)
	wantContains(t, relay.Stderr.String(), "so short")

	testkit.NeedSandbox(t)
	confined := testkit.Serve(t, "--sandbox", "--dir", t.TempDir(), "--", "cat", audit)
	testkit.Eventually(t, "it warns of the closed argument", func() bool { return strings.Contains(confined.Stderr.String(), "--sandbox-read opens it") })
}
