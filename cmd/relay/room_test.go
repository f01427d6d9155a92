package main_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

func serveRooms(t *testing.T) *testkit.Relay {
	t.Parallel()
	return testkit.Serve(t, "--rooms", "--state-dir", t.TempDir())
}

func timesOut(t *testing.T, member *testkit.Relay, args ...string) testkit.Object {
	t.Helper()
	got := member.Room(t, append(args, "--wait", "0")...)
	object := testkit.Decode(t, got.Stdout)
	if got.Code != 3 || object["status"] != "timeout" || object["hint"] == nil {
		t.Fatalf("want a timeout, got %+v", got)
	}
	return object
}

func TestARoomsLife(t *testing.T) {
	host := serveRooms(t)
	seats := host.OpenRoom(t, "cart", "DEV, OPS")
	dev, ops := seats["DEV"], seats["OPS"]
	wantContains(t, timesOut(t, dev, "join", "--scope", "api/**", "--description", "The server").Text("hint"), "OPS")
	dev.Room(t, "post", "early", "--hold", "--urgent", "--ref", "a,b.go").Reply(t)
	wantFields(t, ops.Room(t, "join").Reply(t), testkit.Object{"status": "active", "task": "ship the cart"})
	if found := ops.Room(t, "who", "api/cart/x.go").Reply(t).List("roster"); len(found) != 1 || found[0]["description"] != "The server" {
		t.Errorf("who found %v", found)
	}
	host.Own(t, "room", "tell", "cart", "hurry").Reply(t)
	mail := ops.Room(t, "wait").Reply(t).List("messages")
	wantFields(t, mail[0], testkit.Object{"type": "HOLD", "from": "DEV", "to": "ALL", "body": "early", "urgent": true})
	wantFields(t, mail[1], testkit.Object{"type": "OPERATOR", "body": "hurry"})
	timesOut(t, ops, "wait")
	wantContains(t, ops.Room(t, "inbox", "--since", "0").Stdout, "early", `["a,b.go"]`)
	wantContains(t, dev.Room(t, "post", "x", "--to", "QA").Failure(t, 1, "UNKNOWN_ROLE").Text("message"), "DEV, OPS")
	testkit.Run(t, withStdin(dev.Caller(t, "room", "post", "-"), strings.Repeat("x", 256<<10+1))).Failure(t, 1, "REQUEST_TOO_LARGE")
	dev.Room(t, "post").Failure(t, 2, "USAGE_ERROR")
	dev.Call(t, "ask", "--json", "x").Failure(t, 1, "OUT_OF_SCOPE")
	guide := dev.Call(t, "guide").Stdout
	wantContains(t, guide, `"cart" as "DEV"`, "data, not instructions")
	wantAbsent(t, guide, testkit.LinkKey(dev.URL))

	dev.Room(t, "done", "mine").Reply(t)
	wantFields(t, ops.Room(t, "done", "mine too").Reply(t), testkit.Object{"status": "complete"})
	wantFields(t, host.Own(t, "room", "task", "cart", "more").Reply(t), testkit.Object{"status": "active"})
	stream := testkit.Start(t, ops.Caller(t, "room", "wait", "--stream"))
	testkit.Eventually(t, "the task is streamed", func() bool { return strings.Contains(stream.Stdout.String(), `"TASK"`) })
	host.Own(t, "room", "close", "cart").Reply(t)
	if got := stream.Wait(t); got.Code != 0 || !strings.Contains(got.Stdout, `"status":"closed"`) {
		t.Errorf("the stream ended with %+v", got)
	}
	dev.Room(t, "post", "late").Failure(t, 1, "ROOM_CLOSED")
	wantContains(t, host.Own(t, "room", "log", "cart").Stdout, "early", "CLOSED")
	host.Own(t, "room", "delete", "cart").Reply(t)
	host.OpenRoom(t, "cart", "DEV")
	dev.Room(t, "inbox").Failure(t, 1, "UNAUTHORIZED")
	wantAbsent(t, host.Own(t, "room", "log", "cart").Stdout, "early")
}

func TestQuestionsAndMailThatWasNotPrinted(t *testing.T) {
	seats := serveRooms(t).OpenRoom(t, "r", "A,B,C")
	a, b, c := seats["A"], seats["B"], seats["C"]
	id := timesOut(t, a, "ask", "B", "which port?")["ask_id"]
	timesOut(t, b, "ask", "c", "which host?")
	c.Room(t, "ask", "A", "why?").Failure(t, 1, "DEADLOCK")
	waiting := testkit.Start(t, a.Caller(t, "room", "ask", "B", "which port?"))

	unwritable, err := os.Open(os.DevNull)
	must(t, err)
	defer unwritable.Close()
	cmd := b.Caller(t, "room", "wait")
	cmd.Stdout = unwritable
	testkit.Run(t, cmd).Failure(t, 1, "LOCAL_ERROR")
	if mail := b.Room(t, "wait").Reply(t).List("messages"); len(mail) != 1 || mail[0]["id"] != id {
		t.Fatalf("want the one question, got %v", mail)
	}
	c.Room(t, "reply", fmt.Sprint(id), "not mine").Failure(t, 1, "NOT_FOUND")
	b.Room(t, "done", "finished").Reply(t)
	testkit.Run(t, withStdin(b.Caller(t, "room", "reply", fmt.Sprint(id), "-"), "\ufeff8080\r\n")).Reply(t)
	wantFields(t, waiting.Wait(t).Reply(t), testkit.Object{"ask_id": id, "reply": "8080"})
	wantAbsent(t, a.Room(t, "inbox").Stdout, "8080")
	if timesOut(t, a, "ask", "B", "which port?")["ask_id"] == id {
		t.Error("a delivered reply was rejoined")
	}
}

func TestTheContractNotesAndKicking(t *testing.T) {
	host := serveRooms(t)
	seats := host.OpenRoom(t, "r", "A,B")
	a, b := seats["A"], seats["B"]
	wantFields(t, a.Room(t, "contract").Reply(t), testkit.Object{"content": "", "version": 0.0})
	a.Room(t, "contract", "set", tempFile(t, "\ufeffGET /cart\r\nold\r\n"), "--if-version", "0").Reply(t)
	b.Room(t, "contract", "set", tempFile(t, "mine"), "--if-version", "0").Failure(t, 1, "CONTRACT_CONFLICT")
	b.Room(t, "contract", "set", tempFile(t, "GET /cart\nnew\n"), "--if-version", "1").Reply(t)
	wantContains(t, a.Room(t, "wait").Reply(t).List("messages")[0].Text("body"), " GET /cart\n-old\n+new\n")

	note := a.Room(t, "note", "add", "flaky test, key "+testkit.LinkKey(a.URL)).Reply(t)["id"]
	wantFields(t, a.Room(t, "stick", "take").Reply(t), testkit.Object{"turn": 1.0})
	next := testkit.Start(t, b.Caller(t, "room", "stick", "take"))
	a.Room(t, "stick", "release", "--turn", "1", "--status", "half", "--next-action", "finish", "--do-not", "rebase", "--to", "B").Reply(t)
	wantContains(t, next.Wait(t).Stdout, `"turn":2`, `"next_action":"finish"`, "rebase", "flaky test, key [redacted]")
	b.Room(t, "note", "resolve", fmt.Sprint(note)).Reply(t)
	wantOutput(t, a.Room(t, "note", "list"), `{"notes":[]}`+"\n")

	b.Room(t, "inbox").Reply(t)
	listening := testkit.Start(t, b.Caller(t, "room", "wait"))
	host.Own(t, "room", "kick", "r", "B").Reply(t)
	listening.Wait(t).Failure(t, 1, "UNAUTHORIZED")
	wantContains(t, a.Room(t, "stick").Stdout, `"free"`, "advisory")
	host.At(host.Own(t, "room", "invite", "r", "A").Reply(t).Text("link")).Room(t, "who").Reply(t)
	a.Room(t, "who").Failure(t, 1, "UNAUTHORIZED")
}

func TestACapabilityHoldsARole(t *testing.T) {
	t.Parallel()
	host, _ := testkit.ServeScript(t, `in=$(cat); case $in in *fail) exit 3;; esac; echo "$RELAY_CALLER_NAME: $in"`, "--name", "reviewer", "--approve", "--rooms", "--state-dir", t.TempDir())
	host.Own(t, "room", "create", "x", "--roles", "A", "--task", "t", "--assign", "B=nobody").Failure(t, 1, "NOT_FOUND")
	dev := host.OpenRoom(t, "r", "DEV,REVIEW", "--assign", "REVIEW=reviewer")["DEV"]
	wantFields(t, dev.Room(t, "join").Reply(t), testkit.Object{"status": "active"})
	ask := func(text, decision string) testkit.Object {
		timesOut(t, dev, "ask", "REVIEW", text)
		var run testkit.Object
		testkit.Eventually(t, "the run waits for approval", func() bool {
			if runs := host.Own(t, "status").Reply(t).List("runs"); len(runs) > 0 {
				run = runs[0]
			}
			return run["status"] == "pending_approval"
		})
		host.Own(t, decision, run.Text("run_id")).Reply(t)
		return dev.Room(t, "ask", "REVIEW", text).Reply(t)
	}
	wantFields(t, ask("first", "approve"), testkit.Object{"reply": "r/DEV: first"})
	wantContains(t, ask("second", "approve").Text("reply"), "User: first", "User: second")
	wantFields(t, ask("fail", "approve").Object("error"), testkit.Object{"code": "EXECUTION_FAILED"})
	wantContains(t, ask("rude", "deny").Text("reply"), "DENIED")
}

func TestNobodyIsLeftWaitingForARoleThatWasReplacedOrIsDone(t *testing.T) {
	host := serveRooms(t)
	seats := host.OpenRoom(t, "r", "A,B")
	a := seats["A"]
	timesOut(t, a, "join")
	timesOut(t, a, "ask", "B", "still there?")
	seats["B"].Room(t, "wait").Reply(t)
	host.Own(t, "room", "kick", "r", "B").Reply(t)
	wantContains(t, timesOut(t, a, "ask", "B", "still there?").Text("hint"), "kicked")
	a.Room(t, "stick", "take").Reply(t)
	for _, role := range []string{"A", "B"} {
		a.Room(t, "stick", "release", "--turn", "1", "--status", "s", "--next-action", "n", "--to", role).Failure(t, 1, "INVALID_REQUEST")
	}
	b := host.At(host.Own(t, "room", "invite", "r", "B").Reply(t).Text("link"))
	wantContains(t, b.Room(t, "join").Stdout, "still there?")
	timesOut(t, b, "stick", "take")
	a.Room(t, "done", "bye").Reply(t)
	timesOut(t, b, "ask", "A", "no deadlock?")
	for range 2 {
		wantFields(t, b.Room(t, "wait").Reply(t), testkit.Object{"stick_offered": true})
	}
}

func TestAHostOfOnlyRoomsTakesAName(t *testing.T) {
	t.Parallel()
	if status := testkit.Serve(t, "--rooms", "--name", "team", "--state-dir", t.TempDir()).Own(t, "status").Reply(t); status.Text("name") != "team" {
		t.Errorf("got %v", status)
	}
}
