package durability_test

import (
	"bytes"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

// format1 has a state folder that 8869136 wrote, what it printed meanwhile, and the script that did it.
const format1 = "testdata/format1"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contents(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return content
}

func TestAFolderInFormat1OpensWhole(t *testing.T) {
	state := t.TempDir()
	must(t, os.CopyFS(state, os.DirFS(format1+"/state")))
	printed := func(name string) testkit.Object { return testkit.Decode(t, string(contents(t, format1, name+".json"))) }
	testkit.Run(t, testkit.Command(t, "doctor", "--port", "0", "--state-dir", state, "cat"))
	if !bytes.Equal(contents(t, state, "relay.db"), contents(t, format1, "state/relay.db")) {
		t.Error("doctor changed the database")
	}
	relay := testkit.Serve(t, "--state-dir", state, "--name", "echo", "--rooms", "--files", "--run-ttl", "876000h", "--conversation-ttl", "876000h", "cat")
	as := func(link string) *testkit.Relay { return relay.At(relay.URL + "/#key=" + testkit.LinkKey(link)) }
	for range 2 {
		ann := as(printed("ann").Text("link"))
		for name, want := range map[string]string{"first": "first turn", "second": "second turn", "detached": "never collected"} {
			out := t.TempDir()
			got := ann.Call(t, "result", "--json", "--output-dir", out, printed(name).Text("run_id")).Reply(t).Text("result")
			if file := string(contents(t, out, "out.txt")); !strings.Contains(got, want) || file != "a file\n" {
				t.Errorf("the %s run has %q and the file %q", name, got, file)
			}
		}
		conversation := printed("first").Text("conversation_id")
		if got := ann.Call(t, "ask", "--conversation", conversation, "more").Stdout; !strings.Contains(got, "Assistant: first turn") || !strings.Contains(got, "second turn") {
			t.Errorf("the follow-up saw %q", got)
		}
		relay.Call(t, "ask", "--json", "--conversation", conversation, "not mine").Failure(t, 1, "CONVERSATION_FORBIDDEN")
		as(printed("bob").Text("link")).Call(t, "ask", "--json", "revoked").Failure(t, 1, "UNAUTHORIZED")
		as(printed("room").Object("links").Text("A")).Room(t, "who").Reply(t)
		if got := relay.Own(t, "room", "log", "plan").Stdout; !strings.Contains(got, "the old task") || !strings.Contains(got, "the old message") {
			t.Errorf("the room's log is %q", got)
		}
		relay = restart(t, relay)
	}
}

func TestDeletedTextIsGoneFromTheFolderAfterARestart(t *testing.T) {
	state := t.TempDir()
	relay := testkit.Serve(t, "--state-dir", state, "--rooms", "cat")
	relay.OpenRoom(t, "plan", "A,B")["A"].Room(t, "post", "a secret").Reply(t)
	relay.Own(t, "room", "delete", "plan").Reply(t)
	relay.Call(t, "ask", "--json", "--new-conversation", strings.Repeat("a secret ", 10000)).Reply(t)
	before := len(contents(t, state, "relay.db"))
	restart(t, relay, "--run-ttl", "1ms", "--conversation-ttl", "1ms")
	must(t, filepath.WalkDir(state, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && bytes.Contains(contents(t, path), []byte("a secret")) {
			t.Errorf("%s still has the text", path)
		}
		return err
	}))
	if after := len(contents(t, state, "relay.db")); after > before/2 {
		t.Errorf("the file went from %d to %d bytes", before, after)
	}
}

func TestDamageToOneKeyOrRoomSparesTheRest(t *testing.T) {
	state := t.TempDir()
	relay := testkit.Serve(t, "--state-dir", state, "--rooms", "cat")
	ann, bob := relay.Invite(t, "ann"), relay.Invite(t, "bob", "--rate-limit", "12345")
	broken, whole := relay.OpenRoom(t, "broken", "A,B")["A"], relay.OpenRoom(t, "whole", "A,B")["A"]
	broken.Room(t, "post", "ship on Monday").Reply(t)
	relay.Signal(t, os.Kill)
	relay.Wait(t)
	damaged := strings.NewReplacer(":12345", ":92345", "Monday", "Sunday").Replace(string(contents(t, state, "relay.db")))
	must(t, os.WriteFile(filepath.Join(state, "relay.db"), []byte(damaged), 0o600))
	for range 2 {
		relay = restart(t, relay)
		ann.Call(t, "ask", "--json", "x").Reply(t)
		bob.Call(t, "ask", "--json", "x").Failure(t, 1, "UNAUTHORIZED")
		whole.Room(t, "post", "hello").Reply(t)
		broken.Room(t, "post", "--json", "hello").Failure(t, 1, "STORAGE_ERROR")
		if got := relay.Own(t, "room", "log", "broken").Stdout; !strings.Contains(got, "ship the cart") || strings.Contains(got, "Sunday") {
			t.Errorf("the log is %q", got)
		}
	}
	relay.Own(t, "room", "list").Reply(t)
	relay.Own(t, "room", "delete", "broken").Reply(t)
	relay.OpenRoom(t, "broken", "A,B")["A"].Room(t, "post", "afresh").Reply(t)
}

func TestADamagedDatabaseIsOnePlainError(t *testing.T) {
	state := t.TempDir()
	path := filepath.Join(state, "relay.db")
	must(t, os.WriteFile(path, contents(t, format1, "state/relay.db")[:3*4096], 0o600))
	for _, command := range []string{"serve", "doctor"} {
		got := testkit.Run(t, testkit.Command(t, command, "--port", "0", "--state-dir", state, "cat"))
		if said := got.Stdout + got.Stderr; got.Code == 0 || !strings.Contains(said, path+" is damaged") || !strings.Contains(said, "restore it") {
			t.Errorf("%s: %+v", command, got)
		}
	}
}

func TestADeletedStateFolderRefusesRunsAndIsNotReady(t *testing.T) {
	state := t.TempDir()
	relay := testkit.Serve(t, "--state-dir", state, "cat")
	must(t, os.RemoveAll(state))
	reply, err := http.Get(relay.URL + "/readyz")
	must(t, err)
	if must(t, reply.Body.Close()); reply.StatusCode < 500 {
		t.Errorf("/readyz answered %s", reply.Status)
	}
	relay.Call(t, "ask", "--json", "x").Failure(t, 1, "STORAGE_ERROR")
}
