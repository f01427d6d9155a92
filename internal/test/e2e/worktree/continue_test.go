package worktree_test

import "testing"

func TestContinueStartsFromTheCommitAndChangesOfALoneRun(t *testing.T) {
	t.Parallel()
	repo := newRepository(t)
	relay, mine := repo.publish(), repo.clone()
	began := repo.head()
	succeeded(t, relay.from(mine, "ask", "--apply", "echo first >>a"))
	repo.sh("echo moved >b; git commit -qam third")
	reply := relay.from(mine, "ask", "--json", "--continue", "--apply", "cat a b; echo second >>a").Reply(t)
	same(t, reply.Text("result")+" "+reply.Text("commit")+" "+summary(reply), "two first bee "+began+" 1 2 0")
	same(t, mine.sh("cat a"), "two first second")

	succeeded(t, relay.from(mine, "ask", "--with-changes", "true"))
	refused(t, relay.try("--continue", "true"), "CONVERSATION_NOT_FOUND", "--with-changes")
}
