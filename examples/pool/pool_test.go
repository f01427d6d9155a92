package example_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"relay/internal/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

const script = `in=$(cat); case $in in *hold) ` + testkit.Hold + `;; esac; printf '%.200s' "$in"`

type pool struct {
	*testkit.Relay
	t     *testing.T
	nodes map[string]*testkit.Relay
	dirs  map[string]testkit.Workdir
}

func startPool(t *testing.T) pool {
	t.Parallel()
	p := pool{t: t, nodes: map[string]*testkit.Relay{}, dirs: map[string]testkit.Workdir{}}
	probe, err := net.Listen("tcp", "127.0.0.2:0")
	if err != nil {
		testkit.Lacking(t, err.Error())
	}
	address := probe.Addr().String()
	probe.Close()
	haproxy := exec.Command(testkit.Need(t, "haproxy"), "-f", "haproxy.cfg")
	haproxy.Env = []string{"POOL_ADDRESS=" + address}
	for _, name := range []string{"a", "b", "c"} {
		p.nodes[name], p.dirs[name] = testkit.ServeScript(t, script, "--node", name, "--trusted-proxy", "127.0.0.1", "--max-queue", "20", "--drain-timeout", "2m")
		haproxy.Env = append(haproxy.Env, "NODE_"+strings.ToUpper(name)+"="+strings.TrimPrefix(p.nodes[name].URL, "http://"))
	}
	p.Relay = &testkit.Relay{Process: testkit.Start(t, haproxy), URL: "http://" + address}
	testkit.Eventually(t, "haproxy answers", func() bool {
		if p.Exited() {
			t.Fatal(p.Stderr)
		}
		return p.Call(t, "list").Code == 0
	})
	return p
}

func nodeOf(reply testkit.Object) string { return reply.Text("run_id")[4:5] }

func (p pool) ask(args ...string) testkit.Object {
	p.t.Helper()
	return p.Call(p.t, append([]string{"ask", "--json"}, args...)...).Reply(p.t)
}

func (p pool) post(url, body string, headers ...string) testkit.Object {
	p.t.Helper()
	request, _ := http.NewRequest("POST", url, strings.NewReader(body))
	for pair := range slices.Chunk(append(headers, "Authorization", "Bearer "+testkit.Key, "X-Relay-Caller-Id", "tester"), 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		p.t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return testkit.Decode(p.t, string(text))
}

// spread returns the nodes that some new work goes to, with ? for a failure.
func (p pool) spread() string {
	var nodes []string
	for range 12 {
		if reply := p.post(p.URL+"/v1/invoke", `{"input":"x"}`); reply["result"] == "x" {
			nodes = append(nodes, nodeOf(reply))
		} else {
			nodes = append(nodes, "?")
		}
	}
	slices.Sort(nodes)
	return strings.Join(slices.Compact(nodes), "")
}

func TestNewWorkSpreadsAndTheRestFindsItsNode(t *testing.T) {
	p := startPool(t)
	if got := p.spread(); got != "abc" {
		t.Errorf("new work went to %s", got)
	}
	for i := range 3 {
		key := fmt.Sprint("--idempotency-key=", i)
		first := p.ask("--new-conversation", key, "one")
		id, conversation := first.Text("run_id"), first.Text("conversation_id")
		for what, reply := range map[string]testkit.Object{
			"a repeat":  p.ask("--new-conversation", key, "one"),
			"a look-up": p.Call(t, "result", id, "--json").Reply(t),
		} {
			if reply["run_id"] != id {
				t.Errorf("%s of %s got %v", what, id, reply)
			}
		}
		if got := p.Call(t, "result", id, "--stream").Stdout; got != "one\n" {
			t.Errorf("the stream had %q", got)
		}
		a2a := p.post(p.URL+"/a2a", `{"jsonrpc":"2.0","id":1,"method":"GetTask","params":{"id":"`+id+`"}}`)
		for what, reply := range map[string]testkit.Object{
			"a follow-up": p.ask("--conversation", conversation, "two"),
			"a fork":      p.ask("--fork", conversation, "two"),
			"a long body": p.post(p.URL+"/v1/invoke", `{"input":"`+strings.Repeat("x", 1<<20-100)+`","conversation_id":"`+conversation+`"}`),
		} {
			if !strings.Contains(reply.Text("result"), "User: one") || a2a.Object("result")["id"] != id {
				t.Errorf("%s of %s got %v, and A2A %v", what, conversation, reply, a2a)
			}
		}
	}
}

func TestADrainingNodeFinishesItsWorkAndGetsNoMore(t *testing.T) {
	p := startPool(t)
	held := p.ask("--detach", "--idempotency-key", "k", "hold")
	node := nodeOf(held)
	p.dirs[node].Pids(t, 1)
	p.nodes[node].Signal(t, syscall.SIGTERM)
	testkit.Eventually(t, "the others get all new work", func() bool { return p.spread() == strings.Replace("abc", node, "", 1) })
	if again := p.ask("--detach", "--idempotency-key", "k", "hold"); again["run_id"] != held["run_id"] {
		t.Errorf("a repeat got %v", again)
	}
	watching := testkit.Start(t, p.Caller(t, "result", "--json", "--stream", held.Text("run_id")))
	testkit.Eventually(t, "the stream is open", func() bool { return watching.Stdout.String() != "" })
	p.dirs[node].Release(t)
	if got := watching.Wait(t); !strings.Contains(got.Stdout, `"result":"hold"`) {
		t.Errorf("got %+v", got)
	}
}

func TestLosingANodeFailsOnlyItsRunsAndRepeatsNothing(t *testing.T) {
	p := startPool(t)
	runs := map[string]string{}
	for i := 0; len(runs) < 3 && i < 30; i++ {
		runs[nodeOf(p.post(p.URL+"/v1/runs", `{"input":"hold"}`, "Idempotency-Key", fmt.Sprint(i)))] = fmt.Sprint(i)
	}
	idOn := func(node string) string {
		return p.post(p.URL+"/v1/runs", `{"input":"hold"}`, "Idempotency-Key", runs[node]).Text("run_id")
	}
	lost, kept := idOn("a"), idOn("b")
	waiting := testkit.Start(t, p.Caller(t, "result", "--json", lost))
	time.AfterFunc(200*time.Millisecond, func() { _ = p.nodes["a"].Cmd.Process.Kill() })
	if got := p.post(p.URL+"/v1/invoke", `{"input":"hold"}`, "Idempotency-Key", runs["a"]); got.Object("error")["code"] != "NODE_UNAVAILABLE" {
		t.Errorf("a call that was under way got %v", got)
	}
	waiting.Wait(t).Failure(t, 1, "NODE_UNAVAILABLE")
	testkit.Eventually(t, "the others get all new work", func() bool { return p.spread() == "bc" })

	// Straight to another node is where a proxy that had lost its table would send it.
	for url, want := range map[string]string{p.URL: "NODE_UNAVAILABLE", p.nodes["b"].URL: "OUTCOME_UNKNOWN"} {
		if got := p.post(url+"/v1/runs", `{"input":"hold"}`, "Idempotency-Key", runs["a"], "X-Relay-Resend-Age", "0.001"); got.Object("error")["code"] != want {
			t.Errorf("want %s, got %v", want, got)
		}
	}
	p.dirs["b"].Release(t)
	p.Call(t, "result", "--json", kept).Reply(t)
}
