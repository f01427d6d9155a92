package fairness_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

func TestUncollectedResultsRefuseOnlyTheirOwnCaller(t *testing.T) {
	for name, c := range map[string]struct {
		script string
		flags  []string
		// fit is how many a caller who is alone may leave.
		fit int
	}{
		"output": {`head -c 1000000 /dev/zero | tr '\0' x`, nil, 34},
		"files":  {`head -c 1000 /dev/zero >"$RELAY_OUTPUT_DIR/$RELAY_RUN_ID"`, []string{"--files", "--max-file-bytes", "1000"}, 8},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			relay, _ := testkit.ServeScript(t, c.script, append(c.flags, "--state-dir", t.TempDir())...)
			greedy, modest := invite(t, relay, "greedy", "--max-concurrency", "1"), invite(t, relay, "modest")
			fill := func(h holder) ([]string, testkit.Object) {
				return untilBusy(t, func() testkit.Object {
					defer h.awaitAll()
					return h.detach(`{"input":"x"}`)
				})
			}
			ids, refusal := fill(greedy)
			if len(ids) != c.fit {
				t.Fatalf("%d results were kept, want %d", len(ids), c.fit)
			}
			kept := accepted(t, modest.detach(`{"input":"x"}`))
			modest.awaitAll()
			restart(t, relay, os.Kill)
			collect := func(args ...string) {
				if c.flags != nil {
					args = append(args, "--output-dir", t.TempDir())
				}
				modest.call(args...).Reply(t)
			}
			collect("ask", "x")
			greedy.call("ask", "x").Failure(t, 1, "BUSY")

			// Each command of the hint that takes a run must make room.
			commands := regexp.MustCompile(`relay (result|forget) ID( --output-dir \S*\w)?`).FindAllString(refusal.Text("hint"), -1)
			if len(commands) != 2 {
				t.Fatalf("the hint is %q", refusal["hint"])
			}
			for _, command := range commands {
				more, _ := fill(greedy)
				ids = append(ids, more...)
				// Two, as the modest caller's result takes some of the room.
				for _, id := range ids[:2] {
					greedy.call(strings.Fields(strings.NewReplacer("ID", id, "DIR", t.TempDir()).Replace(command))[1:]...).Reply(t)
				}
				ids = append(ids[2:], accepted(t, greedy.detach(`{"input":"x"}`)))
				greedy.awaitAll()
			}

			relay.Own(t, "revoke", "greedy").Reply(t)
			collect("result", kept)
			if ids, _ := fill(modest); len(ids) != c.fit {
				t.Errorf("after the revocation %d results were kept, want %d", len(ids), c.fit)
			}
		})
	}
}

func a2aMessage(id int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"SendMessage","params":{"message":{"messageId":"m%d","role":"ROLE_USER","parts":[{"text":"x"}]}}}`, id)
}

func TestAFloodOfA2AMessagesEvictsNoOtherConversation(t *testing.T) {
	t.Parallel()
	// Both limits are a tenth of their defaults, and the flood is past twice that.
	relay := testkit.Serve(t, "--state-dir", t.TempDir(), "--max-conversations", "100", "--max-kept-runs", "100", "cat")
	greedy, modest := invite(t, relay, "greedy"), invite(t, relay, "modest")
	first := modest.call("ask", "--new-conversation", "remember me").Reply(t)
	for n := range 250 {
		if reply := greedy.send("POST", "/a2a", a2aMessage(n)); !strings.Contains(reply, "TASK_STATE_COMPLETED") {
			t.Fatalf("message %d got %s", n, reply)
		}
	}
	modest.call("result", first.Text("run_id")).Reply(t)
	restart(t, relay, os.Kill)
	if reply := modest.call("ask", "--conversation", first.Text("conversation_id"), "x").Reply(t); !strings.Contains(reply.Text("result"), "remember me") {
		t.Errorf("got %v", reply)
	}
}

const holdIfAsked = `case $(cat) in *hold*) ` + testkit.Hold + `;; esac`

func TestAKeyThatFillsTheQueueLeavesRoomForAnother(t *testing.T) {
	t.Parallel()
	relay, dir := testkit.ServeScript(t, holdIfAsked, "--state-dir", t.TempDir(), "--max-concurrency", "1", "--max-queue", "8")
	greedy, modest := invite(t, relay, "greedy"), invite(t, relay, "modest")
	if ids, _ := untilBusy(t, func() testkit.Object { return greedy.detach(`{"input":"hold"}`) }); len(ids) != 1+8 {
		t.Errorf("a caller who is alone got %d runs", len(ids))
	}
	queued := modest.detach(`{"input":"x"}`)
	if queued["position"] != 2.0 {
		t.Errorf("got %v", queued)
	}
	dir.Release(t)
	modest.call("result", accepted(t, queued)).Reply(t)
}

func TestAKeyWithAllItsWaitingTurnsLeavesRoomForAnother(t *testing.T) {
	t.Parallel()
	relay, dir := testkit.ServeScript(t, holdIfAsked, "--state-dir", t.TempDir())
	greedy, modest := invite(t, relay, "greedy"), invite(t, relay, "modest")
	long := greedy.call("ask", "--new-conversation", "x").Reply(t).Text("conversation_id")
	short := modest.call("ask", "--new-conversation", "x").Reply(t).Text("conversation_id")
	if ids, _ := untilBusy(t, func() testkit.Object { return greedy.detach(turn(long, "hold")) }); len(ids) != 1+128 {
		t.Errorf("a caller who is alone got %d turns", len(ids))
	}
	accepted(t, modest.detach(turn(short, "hold")))
	waiting := accepted(t, modest.detach(turn(short, "x")))
	relay.Own(t, "revoke", "greedy").Reply(t)
	dir.Release(t)
	modest.call("result", waiting).Reply(t)
}

func TestALongIdempotencyKeyIsRefusedByEveryProtocol(t *testing.T) {
	t.Parallel()
	relay, dir := testkit.ServeScript(t, "touch ran")
	caller := holder{t, relay, testkit.Key}
	for path, body := range map[string]string{"/v1/invoke": `{"input":"x"}`, "/v1/runs": `{"input":"x"}`, "/a2a": a2aMessage(1)} {
		if reply := caller.send("POST", path, body, "Idempotency-Key", strings.Repeat("k", 5000)); !strings.Contains(reply, "INVALID_REQUEST") {
			t.Errorf("%s gave %s", path, reply)
		}
	}
	if dir.Has("ran") {
		t.Error("the command ran")
	}
}
