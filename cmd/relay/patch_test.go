package main_test

import (
	"encoding/json"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"relay/internal/test/testkit"
)

// clone is a caller's checkout of a relay that runs each prompt as a script.
type clone struct {
	*testkit.Relay
	dir, home string
}

func serveCheckouts(t *testing.T) clone {
	t.Helper()
	testkit.Need(t, "git")
	c := clone{dir: t.TempDir(), home: t.TempDir()}
	c.sh(t, `git init -q published; cd published; seq 1 30 >a; mkdir sub; echo b >sub/b; echo .env >.gitignore
		git add -A; git commit -qm one; git clone -q . ../own`)
	c.Relay = testkit.Serve(t, "--worktree", "--dir", filepath.Join(c.dir, "published"), "--", "sh", "-c", "tail -n 1 | sed 's/^.*RUN //' | sh")
	c.dir = filepath.Join(c.dir, "own")
	return c
}

// shell runs a command line in the clone, as its user would.
func (c clone) shell(t *testing.T, script string) testkit.Result {
	t.Helper()
	cmd := exec.Command("sh", "-ec", `git() { command git -c user.name=Ann -c user.email=ann@example.com "$@"; }; relay() { "$RELAY" "$@"; }; `+script)
	cmd.Dir, cmd.Env = c.dir, testkit.Command(t).Env
	if c.Relay != nil {
		withEnv(cmd, "RELAY_TARGET="+c.URL)
	}
	return testkit.Run(t, withEnv(cmd, "HOME="+c.home, "TMPDIR="+c.home, "RELAY_CALLER_ID=tester", "RELAY="+testkit.Binary(t)))
}

func (c clone) sh(t *testing.T, script string) testkit.Result {
	t.Helper()
	got := c.shell(t, script)
	if got.Code != 0 {
		t.Fatalf("%s: exit %d\n%s%s", script, got.Code, got.Stdout, got.Stderr)
	}
	return got
}

func TestAConversationsPatchesApplyOneAfterAnother(t *testing.T) {
	t.Parallel()
	c := serveCheckouts(t)
	first := c.sh(t, `relay ask --new-conversation 'RUN echo one >>a; echo n >new'`).Stderr
	wantContains(t, first, "Changes: 2 files, +2 -0")
	c.sh(t, "cd sub; "+find(t, first, "Apply them with: (.*)"))
	ask := "relay ask --conversation " + find(t, first, `Conversation: (\S+)`)

	second := c.sh(t, ask+` --apply --json 'RUN seq 1 30 >a; echo two >>a; rm new'`)
	wantContains(t, second.Stdout, `"applied":["a","new"]`)
	wantOutput(t, c.sh(t, "tail -n 2 a; git status --short"), "30\ntwo\n M a\n")

	fork := c.sh(t, strings.Replace(ask, "--conversation", "--fork", 1)+` --apply --detach --json 'RUN seq 1 30 >a'`).Reply(t)
	wantContains(t, c.sh(t, fork.Text("hint")+" --stream").Stdout, `"type":"done"`, `"applied":["a"]`)
	wantOutput(t, c.sh(t, "git status --short"), "")
}

func TestApplyAfterGitApplyOnAnotherComputer(t *testing.T) {
	t.Parallel()
	c := serveCheckouts(t)
	id := c.sh(t, `relay ask --new-conversation --json --patch ../p 'RUN echo one >>a'; git apply ../p; git commit -qam mine`).Reply(t).Text("conversation_id")
	c.home = t.TempDir()
	c.sh(t, `relay ask --apply --conversation `+id+` 'RUN seq 1 30 >a; echo two >>a'`)
	wantOutput(t, c.sh(t, "tail -n 2 a"), "30\ntwo\n")
}

func TestAConflictSaysWhereThePatchIs(t *testing.T) {
	t.Parallel()
	c := serveCheckouts(t)
	failure := c.shell(t, `echo mine >>a; relay ask --apply --json 'RUN echo one >>a; echo n >new'`).Failure(t, 1, "LOCAL_ERROR")
	wantOutput(t, c.sh(t, "git status --short"), " M a\n")
	c.sh(t, "git checkout -q a; git apply "+find(t, failure.Text("message"), "conflicts with your version of a; nothing was changed, and the patch is in (.*)"))
	c.sh(t, find(t, failure.Text("hint"), "(relay result .*)"))
}

func TestWithChangesSendsTheCallersWork(t *testing.T) {
	t.Parallel()
	c := serveCheckouts(t)
	c.sh(t, `echo committed >>a; git commit -qam two; echo edit >>sub/b; echo new >new; echo key >.env`)
	got := c.sh(t, `cd sub; relay ask --json --apply --with-changes 'RUN tail -n 1 a; cat new; test -e .env || echo fixed >>sub/b'`)
	wantFields(t, got.Reply(t), testkit.Object{"result": "committed\nnew"})
	wantContains(t, got.Stdout, "in 3 files: a, new, sub/b", `"applied":["sub/b"]`)
	wantOutput(t, c.sh(t, "cat sub/b; git status --short"), "b\nedit\nfixed\n M sub/b\n?? new\n")
	wantContains(t, c.sh(t, `relay ask --with-changes=origin/HEAD 'RUN true'`).Stderr, "a, new, sub/b")

	c.shell(t, `relay ask --json --with-changes=HEAD x`).Failure(t, 1, "BASE_UNKNOWN")
	c.shell(t, `relay ask --json --with-changes=nothing x`).Failure(t, 1, "LOCAL_ERROR")
	c.shell(t, `relay ask --json --with-changes --conversation conv_1 x`).Failure(t, 2, "USAGE_ERROR")
	c.shell(t, `cd ..; relay ask --json --apply x`).Failure(t, 1, "LOCAL_ERROR")
}

func TestAFollowUpAppliesBesideEditsMadeSinceTheChangesWereSent(t *testing.T) {
	t.Parallel()
	c := serveCheckouts(t)
	id := c.sh(t, `seq 1 9 >new; relay ask --json --apply --with-changes --new-conversation 'RUN echo one >>new'`).Reply(t).Text("conversation_id")
	c.sh(t, `{ seq 0 9; echo one; } >new; relay ask --apply --stream --conversation `+id+` 'RUN seq 1 9 >new; echo two >>new'`)
	wantOutput(t, c.sh(t, "head -n 1 new; tail -n 2 new"), "0\n9\ntwo\n")
}

func TestRelayMCPEmbedsThePatch(t *testing.T) {
	t.Parallel()
	c := serveCheckouts(t)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: c.Caller(t, "mcp")}, nil)
	must(t, err)
	defer session.Close()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: card(t, c.URL).Text("name"), Arguments: testkit.Object{"input": "RUN echo small >s"}})
	must(t, err)
	wantContains(t, result.Content[1].(*mcp.EmbeddedResource).Resource.Text, "+small")
	hint := testkit.Decode(t, result.Content[0].(*mcp.TextContent).Text).Text("hint")
	wantContains(t, c.sh(t, find(t, hint, "run: (.*)")+"; cat s").Stdout, "small")
}

func TestPatchFlagsNeedARelayWithCheckouts(t *testing.T) {
	t.Parallel()
	r := testkit.Serve(t, "cat")
	for _, flag := range []string{"--apply", "--patch=" + filepath.Join(t.TempDir(), "p"), "--with-changes"} {
		r.Call(t, "ask", "--json", flag, "x").Failure(t, 1, "UNSUPPORTED")
	}
	id := r.Call(t, "ask", "--json", "x").Reply(t).Text("run_id")
	r.Call(t, "result", id, "--json", "--patch", filepath.Join(t.TempDir(), "p")).Failure(t, 1, "UNSUPPORTED")
}

func TestMCPGivesThePatchAsAResource(t *testing.T) {
	t.Parallel()
	c := serveCheckouts(t)
	send := func(method, url, body string) string {
		request, _ := http.NewRequest(method, url, strings.NewReader(body))
		request.Header = http.Header{"Authorization": {"Bearer " + testkit.Key}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		defer response.Body.Close()
		content, err := io.ReadAll(response.Body)
		must(t, err)
		return string(content)
	}
	call := func(script string) (resource testkit.Object) {
		input, _ := json.Marshal("RUN " + script)
		reply := send("POST", c.URL+"/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+card(t, c.URL).Text("name")+`","arguments":{"input":`+string(input)+`}}}`)
		result := testkit.Decode(t, find(t, reply, `(\{.*)`)).Object("result")
		c.sh(t, find(t, result.Object("structuredContent").Text("hint"), "run: (.*)"))
		return result.List("content")[1]
	}
	wantContains(t, call("echo small >s").Object("resource").Text("text"), "+small")
	wantContains(t, send("GET", call("seq 1 20000 >l").Text("uri"), ""), "+20000")
	wantOutput(t, c.sh(t, "cat s; tail -n 1 l"), "small\n20000\n")
}
