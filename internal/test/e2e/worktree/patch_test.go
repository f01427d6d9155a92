package worktree_test

import (
	"regexp"
	"testing"

	"relay/internal/test/testkit"
)

const everyChange = `echo three >a; git commit -qam mine; rm b; mv long moved; chmod +x sub/c; ln -s sub/c link; printf '\0\1\377' >binary; ` +
	`touch empty ./-dash; printf 'dos \r\nend' >'sub/naïve "name"'; mkdir build; echo x >build/out; echo x >.env`

// tree names all that git would commit in a folder.
const tree = `git add -A; git write-tree`

func TestThePatchHoldsEveryKindOfChange(t *testing.T) {
	t.Parallel()
	repo := newRepository(t)
	want := repo.clone().sh(everyChange + "; " + tree)
	relay := repo.publish()
	reply := relay.ask(everyChange)
	same(t, summary(reply), "9 4 2")
	same(t, repo.clone().sh(`git apply `+relay.patch(reply)+`; test ! -e .env; test ! -e build; `+tree), want)

	applied, saved, sender := repo.clone(), repo.clone(), repo.clone()
	succeeded(t, relay.from(applied.at("sub"), "result", reply.Text("run_id"), "--apply"))
	same(t, applied.sh(tree), want)
	succeeded(t, relay.from(saved, "ask", "--patch", ".git/saved", everyChange))
	same(t, saved.sh(`git status --porcelain; git apply .git/saved; `+tree), want)

	sender.sh(everyChange)
	same(t, succeeded(t, relay.from(sender, "ask", "--with-changes", "test ! -e .env; test ! -e build; "+tree)).Stdout, want)
}

func TestAttributesDoNotSpoilAPatch(t *testing.T) {
	t.Parallel()
	repo := newRepository(t)
	repo.sh(`printf '*.bat text eol=crlf\nlong export-ignore -diff\n' >.gitattributes; printf 'one\r\ntwo\r\n' >run.bat; echo kept >.env; git add -f .; git commit -qm attributes`)
	relay, mine := repo.publish(), repo.clone()
	same(t, summary(relay.ask("touch run.bat long")), "0 0 0")
	const edit = `printf 'three\r\n' >>run.bat; echo 31 >>long; echo tracked >.env`
	succeeded(t, relay.from(mine, "ask", "--apply", edit))
	same(t, mine.sh(tree), repo.clone().sh(edit+"; "+tree))
}

func TestApplyFollowsAConversation(t *testing.T) {
	t.Parallel()
	repo := newRepository(t)
	relay, mine := repo.publish(), repo.clone()
	mine.sh(`sed -i.old 's/^12$/twelve/' long; rm long.old; echo unsaved >b`)
	id := relay.ask("--new-conversation", "true").Text("conversation_id")
	for _, turn := range []struct{ script, want string }{
		{"true", "two twelve"},
		{`echo first >a; echo new >new; echo scratch >scratch; sed -i.old 's/^10$/ten/' long; rm long.old`, "first new scratch ten twelve"},
		{"echo second >a; echo newer >new; rm scratch", "second newer ten twelve"},
		{"true", "second newer ten twelve"},
		{"git checkout -q .; rm new", "two twelve"},
	} {
		succeeded(t, relay.from(mine, "ask", "--conversation", id, "--apply", turn.script))
		same(t, mine.sh(`cat a new scratch b 2>/dev/null | grep -v unsaved; grep t long; grep -q unsaved b; git diff --cached --name-only`), turn.want)
	}
}

func TestAConflictChangesNothingAndSaysWhereThePatchIs(t *testing.T) {
	t.Parallel()
	repo := newRepository(t)
	relay, mine := repo.publish(), repo.clone()
	mine.sh(`echo mine >a`)
	result := relay.from(mine, "ask", "--apply", "echo theirs >a; echo x >b; echo x >new")
	refused(t, result)
	same(t, mine.sh(`git status --porcelain; cat a b`), "M a mine bee")
	repo.clone().sh("git apply " + regexp.MustCompile(`/\S+\.patch`).FindString(result.Stderr))
}

func TestAFailedOrCancelledTurnLeavesNoTrace(t *testing.T) {
	t.Parallel()
	relay, signals := newRepository(t).publish(), newFolder(t)
	const look = `cat a new b; git log --format=%s; git status --porcelain --ignored; ls`
	const mess = `echo bad >a; echo bad >junk; echo bad >.env; mkdir hollow; rm new b; git add -A; git commit -qm bad; `
	id := relay.begin(`echo good >a; git commit -qam good; echo new >new`)
	before := relay.say(id, look)

	refused(t, relay.try("--conversation", id, mess+"exit 1"))
	same(t, relay.say(id, look), before)

	run := relay.ask("--conversation", id, "--detach", mess+"cd "+signals.path+"; "+testkit.Hold).Text("run_id")
	testkit.Workdir(signals.path).Pids(t, 1)
	succeeded(t, relay.Call(t, "cancel", run))
	same(t, relay.say(id, look), before)
}

func TestAForkGoesItsOwnWay(t *testing.T) {
	t.Parallel()
	repo := newRepository(t)
	relay, commit := repo.publish(), repo.head()
	source := relay.begin("echo shared >a")
	repo.sh("echo later >b; git commit -qam later")
	fork := relay.ask("--fork", source, "cat a b; echo fork >>a")
	same(t, fork.Text("result")+" "+fork.Text("commit")+" "+summary(fork), "shared bee "+commit+" 1 2 1")
	same(t, relay.say(source, "echo source >>a; cat a"), "shared source")
	succeeded(t, relay.Call(t, "forget", source))
	same(t, relay.say(fork.Text("conversation_id"), "cat a; git log --format=%s"), "shared fork second first")
}

func TestAPatchPastTheLimitIsAClearError(t *testing.T) {
	t.Parallel()
	repo := newRepository(t)
	relay, mine := repo.publish("--max-file-bytes", "2000"), repo.clone()
	id := relay.begin("echo small >a")
	refused(t, relay.try("--conversation", id, "seq 5000 >big"), "patch", "--max-file-bytes")
	same(t, relay.say(id, "git status --porcelain"), "M a")
	mine.sh("seq 5000 >big")
	refused(t, relay.from(mine, "ask", "--with-changes", "true"), "2000")
}

func TestWithChangesStartsFromTheCallersWork(t *testing.T) {
	t.Parallel()
	repo := newRepository(t)
	relay, mine, base := repo.publish(), repo.clone(), repo.head()
	repo.sh("echo later >long; git commit -qam later")
	mine.sh(`echo committed >a; git commit -qam mine; echo edited >b; echo fresh >fresh; echo key >.env`)

	sent := succeeded(t, relay.from(mine.at("sub"), "ask", "--with-changes", "cat a b fresh; tail -n 1 long; test ! -e .env"))
	same(t, sent.Stdout, "committed edited fresh 30")
	mentions(t, sent.Stderr, "fresh")
	same(t, mine.sh("git status --porcelain"), "M b ?? fresh")

	reply := testkit.Decode(t, succeeded(t, relay.from(mine, "ask", "--json", "--new-conversation", "--with-changes", "--apply", "echo reviewed >>fresh")).Stdout)
	same(t, reply.Text("commit")+" "+summary(reply), base+" 1 1 0")
	succeeded(t, relay.from(mine, "ask", "--conversation", reply.Text("conversation_id"), "--apply", "echo again >>fresh"))
	same(t, mine.sh("cat fresh"), "fresh reviewed again")

	older := testkit.Decode(t, succeeded(t, relay.from(mine, "ask", "--json", "--with-changes=HEAD~2", "cat a")).Stdout)
	same(t, older.Text("commit")+" "+older.Text("result"), mine.sh("git rev-parse HEAD~2")+" committed")
}

func TestABaseOutsideThePublishedHistoryIsUnknown(t *testing.T) {
	t.Parallel()
	repo, marks := newRepository(t), newFolder(t)
	repo.sh("git switch -qc private; git commit -q --allow-empty -m private; git switch -q main")
	relay, mine, stranger := repo.publish("--setup", "touch "+marks.path+"/setup"), repo.clone(), newFolder(t)
	defer marks.watch()()
	mine.sh("git commit -q --allow-empty -m mine")
	stranger.sh("git init -q; git commit -q --allow-empty -m unrelated")
	refused(t, relay.from(mine, "ask", "--json", "--with-changes=HEAD", "true"), "BASE_UNKNOWN")
	mine.sh("git switch -q private; echo mine >a")
	refused(t, relay.from(mine, "ask", "--json", "--with-changes=origin/private", "true"), "BASE_UNKNOWN")
	refused(t, relay.from(stranger, "ask", "--json", "--with-changes", "true"), "BASE_UNKNOWN")
}
