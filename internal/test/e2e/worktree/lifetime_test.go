package worktree_test

import (
	"os"
	"syscall"
	"testing"

	"relay/internal/test/testkit"
)

func TestACheckoutGoesWithItsConversation(t *testing.T) {
	t.Parallel()
	relay := newRepository(t).publish()
	reply := relay.ask("--new-conversation", "mkdir -p build/locked; touch build/locked/x; chmod 500 build/locked; echo x >a; pwd")
	succeeded(t, relay.Call(t, "forget", reply.Text("conversation_id")))
	testkit.Eventually(t, "the checkout is gone", func() bool { return !exists(reply.Text("result")) })

	relay.begin("echo x >a")
	relay.Signal(t, syscall.SIGTERM)
	relay.Wait(t)
	same(t, relay.temp.sh("find . -type f"), "")
}

func TestAnEvictedCheckoutIsRebuilt(t *testing.T) {
	t.Parallel()
	repo := newRepository(t)
	relay, mine := repo.publish("--max-worktrees", "2", "--max-concurrency", "2", "--setup", "echo ready >>made"), repo.clone()
	mine.sh("echo mine >b")
	first := testkit.Decode(t, succeeded(t, relay.from(mine, "ask", "--json", "--new-conversation", "--with-changes", "echo kept >a; ln -s a link")).Stdout)
	for range 3 {
		relay.begin("echo other >a")
	}
	same(t, relay.temp.sh("find . -name long | wc -l"), "2")

	// The conversation's commit is no longer anywhere in the original.
	repo.sh("git commit -q --amend -m reworded; git reflog expire --expire=now --all; git gc -q --prune=now")
	relay.begin("true")
	back := relay.ask("--conversation", first.Text("conversation_id"), "cat link b made")
	same(t, back.Text("result")+" "+back.Text("commit")+" "+summary(back), "kept mine ready "+first.Text("commit")+" 2 2 1")
}

func TestACheckoutSurvivesARestartAndACrash(t *testing.T) {
	t.Parallel()
	state, signals := newFolder(t), newFolder(t)
	relay := newRepository(t).publish("--state-dir", state.path)
	id := relay.begin("echo kept >a; echo cache >.env")
	relay.restart(syscall.SIGTERM)
	same(t, relay.say(id, "cat a .env"), "kept cache")

	hold := "echo half >a; touch half .git/index.lock; cd " + signals.path + "; " + testkit.Hold
	relay.ask("--detach", "--conversation", id, hold)
	relay.ask("--detach", hold)
	testkit.Workdir(signals.path).Pids(t, 2)
	relay.restart(os.Kill)
	reply := relay.ask("--conversation", id, "git add a; cat a")
	same(t, reply.Text("result")+" "+summary(reply), "kept 1 1 1")
	testkit.Eventually(t, "the interrupted runs' files are gone", func() bool {
		return state.sh("find . "+relay.temp.path+" -name half 2>/dev/null || true") == ""
	})
}

func TestCheckoutsAreSweptAfterACrash(t *testing.T) {
	t.Parallel()
	relay := newRepository(t).publish()
	checkout := relay.ask("--new-conversation", "echo x >a; pwd").Text("result")
	relay.restart(os.Kill)
	testkit.Eventually(t, "the checkout is gone", func() bool { return !exists(checkout) })
}

func TestNoDaemonOutlivesItsTurn(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "setsid")
	relay, signals := newRepository(t).publish(), newFolder(t)
	relay.begin("cd " + signals.path + "; setsid sh -c '" + testkit.Hold + "' >/dev/null 2>&1 & until [ -s pids ]; do sleep 0.01; done")
	testkit.Gone(t, testkit.Workdir(signals.path).Pids(t, 1)...)
}
