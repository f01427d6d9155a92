package worktree_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

// newOutside returns a folder that nothing may write, with a repository, a file
// named secret and a program named mark, which leaves a file there if it runs.
func newOutside(t *testing.T) folder {
	outside := newFolder(t)
	outside.sh(`git init -q; echo hunter2 >secret; printf '#!/bin/sh\ntouch "$0.ran"\n' >mark; chmod +x mark; git add .; git commit -qm outside`)
	t.Cleanup(outside.watch())
	return outside
}

// arm makes git run the program $O/mark at every chance.
const arm = `mkdir -p .git/hooks .git/info; for h in pre-commit post-commit post-checkout post-index-change reference-transaction pre-auto-gc; do cp $O/mark .git/hooks/$h; echo "$O/mark" >>.git/hooks/$h; done; ` +
	`for k in core.fsmonitor core.pager diff.external diff.x.textconv diff.x.command filter.x.clean filter.x.smudge merge.x.driver uploadpack.packObjectsHook; do git config $k $O/mark; done; ` +
	`echo '* filter=x diff=x merge=x' | tee .git/info/attributes >.gitattributes`

func TestNothingARunWritesIsTrusted(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"hooks and configuration": arm,
		"the publisher's filters": `echo '* filter=own diff=own' >.gitattributes`,
		"another work tree":       `git config core.worktree $O`,
		".git as a link":          `rm -rf .git; ln -s $O/.git .git`,
		".git as a file":          `rm -rf .git; echo "gitdir: $O/.git" >.git`,
		"links inside .git":       `for f in config index HEAD; do ln -sf $O/secret .git/$f; done; for d in objects refs hooks info; do rm -rf .git/$d; ln -s $O .git/$d; done`,
		"no .git":                 `rm -rf .git`,
		"a nested repository":     `git init -q nested; cd nested; echo x >x; git add x; git commit -qm x; ` + arm + `; echo y >x`,
		"a folder as a link":      `rm -r sub; ln -s $O sub`,
		"files as links":          `ln -sf $O/secret b; ln -sf $O/secret .gitignore; ln -s $O/secret .gitattributes`,
		"the checkout as a link":  `here=$PWD; cd /; rm -rf "$here"; ln -s $O "$here"`,
		"pipes in place of files": `rm b .gitignore .git/config .git/HEAD; mkfifo b .gitignore .git/config .git/HEAD`,
		"other spellings of .git": `mkdir -p .GIT/hooks git~1; cp $O/mark .GIT/hooks/pre-commit; touch git~1/config`,
		"an unreadable checkout":  `chmod 0 sub .git`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo, outside := newRepository(t), newOutside(t)
			relay, mine := repo.publish("--env", "O="+outside.path, "--max-worktrees", "2", "--max-concurrency", "2"), repo.clone()
			relay.home.sh(`for k in filter.own.clean filter.own.smudge diff.own.textconv; do git config -f .gitconfig $k ` + outside.path + `/mark; done`)
			id := relay.begin("true")
			// relay may refuse such a turn. Either way, the conversation goes on.
			relay.try("--conversation", id, "echo x >a; "+script+"; exit 1")
			relay.from(mine, "ask", "--conversation", id, "--apply", "echo x >a; "+script)
			relay.try("--conversation", id, "rm -rf sub; exit 1")
			reply := relay.ask("--conversation", id, "git status >/dev/null; git diff >/dev/null; echo y >a; git commit -qm later a")
			if patch := repo.sh("cat " + relay.patch(reply)); strings.Contains(patch, "hunter2") {
				t.Errorf("the patch has a file from outside:\n%s", patch)
			}
			same(t, relay.ask("--fork", id, "cat a").Text("result"), "y")
			relay.begin("true")
			relay.begin("true")
			same(t, relay.say(id, "cat a"), "y")
		})
	}
}

func newFile(path, mode, line string) string {
	return fmt.Sprintf("diff --git a/%[1]s b/%[1]s\nnew file mode %[2]s\n--- /dev/null\n+++ b/%[1]s\n@@ -0,0 +1 @@\n+%[3]s\n\\ No newline at end of file\n", path, mode, line)
}

// escapes are patches that no git would write.
func escapes(outside folder) map[string]string {
	up := strings.Repeat("../", 20) + outside.path[1:]
	return map[string]string{
		"..":             newFile(up+"/new", "100644", "x"),
		"a hook":         newFile(".git/hooks/post-index-change", "100755", outside.path+"/mark"),
		".GIT":           newFile(".GIT/hooks/post-index-change", "100755", outside.path+"/mark"),
		"a nested .git":  newFile("sub/.git/config", "100644", "[core]"),
		"through a link": newFile("link", "120000", outside.path) + newFile("link/new", "100644", "x"),
		"a copy":         "diff --git a/" + up + "/secret b/stolen\nsimilarity index 100%\ncopy from " + up + "/secret\ncopy to stolen\n",
		"not a patch":    "hello\n",
	}
}

func TestACallersPatchStaysInsideTheCheckout(t *testing.T) {
	t.Parallel()
	repo, outside := newRepository(t), newOutside(t)
	relay, base := repo.publish(), repo.head()
	send := func(base, patch string) (int, string) {
		var body strings.Builder
		form := multipart.NewWriter(&body)
		_ = form.WriteField("request", fmt.Sprintf(`{"input":"git status --porcelain","changes_base":%q}`, base))
		_ = form.WriteField("changes", patch)
		_ = form.Close()
		request, _ := http.NewRequestWithContext(t.Context(), "POST", relay.URL+"/v1/invoke", strings.NewReader(body.String()))
		request.Header = http.Header{"Content-Type": {form.FormDataContentType()}, "Authorization": {"Bearer " + testkit.Key}}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		reply, _ := io.ReadAll(response.Body)
		return response.StatusCode, string(reply)
	}
	harmless := newFile("new", "100644", "x")
	for sent, want := range map[string]int{base: 200, strings.Repeat("1", 40): 409, "--output=" + outside.path + "/new": 400} {
		if status, reply := send(sent, harmless); status != want {
			t.Errorf("base %s: want %d, got %d %s", sent, want, status, reply)
		}
	}
	for name, patch := range escapes(outside) {
		if status, reply := send(base, patch); status/100 != 4 {
			t.Errorf("%s: want a refusal, got %d %s", name, status, reply)
		}
	}
}

func TestAPublishersPatchStaysInsideTheCallersCheckout(t *testing.T) {
	t.Parallel()
	repo, outside := newRepository(t), newOutside(t)
	mine := repo.clone()
	mine.sh(`ln -s ` + outside.path + ` out; echo key >.env; git config filter.own.smudge ` + outside.path + `/mark; git config filter.own.clean ` + outside.path + `/mark`)
	patches := escapes(outside)
	delete(patches, "not a patch")
	patches["through the caller's link"] = newFile("out/new", "100644", "x")
	patches["over an ignored file"] = newFile(".env", "100644", "x")
	for name, patch := range patches {
		t.Run(name, func(t *testing.T) {
			refused(t, applyFrom(t, mine, newFile("harmless", "100644", "x")+patch), "nothing was changed")
			same(t, mine.sh("ls -A; cat .env; ls -A sub; ls .git/hooks | grep -v sample || true"), ".env .git .gitignore a b long out sub key c")
		})
	}
	refused(t, applyFrom(t, mine, newFile(".gitattributes", "100644", "* filter=own")+newFile("new", "100644", "x")), "filter=own")
	succeeded(t, applyFrom(t, mine, newFile("new", "100644", "x")))
}

// applyFrom runs ask --apply against a mock relay that returns patch.
func applyFrom(t *testing.T, mine folder, patch string) testkit.Result {
	t.Helper()
	commit := mine.head()
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/changes.patch") {
			_, _ = io.WriteString(w, patch)
			return
		}
		// One object serves as the card, the run and the reply.
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"name":"mock","features":["worktree","runs"],"limits":{"execution_timeout_seconds":60,"max_request_bytes":1000,"max_output_bytes":1000},"run_id":"run_1","status":"succeeded","result":"done","commit":%q,"ref":"main",
			"changes":{"files":2},"files":[{"name":"changes.patch","size":%d,"sha256":"%x"}]}`, commit, len(patch), sha256.Sum256([]byte(patch)))
	}))
	defer mock.Close()
	cmd := testkit.Command(t, "ask", "--target", mock.URL, "--apply", "x")
	cmd.Dir, cmd.Env = mine.path, append(cmd.Env, "TMPDIR="+t.TempDir())
	return testkit.Run(t, cmd)
}
