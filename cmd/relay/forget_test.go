package main_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"relay/internal/test/testkit"
)

func TestForgetRemovesWhatItCanAndNamesTheRest(t *testing.T) {
	t.Parallel()
	r := testkit.Serve(t, "--", "cat")
	ask := func(args ...string) testkit.Object {
		return r.Call(t, append([]string{"ask", "--json", "--caller-id", "ann", "hi"}, args...)...).Reply(t)
	}
	as := func(who, command string, args ...string) testkit.Result {
		return r.Call(t, append([]string{command, "--json", "--caller-id", who}, args...)...)
	}
	first, lone := ask("--new-conversation"), ask().Text("run_id")
	conversation, turn := first.Text("conversation_id"), first.Text("run_id")
	second := ask("--conversation", conversation).Text("run_id")

	as("bob", "forget", lone).Failure(t, 1, "RUN_NOT_FOUND")
	failure := as("ann", "forget", "run_unknown", "oops", testkit.Key, " "+lone+"\r").Failure(t, 1, "RUN_NOT_FOUND")
	wantContains(t, failure.Text("message"), "forgot "+lone+`; did not forget "run_unknown"`, `"oops"`)
	wantAbsent(t, failure.Text("message"), testkit.Key)

	wantOutput(t, as("ann", "forget", conversation, turn, turn), fmt.Sprintf(`{"forgotten":[%q,%q]}`+"\n", conversation, turn))
	for _, id := range []string{lone, turn, second} {
		as("ann", "result", id).Failure(t, 1, "RUN_NOT_FOUND")
	}
	as("ann", "ask", "--conversation", conversation, "hi").Failure(t, 1, "CONVERSATION_NOT_FOUND")
}

func TestForgetRefusesWhatIsUnderWay(t *testing.T) {
	t.Parallel()
	r, dir := testkit.ServeScript(t, "if grep -q slow; then "+testkit.Hold+"; fi; echo hi")
	conversation := r.Call(t, "ask", "--json", "--caller-id", "ann", "--new-conversation", "quick").Reply(t).Text("conversation_id")
	turn := r.Call(t, "ask", "--json", "--caller-id", "ann", "--conversation", conversation, "--detach", "slow").Reply(t).Text("run_id")
	refused := r.Call(t, "forget", "--caller-id", "ann", turn, conversation)
	if wantContains(t, refused.Stderr, "forgot nothing", turn, conversation); refused.Code != 1 {
		t.Errorf("got %+v", refused)
	}
	dir.Release(t)
	wantFields(t, r.Call(t, "result", "--json", "--caller-id", "ann", turn).Reply(t), testkit.Object{"result": "hi"})
	r.Call(t, "forget", "--json", "--caller-id", "ann", conversation).Reply(t)
}

func TestThePublisherForgetsOnlyWhenNoRelayIsCalled(t *testing.T) {
	t.Parallel()
	state := filepath.Join(t.TempDir(), "state")
	r := testkit.Serve(t, "--state-dir", state, "--", "cat")
	reply := r.Invite(t, "ann").Call(t, "ask", "--json", "--new-conversation", "hi").Reply(t)
	id, conversation := reply.Text("run_id"), reply.Text("conversation_id")

	testkit.Run(t, withEnv(r.Invite(t, "bob").Caller(t, "forget", "--json", id), "RELAY_STATE_DIR="+state)).Failure(t, 1, "RUN_NOT_FOUND")
	r.Own(t, "forget", "--target", r.URL, id).Failure(t, 2, "USAGE_ERROR")
	run(t, "forget", "--json", id).Failure(t, 2, "USAGE_ERROR")
	wantOutput(t, testkit.Run(t, withEnv(testkit.Command(t, "forget", id), "RELAY_STATE_DIR="+state)), id+"  forgotten\n")
	r.Own(t, "forget", conversation).Reply(t)
	r.Own(t, "forget", conversation).Failure(t, 1, "CONVERSATION_NOT_FOUND")
}

func TestTheReleasedRelayCannotForget(t *testing.T) {
	t.Parallel()
	r := testkit.StartRelay(t, testkit.AsReleased(t, testkit.Command(t, "serve", "--port", "0", "--state-dir", filepath.Join(t.TempDir(), "state"), "--", "cat")))
	r.Call(t, "forget", "--json", "run_any").Failure(t, 1, "UNSUPPORTED")
	r.Own(t, "forget", "run_any").Failure(t, 1, "UNSUPPORTED")
}
