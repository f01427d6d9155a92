package main_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

// obey says who called, after waiting if it is told to, and leaves a file.
const obey = `in=$(cat); case $in in *hold) echo begun; ` + testkit.Hold + `;; esac; [ -z "$RELAY_OUTPUT_DIR" ] || echo x >"$RELAY_OUTPUT_DIR/f"; echo "$RELAY_CALLER_NAME"`

func serveOwned(t *testing.T, flags ...string) (*testkit.Relay, testkit.Workdir) {
	t.Helper()
	return testkit.ServeScript(t, obey, append(flags, "--state-dir", t.TempDir())...)
}

// fetch returns the status and body of a request that bears key.
func fetch(t *testing.T, method, url, key, body string) (int, string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	must(t, err)
	request.Header = http.Header{"Authorization": {"Bearer " + key}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(reply)
}

func TestKeysAreStoredHashedAndSurviveARestart(t *testing.T) {
	t.Parallel()
	state := t.TempDir()
	relay, _ := testkit.ServeScript(t, obey, "--state-dir", state, "--no-shared-key")
	ann, bob := relay.Invite(t, "ann"), relay.Invite(t, "bob")
	relay.Own(t, "invite", "ann").Failure(t, 1, "INVALID_REQUEST")
	relay.Own(t, "invite", "cy", "--capability", "other").Failure(t, 1, "NOT_FOUND")
	relay.Call(t, "ask", "hi").Failure(t, 1, "UNAUTHORIZED")
	relay.Own(t, "revoke", "bob").Reply(t)
	listed := relay.Own(t, "keys").Stdout
	relay.Signal(t, os.Kill)
	relay.Wait(t)
	relay.Own(t, "status").Failure(t, 1, "CONNECTION_ERROR")
	saved, err := os.ReadFile(filepath.Join(state, "relay.db"))
	must(t, err)
	wantContains(t, listed, `"ann"`)
	wantAbsent(t, string(saved)+listed+relay.Stderr.String(), testkit.LinkKey(ann.URL))

	relay, _ = testkit.ServeScript(t, obey, "--state-dir", state)
	wantOutput(t, relay.Call(t, "ask", "--access-key", testkit.LinkKey(ann.URL), "hi"), "ann\n")
	relay.Call(t, "ask", "--access-key", testkit.LinkKey(bob.URL), "hi").Failure(t, 1, "UNAUTHORIZED")
}

func TestANamedKeyIsAnIdentity(t *testing.T) {
	t.Parallel()
	relay, _ := serveOwned(t, "--files")
	ann, bob := relay.Invite(t, "ann"), relay.Invite(t, "bob")
	first := ann.Call(t, "ask", "--json", "--new-conversation", "--idempotency-key", "k", "hi").Reply(t)
	id, conversation := first.Text("run_id"), first.Text("conversation_id")
	wantFields(t, ann.Call(t, "ask", "--json", "--caller-id", "elsewhere", "--conversation", conversation, "more").Reply(t), testkit.Object{"result": "ann"})
	refused := func(other *testkit.Relay, code string) {
		t.Helper()
		other.Call(t, "result", id).Failure(t, 1, "RUN_NOT_FOUND")
		other.Call(t, "cancel", id).Failure(t, 1, "RUN_NOT_FOUND")
		other.Call(t, "ask", "--conversation", conversation, "x").Failure(t, 1, code)
		other.Call(t, "ask", "--fork", conversation, "x").Failure(t, 1, code)
		wantAbsent(t, other.Call(t, "runs").Stdout+other.Call(t, "ask", "--json", "--new-conversation", "--idempotency-key", "k", "hi").Stdout, id)
		for _, route := range []string{"/files/f", "/events"} {
			if status, _ := fetch(t, "GET", relay.URL+"/v1/runs/"+id+route, cmp.Or(testkit.LinkKey(other.URL), testkit.Key), ""); status != http.StatusNotFound {
				t.Errorf("%s: status %d", route, status)
			}
		}
	}
	refused(bob, "CONVERSATION_FORBIDDEN")
	refused(relay, "CONVERSATION_FORBIDDEN")
	relay.Own(t, "revoke", "ann").Reply(t)
	refused(relay.Invite(t, "ann"), "CONVERSATION_NOT_FOUND")
}

func TestRevokingEndsStreamsAndWork(t *testing.T) {
	t.Parallel()
	relay, dir := serveOwned(t)
	ann := relay.Invite(t, "ann")
	asking := testkit.Start(t, ann.Caller(t, "ask", "--stream", "--json", "hold"))
	pids := dir.Pids(t, 1)
	testkit.Eventually(t, "the stream is open", func() bool { return strings.Contains(asking.Stdout.String(), "begun") })
	relay.Own(t, "revoke", "ann").Reply(t)
	ended := asking.Wait(t)
	wantContains(t, ended.Stderr, "UNAUTHORIZED")
	wantAbsent(t, ended.Stdout+ended.Stderr, testkit.LinkKey(ann.URL))
	testkit.Gone(t, pids...)
}

func TestAKeysOwnLimitsHold(t *testing.T) {
	t.Parallel()
	relay, dir := serveOwned(t)
	ann, bob := relay.Invite(t, "ann", "--rate-limit", "1"), relay.Invite(t, "bob", "--max-concurrency", "1")
	wantOutput(t, ann.Call(t, "ask", "hi"), "ann\n")
	ann.Call(t, "ask", "hi").Failure(t, 1, "RATE_LIMITED")
	held := bob.Call(t, "ask", "--json", "--detach", "hold").Reply(t)
	wantAbsent(t, held.Text("hint"), testkit.LinkKey(bob.URL))
	bob.Call(t, "ask", "hi").Failure(t, 1, "BUSY")
	dir.Release(t)
	bob.Call(t, "result", "--json", held.Text("run_id")).Reply(t)
	wantOutput(t, bob.Call(t, "ask", "hi"), "bob\n")
	brief := relay.Invite(t, "cy", "--expires", "0.2")
	testkit.Eventually(t, "the key expires", func() bool { return strings.Contains(brief.Call(t, "runs").Stderr, "has expired") })
}

func TestLogins(t *testing.T) {
	t.Parallel()
	relay, _ := serveOwned(t, "--tls", "--name", "the shop")
	link, config := relay.Invite(t, "ann").URL, t.TempDir()
	as := func(stdin string, args ...string) *exec.Cmd {
		return withStdin(withEnv(testkit.Command(t, args...), "XDG_CONFIG_HOME="+config), stdin)
	}
	testkit.Run(t, as(strings.Replace(link, "key=", "key=x", 1), "login")).Failure(t, 1, "UNAUTHORIZED")
	wantFields(t, testkit.Run(t, as("\ufeff "+link+" \r\n", "login", "--json")).Reply(t), testkit.Object{"name": "the-shop"})
	wantOutput(t, testkit.Run(t, as("", "ask", "hi")), "ann\n")
	if info, err := os.Stat(filepath.Join(config, "openagentrelay", "logins", "the-shop.json")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the login's file: %v, %v", info, err)
	}

	var logins []*testkit.Process
	for i := range 12 {
		logins = append(logins, testkit.Start(t, as(link, "login", "--json", fmt.Sprint("n", i))))
	}
	for _, login := range logins {
		login.Wait(t).Reply(t)
	}
	testkit.Run(t, as("", "logout", "--json", "n0")).Reply(t)
	listed := testkit.Run(t, as("", "logins", "--json"))
	if got := len(listed.Reply(t).List("logins")); got != 12 {
		t.Errorf("%d logins, want 12", got)
	}
	testkit.Run(t, as("", "ask", "--json", "hi")).Failure(t, 2, "USAGE_ERROR")
	wantOutput(t, testkit.Run(t, as("", "ask", "--target", "n7", "hi")), "ann\n")
	wantAbsent(t, listed.Stdout+testkit.Run(t, as("", "login", link)).Stderr+testkit.Run(t, as("", "logins", link)).Stderr, testkit.LinkKey(link))
}

func TestAKeyIsChangedAndRenewedWithItsHistory(t *testing.T) {
	t.Parallel()
	relay := testkit.Serve(t, "--state-dir", t.TempDir(), "cat")
	ann := relay.Invite(t, "ann", "--rate-limit", "1", "--max-concurrency", "2", "--expires", "1h", "--capability", "cat")
	id := ann.Call(t, "ask", "--json", "--new-conversation", "remember me").Reply(t).Text("conversation_id")
	ann.Call(t, "ask", "x").Failure(t, 1, "RATE_LIMITED")
	relay.Own(t, "invite", "ann", "--update", "--capability", "nope").Failure(t, 1, "NOT_FOUND")
	updated := relay.Own(t, "invite", "ann", "--update", "--rate-limit", "0", "--expires", "never", "--capability", "").Reply(t)
	if updated["max_concurrency"] != 2.0 || updated["rate_limit"] != nil || updated["expires_at"] != nil || updated["capabilities"] != nil || updated["link"] != nil {
		t.Errorf("got %v", updated)
	}
	wantOutput(t, ann.Call(t, "ask", "x"), "x\n")

	relay.Own(t, "invite", "ann", "--update", "--expires", "0.01s").Reply(t)
	testkit.Eventually(t, "the key expires", func() bool { return ann.Call(t, "runs").Code == 1 })
	relay.Own(t, "invite", "ann", "--renew").Failure(t, 1, "INVALID_REQUEST")
	relay.Own(t, "invite", "ann", "--update", "--expires", "1h").Reply(t)
	wantOutput(t, ann.Call(t, "ask", "x"), "x\n")

	renewed := relay.Invite(t, "ann", "--renew")
	ann.Call(t, "ask", "x").Failure(t, 1, "UNAUTHORIZED")
	wantContains(t, renewed.Call(t, "ask", "--conversation", id, "x").Stdout, "remember me")
	relay.Own(t, "invite", "bob", "--renew").Failure(t, 1, "NOT_FOUND")
}
