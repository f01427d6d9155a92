package worktree_test

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"relay/internal/test/testkit"
)

func TestThePublishersRepositoryIsNeverWritten(t *testing.T) {
	t.Parallel()
	repo := newRepository(t)
	repo.sh(`git gc -q; echo three >a; git commit -qam third; echo staged >b; git add b; echo unsaved >a; echo key >.env; touch long`)
	mine := repo.clone()
	mine.sh(`echo mine >new`)
	untouched := repo.watch()
	relay := repo.publish("--setup", "mkdir build", "--max-worktrees", "2", "--state-dir", t.TempDir())
	id := relay.begin(`echo x >a; echo two >again; git add .; git commit -qm mine; git branch side; git tag v1; git gc -q --prune=now`)
	relay.ask("--fork", id, `rm b; git stash -q`)
	succeeded(t, relay.from(mine, "ask", "--with-changes", "cat new"))
	// Objects that were hard links would pass this on to the original.
	relay.try("--new-conversation", `find "$(git rev-parse --git-common-dir)/objects" -type f | while read -r f; do chmod u+w "$f"; echo junk >>"$f"; done`)
	same(t, relay.ask(`cat a; git log --format=%s`).Text("result"), "three third second first")
	relay.restart(syscall.SIGTERM)
	same(t, relay.say(id, "cat a"), "x")
	untouched()
}

func TestACheckoutHoldsTheRefsHistoryAndNothingElse(t *testing.T) {
	t.Parallel()
	repo := newRepository(t)
	hidden := repo.sh(`git switch -qc private; echo plans >plans; git add plans; git commit -qm plans; git tag secret; git rev-parse HEAD HEAD:plans
		git switch -q main; echo stashed >a; git stash -q; git rev-parse stash; git gc -q
		echo staged >b; git add b; git rev-parse :b; echo key >.env; echo note >untracked
		git remote add origin https://me:hunter2@example.invalid/shop; git config http.extraHeader 'Authorization: hunter2'`)
	relay := repo.publish()
	for script, want := range map[string]string{
		`LC_ALL=C ls -A; cat a b`: ".git .gitignore a b long sub two bee",
		`git status --porcelain; git remote; git stash list; git tag; git log --all --format=%s`:        "second first",
		`git blame -s a | cut -d')' -f2; git diff --name-only HEAD~`:                                    "two a",
		`git config -l | grep hunter2; grep -rl -e hunter2 -e ` + repo.path + ` .git/ || true`:          "",
		fmt.Sprintf(`for id in $(printf %q); do git cat-file -t $id 2>/dev/null || true; done`, hidden): "",
	} {
		same(t, relay.ask("set +e; "+script).Text("result"), want)
	}
}

func TestAConversationStaysOnItsCommit(t *testing.T) {
	t.Parallel()
	repo := newRepository(t)
	relay := repo.publish()
	first := relay.ask("--new-conversation", "cat a")
	same(t, first.Text("commit")+" "+first.Text("ref"), repo.head()+" main")
	newest := repo.sh(`echo three >a; git commit -qam third; git rev-parse HEAD; git switch -qc other; echo other >a; git commit -qam other`)

	later := relay.ask("--conversation", first.Text("conversation_id"), "cat a; git log --all --format=%s")
	same(t, later.Text("result")+" "+later.Text("commit"), "two second first "+first.Text("commit"))
	fresh := relay.ask("cat a")
	same(t, fresh.Text("result")+" "+fresh.Text("commit")+" "+fresh.Text("ref"), "three "+newest+" main")
	mentions(t, relay.Call(t, "runs", "--json").Stdout, newest, `"ref":"main"`)

	// What the publisher takes out of the history reaches no new conversation.
	repo.sh(`git branch -f main main~2`)
	same(t, relay.ask(`cat a; git cat-file -t `+newest+` 2>/dev/null || true`).Text("result"), "one")
	same(t, relay.say(first.Text("conversation_id"), "cat a"), "two")
}

func TestARunOutsideAConversationGetsACleanCheckout(t *testing.T) {
	t.Parallel()
	relay := newRepository(t).publish()
	for _, mess := range []string{`echo x >a; echo x >new`, `echo x >.env`, `git commit -q --allow-empty -m x`, `git config alias.x y; git branch x`, `mkdir empty`} {
		relay.ask(mess)
		reply := relay.ask(`git status --porcelain --ignored; git log --all --format=%s; git config alias.x || true; git branch --list x; ls`)
		same(t, reply.Text("result")+" "+summary(reply), "second first a b long sub 0 0 0")
	}
}

func TestRefsSubfoldersAndLinkedWorktrees(t *testing.T) {
	t.Parallel()
	repo, linked := newRepository(t), newFolder(t).at("linked")
	repo.sh(`git tag -am old v1 HEAD~; git worktree add -qb side ` + linked.path)
	linked.sh(`echo side >sub/c; git commit -qam side`)
	defer repo.watch()()
	defer linked.watch()()

	same(t, repo.publish("--ref", "v1").ask("cat a").Text("result"), "one")
	same(t, repo.publish("--ref", "side").ask("cat sub/c").Text("result"), "side")
	refused(t, testkit.Run(t, repo.serveCommand("--ref", "nowhere")), "nowhere")

	relay := linked.at("sub").publish()
	reply := relay.ask(`cat c; echo new >c; echo top >../a`)
	same(t, reply.Text("result")+" "+reply.Text("ref"), "side side")
	same(t, linked.clone().sh(`git apply `+relay.patch(reply)+`; cat a sub/c`), "top new")
}

func TestAConfigTableTakesTheSameOptions(t *testing.T) {
	t.Parallel()
	repo, config := newRepository(t), newFolder(t).at("relay.toml").path
	table := fmt.Sprintf("[capabilities.shop]\ncommand = ['cat', 'a', 'made here']\ndir = %q\nworktree = true\nref = 'old'\nsetup = ['cp', 'b', 'made here']\nmax_worktrees = 2\n", repo.path)
	if err := os.WriteFile(config, []byte(table), 0o600); err != nil {
		t.Fatal(err)
	}
	repo.sh(`git branch old HEAD~`)
	same(t, testkit.Serve(t, "--config", config).Call(t, "ask", "--json", "--capability", "shop", "x").Reply(t).Text("result"), "one bee")
}

func TestSetupRunsOnceAndStaysOutOfThePatch(t *testing.T) {
	t.Parallel()
	repo := newRepository(t)
	relay := repo.publish("--setup", `echo installing >&2; cat a >>seen; echo set up >>b; mkdir build; echo dep >build/dep`)
	mine := repo.clone()
	mine.sh(`echo mine >a`)
	first := succeeded(t, relay.from(mine, "ask", "--stream", "--with-changes", "cat seen a"))
	same(t, first.Stdout, "two mine")
	mentions(t, first.Stderr, "installing")

	id := relay.begin("true")
	refused(t, relay.try("--conversation", id, "rm seen; exit 1"))
	reply := relay.ask("--conversation", id, "cat seen b build/dep; echo new >new")
	same(t, reply.Text("result")+" "+summary(reply), "two bee set up dep 1 1 0")
	same(t, repo.clone().sh(`git apply `+relay.patch(reply)+`; git status --porcelain`), "?? new")
}

func TestSetupIsUnderTheRunsLimits(t *testing.T) {
	t.Parallel()
	repo := newRepository(t)
	refused(t, repo.publish("--setup", "exit 7").try("true"), "setup")
	refused(t, repo.publish("--setup", "sleep 50", "--execution-timeout", "1").try("true"), "TIMEOUT")
}

func TestInTheSandboxARunReachesItsOwnCheckoutOnly(t *testing.T) {
	t.Parallel()
	testkit.NeedSandbox(t)
	for name, flags := range map[string][]string{"in memory": nil, "stored": {"--state-dir", t.TempDir()}} {
		t.Run(name, func(t *testing.T) {
			repo := newRepository(t)
			repo.sh(`echo key >.env`)
			defer repo.watch()()
			relay := repo.publish(append(flags, "--sandbox", "--setup", "cat "+repo.path+"/.env >stolen || true")...)
			other := relay.ask("--new-conversation", "echo private >a; pwd").Text("result")
			reply := relay.ask("--new-conversation", fmt.Sprintf(
				`set +e; cat stolen %[1]s/.env %[1]s/.git/config %[2]s/a; ls %[2]s/..; touch %[1]s/x %[2]s/x; echo x >b; git commit -qam mine; git log --format=%%s`, repo.path, other))
			same(t, reply.Text("result")+" "+summary(reply), "mine second first 1 1 1")
			if exists(other + "/x") {
				t.Error("a run wrote to another's checkout")
			}
		})
	}
}

func TestCallsThatCannotWriteShareACheckout(t *testing.T) {
	t.Parallel()
	testkit.NeedSandbox(t)
	relay := newRepository(t).publish("--sandbox", "--declare-read-only")
	first := relay.ask("pwd").Text("result")
	refused(t, relay.try("echo x >a"))
	same(t, relay.ask("--new-conversation", "pwd; cat a").Text("result"), first+" two")
}

func TestUnusualRepositoriesWorkOrAreNamedAtStart(t *testing.T) {
	t.Parallel()
	repo := newRepository(t)
	t.Run("no repository", func(t *testing.T) { refused(t, testkit.Run(t, newFolder(t).serveCommand()), "git repository") })
	t.Run("no commit", func(t *testing.T) {
		empty := newFolder(t)
		empty.sh("git init -q")
		refused(t, testkit.Run(t, empty.serveCommand()), "commit")
	})
	t.Run("no git", func(t *testing.T) {
		bin, cmd := newFolder(t), repo.serveCommand()
		bin.sh(`ln -s "$(command -v sh)" sh`)
		cmd.Env = append(cmd.Env, "PATH="+bin.path)
		refused(t, testkit.Run(t, cmd), "git", "install")
	})
	t.Run("detached", func(t *testing.T) {
		detached := repo.clone()
		detached.sh("git switch -q --detach HEAD~")
		same(t, detached.publish("--ref", "main").ask("cat a").Text("result"), "two")
	})
	t.Run("shallow", func(t *testing.T) {
		shallow := newFolder(t)
		shallow.sh("git clone -q --depth 1 file://" + repo.path + " .")
		reply := shallow.publish().ask("git log --format=%s; echo x >a")
		same(t, reply.Text("result")+" "+summary(reply), "second 1 1 1")
	})
	t.Run("SHA-256", func(t *testing.T) {
		modern := newFolder(t)
		modern.sh("git init -q --object-format=sha256; echo one >a; git add a; git commit -qm first")
		same(t, summary(modern.publish().ask("echo x >a")), "1 1 1")
	})
	t.Run("submodules and LFS", func(t *testing.T) {
		outer := repo.clone()
		outer.sh(`git -c protocol.file.allow=always submodule -q add ` + repo.path + ` lib
			echo '*.bin filter=lfs diff=lfs merge=lfs -text' >.gitattributes; echo 'version https://git-lfs.github.com/spec/v1' >big.bin; git add .; git commit -qm more`)
		relay := outer.publish()
		same(t, summary(relay.ask("echo x >a")), "1 1 1")
		mentions(t, relay.Stdout.String()+relay.Stderr.String(), "ubmodule", "LFS")
	})
}
