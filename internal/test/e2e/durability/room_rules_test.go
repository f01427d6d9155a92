package durability_test

import (
	"os"
	"path/filepath"
	"testing"

	"relay/internal/test/testkit"
)

func setContract(t *testing.T, member *testkit.Relay, content, version string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "contract")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return member.Room(t, "contract", "set", path, "--if-version", version).Reply(t).Text("status")
}

func TestAChangeOfContractClearsTheOthersDone(t *testing.T) {
	t.Parallel()
	relay := testkit.Serve(t, "--rooms", "--state-dir", t.TempDir())
	seats := relay.OpenRoom(t, "r", "A,B")
	a, b := seats["A"], seats["B"]
	a.Room(t, "done", "mine").Reply(t)
	setContract(t, b, "GET /cart", "0")
	b.Room(t, "done", "mine").Reply(t)
	restart(t, relay)
	if got := a.Room(t, "who").Reply(t); got["status"] != "active" || got.List("roster")[0]["done"] != false {
		t.Errorf("after the change: %v", got)
	}
	a.Room(t, "done", "again").Reply(t)
	if status := setContract(t, b, "GET /cart", "1"); status != "complete" {
		t.Errorf("the same text made the room %s", status)
	}
	setContract(t, b, "GET /basket", "2")
	if got := a.Room(t, "done", "once more").Reply(t); got["status"] != "complete" {
		t.Errorf("the author's own done was cleared: %v", got)
	}
}

func TestARoomThatTheReleaseCompletedStaysComplete(t *testing.T) {
	t.Parallel()
	args := []string{"serve", "--port", "0", "--rooms", "--state-dir", t.TempDir()}
	relay := testkit.StartRelay(t, testkit.AsReleased(t, testkit.Command(t, args...)))
	seats := relay.OpenRoom(t, "r", "A,B")
	seats["A"].Room(t, "done", "mine").Reply(t)
	setContract(t, seats["B"], "GET /cart", "0")
	seats["B"].Room(t, "done", "mine").Reply(t)
	before := relay.Own(t, "room", "log", "r").Stdout
	relay = restart(t, relay)
	if got, log := seats["A"].Room(t, "who").Reply(t), relay.Own(t, "room", "log", "r").Stdout; got["status"] != "complete" || log != before {
		t.Errorf("the room is %v, and its log went from\n%sto\n%s", got, before, log)
	}
}

func TestRevokingARolesKeyIsAKick(t *testing.T) {
	t.Parallel()
	state := t.TempDir()
	relay := testkit.Serve(t, "--rooms", "--state-dir", state)
	seats := relay.OpenRoom(t, "r", "A,B,C")
	wantKicked := func(role int) {
		t.Helper()
		roster, stick := seats["C"].Room(t, "who").Reply(t).List("roster"), seats["C"].Room(t, "stick").Reply(t)
		if roster[role]["liveness"] != "kicked" || roster[role+1]["liveness"] == "kicked" || stick["status"] != "free" {
			t.Errorf("the roster is %v, and the stick %v", roster, stick)
		}
	}
	// So revoking is the only way for it to end.
	relay.Own(t, "invite", "r/A", "--update", "--expires", "1s").Failure(t, 1, "INVALID_REQUEST")
	seats["A"].Room(t, "stick", "take").Reply(t)
	relay.Own(t, "revoke", "r/A").Reply(t)
	wantKicked(0)

	seats["B"].Room(t, "stick", "take").Reply(t)
	relay.Signal(t, os.Kill)
	relay.Wait(t)
	roomless := testkit.Serve(t, "--state-dir", state, "cat")
	roomless.Own(t, "revoke", "r/B").Reply(t)
	roomless.Signal(t, os.Kill)
	roomless.Wait(t)
	relay = testkit.Serve(t, "--rooms", "--state-dir", state)
	seats["C"] = relay.At(relay.URL + "/#key=" + testkit.LinkKey(seats["C"].URL))
	wantKicked(1)
	relay.At(relay.Own(t, "room", "invite", "r", "A").Reply(t).Text("link")).Room(t, "stick", "take").Reply(t)
}
