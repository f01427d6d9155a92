//go:build unix

// Package reload tests relay reload and the [relay] table, through the binary.
package reload

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

type fixture struct {
	*testkit.Relay
	t    *testing.T
	work testkit.Workdir
}

// table is a capability that answers with word, and first waits if it is asked to hold.
func table(name, word string, settings ...string) string {
	script := `case $(cat) in *hold) cd "$WORK"; ` + testkit.Hold + `; cd "$OLDPWD";; esac; printf ` + word
	return fmt.Sprintf("[capabilities.%s]\ncommand = ['sh', '-c', '%s']\n%s\n", name, script, strings.Join(settings, "\n"))
}

func write(t *testing.T, dir, content string) string {
	t.Helper()
	path := filepath.Join(dir, "relay.toml")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func serve(t *testing.T, dir, config string) fixture {
	cmd := testkit.Command(t, "serve", "--port", "0", "--state-dir", filepath.Join(t.TempDir(), "state"), "--config", write(t, dir, config))
	cmd.Env = append(cmd.Env, "WORK="+dir)
	return fixture{testkit.StartRelay(t, cmd), t, testkit.Workdir(dir)}
}

func (f fixture) reload(config, want string) {
	f.t.Helper()
	write(f.t, string(f.work), config)
	r := f.Own(f.t, "reload").Reply(f.t)
	if got := fmt.Sprint(r["added"], r["changed"], r["removed"], r["needs_restart"]); got != want {
		f.t.Fatalf("the reload did %s, not %s", got, want)
	}
}

func (f fixture) call(capability string, args ...string) testkit.Result {
	f.t.Helper()
	return f.Call(f.t, append(args, "--json", "--capability", capability)...)
}

func (f fixture) expect(want, capability string, args ...string) testkit.Object {
	f.t.Helper()
	reply := f.call(capability, args...).Reply(f.t)
	if reply.Text("result") != want {
		f.t.Fatalf("%s of %s gave %v, not %q", args, capability, reply, want)
	}
	return reply
}

func (f fixture) detach(request string) string {
	f.t.Helper()
	return f.call("a", "ask", "--detach", request).Reply(f.t).Text("run_id")
}

func TestAChangedCapabilityKeepsItsWork(t *testing.T) {
	t.Parallel()
	limits := "max_concurrency = 1\nmax_queue = 4\n"
	f := serve(t, t.TempDir(), table("a", "old", limits))
	first := f.expect("old", "a", "ask", "--new-conversation", "hi")
	atRoot := testkit.Start(t, f.Caller(t, "ask", "--json", "hold"))
	f.work.Pids(t, 1)
	queued := f.detach("hi")

	changed := table("a", "new", limits, "files = true")
	f.reload(changed+table("b", "b"), "[b] [a] [] []")
	f.expect("b", "b", "ask", "hi")
	f.expect("old", "a", "result", first.Text("run_id"))
	f.reload(strings.Replace(changed, "concurrency = 1", "concurrency = 2", 1)+table("b", "b"), "[] [a] [] []")
	f.expect("new", "a", "result", "--wait", "20s", queued)
	f.expect("new", "a", "ask", "--conversation", first.Text("conversation_id"), "hi")
	f.work.Release(t)
	if reply := atRoot.Wait(t).Reply(t); reply.Text("result") != "old" {
		t.Errorf("the running work gave %v", reply)
	}
}

func TestARemovedCapabilityFinishesAndCanComeBack(t *testing.T) {
	t.Parallel()
	a := table("a", "a", "max_concurrency = 1", "max_queue = 1")
	f := serve(t, t.TempDir(), a+table("b", "b")+table("idle", "idle"))
	conversation := f.expect("a", "a", "ask", "--new-conversation", "hi").Text("conversation_id")
	running, queued := f.detach("hold"), f.detach("hi")
	f.work.Pids(t, 1)
	f.reload(table("b", "b"), "[] [] [a idle] []")
	f.call("a", "ask", "hi").Failure(t, 1, "NOT_FOUND")
	f.call("idle", "ask", "hi").Failure(t, 1, "NOT_FOUND")
	f.call("a", "result", "--wait", "20s", queued).Failure(t, 1, "NOT_FOUND")
	f.reload(a+table("b", "b"), "[a] [] [] []")
	f.reload(table("b", "b"), "[] [] [a] []")
	f.work.Release(t)
	f.expect("a", "a", "result", "--wait", "20s", running)
	if reply := f.Call(t, "result", "--json", running).Reply(t); reply.Text("result") != "a" {
		t.Errorf("at the root: %v", reply)
	}
	f.reload(a+table("b", "b"), "[a] [] [] []")
	f.expect("a", "a", "ask", "--conversation", conversation, "hi")
}

func TestABadFileChangesNothing(t *testing.T) {
	t.Parallel()
	f := serve(t, t.TempDir(), table("a", "old"))
	for bad, why := range map[string]string{
		"[capabilities.z]\ncommand = ['no-such-program']": "no-such-program",
		"[capabilities.A]\ncommand = ['cat']":             "cannot tell its name",
		"[relay]\nprot = 1":                               "unknown key relay.prot",
		"[relay]\nlan = 'yes'":                            "true or false",
		"[relay]\nmax_connections = 0":                    "at least 1",
		"[oops":                                           "line",
	} {
		write(t, string(f.work), table("a", "new")+table("b", "b")+bad)
		if failure := f.Own(t, "reload").Failure(t, 1, "INVALID_REQUEST"); !strings.Contains(failure.Text("message"), why) {
			t.Errorf("%q: %v", bad, failure)
		}
	}
	f.expect("old", "a", "ask", "hi")
	f.reload("[relay]\nname = 'team'\nport = 1\n"+table("a", "old"), "[] [] [] [name]")
}

func TestCheckoutsOutlastAReload(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	git := exec.Command("sh", "-c", "git init -q && echo x >notes && git add notes && git -c user.name=a -c user.email=a@b commit -qm first")
	if git.Dir = dir; git.Run() != nil {
		t.Fatal("cannot make a repository")
	}
	editor := func(word string, settings ...string) string {
		return table("a", word+` >>notes; cat notes | tr -d "\n"`, settings...)
	}
	f := serve(t, dir, editor("1", "worktree = true"))
	conversation := f.expect("x1", "a", "ask", "--new-conversation", "hi").Text("conversation_id")
	running := f.detach("hold")
	f.work.Pids(t, 1)
	f.reload(editor("2", "worktree = true", "setup = ['true']"), "[] [a] [] []")
	f.expect("x12", "a", "ask", "--conversation", conversation, "hi")
	f.reload(table("a", "plain"), "[] [a] [] []")
	f.expect("plain", "a", "ask", "hi")
	f.reload(editor("3", "worktree = true"), "[] [a] [] []")
	f.expect("x123", "a", "ask", "--conversation", conversation, "hi")
	f.work.Release(t)
	f.expect("x1", "a", "result", "--wait", "20s", running)
}

func TestTheRelayTableStandsInForFlags(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	config := write(t, dir, `[relay]
name = "team"
port = 1
state_dir = "state"
drain_timeout = 5
tls = true
no_shared_key = false
access_key = "`+testkit.Key+`"
trusted_proxy = ["127.0.0.2", "127.0.0.3/32"]
`+table("a", "a")+table("b", "b"))
	if found := testkit.Run(t, testkit.Command(t, "doctor", "--port", "0", "--config", config)).Stdout; !strings.Contains(found, filepath.Join(dir, "state")) {
		t.Errorf("doctor did not check the table's state folder:\n%s", found)
	}
	relay := testkit.Serve(t, "--config", config, "--no-tls")
	status := testkit.Run(t, testkit.Command(t, "status", "--json", "--state-dir", filepath.Join(dir, "state"))).Reply(t)
	if status.Text("name") != "team" || !strings.HasPrefix(relay.URL, "http://") || strings.HasSuffix(relay.URL, ":1") {
		t.Errorf("it serves %v on %s", status, relay.URL)
	}
	write(t, dir, "[relay]\nmodel = 'x'\n"+table("a", "a"))
	if refused := testkit.Run(t, testkit.Command(t, "serve", "--port", "0", "--config", config)).Stderr; !strings.Contains(refused, "line 2: unknown key relay.model") {
		t.Errorf("a key of a capability in [relay]: %s", refused)
	}
}

func TestPrestartedProcessesGoOnlyWithTheirSettings(t *testing.T) {
	t.Parallel()
	early := "[capabilities.a]\ncommand = ['sh', '-c', 'echo $$ >>pids; cat']\nprestart = 1\n"
	f := serve(t, t.TempDir(), early)
	waiting := f.work.Pids(t, 1)[0]
	if f.reload(early+table("b", "b"), "[b] [] [] []"); !waiting.Alive() {
		t.Error("an unchanged capability lost its process")
	}
	f.reload(early+"description = 'new'\n", "[] [a] [b] []")
	testkit.Gone(t, waiting)
	f.work.Pids(t, 2)
}
