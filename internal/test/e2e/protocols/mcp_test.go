package protocols_test

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
)

func connect(t *testing.T, transport mcp.Transport) *mcp.ClientSession {
	session := must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil))
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func overHTTP(url, key string) mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: &http.Client{Transport: bearer(key)}}
}

func use(t *testing.T, session *mcp.ClientSession, tool string, arguments testkit.Object) testkit.Object {
	result := must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments}))
	outcome := testkit.Object(result.StructuredContent.(map[string]any))
	if result.IsError != (outcome["error"] != nil) {
		t.Errorf("isError is %v for %v", result.IsError, outcome)
	}
	return outcome
}

func toolNames(t *testing.T, session *mcp.ClientSession) string {
	var names []string
	for _, tool := range must(session.ListTools(t.Context(), nil)).Tools {
		if tool.Annotations != nil && tool.Annotations.ReadOnlyHint {
			tool.Name += "(read-only)"
		}
		if !strings.HasPrefix(tool.Name, "relay_") {
			names = append(names, tool.Name)
		}
	}
	return strings.Join(names, " ")
}

func TestTheJavaScriptMCPClient(t *testing.T) {
	t.Parallel()
	relay, _ := testkit.ServeScript(t, obey, "--name", "echo", "--description", "Says it back", "--share-stderr")
	node(t, "mcp.mjs", "URL="+relay.URL)
	node(t, "mcp.mjs", "URL="+relay.URL, "RELAY="+testkit.Binary(t))
}

func TestALongMCPCallReturnsItsRunAndACancelledOneStopsIt(t *testing.T) {
	for _, way := range []string{"stdio", "http"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			open := func(wait string) (*mcp.ClientSession, testkit.Workdir) {
				relay, dir := testkit.ServeScript(t, obey, "--name", "echo", "--mcp-wait", wait)
				if way == "http" {
					return connect(t, overHTTP(relay.URL, testkit.Key)), dir
				}
				return connect(t, &mcp.CommandTransport{Command: relay.Caller(t, "mcp", "--wait", wait)}), dir
			}
			session, dir := open("0.2")
			kept, stopped := use(t, session, "echo", testkit.Object{"input": "hold"}), use(t, session, "echo", testkit.Object{"input": "hold"})
			contains(t, kept, `"status":"running"`, "relay_result")
			contains(t, use(t, session, "relay_cancel", testkit.Object{"run_id": stopped["run_id"]}), `"status":"cancelled"`)
			dir.Release(t)
			testkit.Eventually(t, "the run is collected", func() bool {
				return use(t, session, "relay_result", testkit.Object{"run_id": kept["run_id"]})["result"] == "first\nhold"
			})
			contains(t, use(t, session, "relay_result", testkit.Object{"run_id": "run_unknown"}), "RUN_NOT_FOUND", "hint")
			contains(t, use(t, session, "echo", nil), "INVALID_REQUEST")

			session, dir = open("10m")
			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				_, _ = session.CallTool(ctx, &mcp.CallToolParams{Name: "echo", Arguments: testkit.Object{"input": "hold"}})
			}()
			pids := dir.Pids(t, 1)
			cancel()
			testkit.Gone(t, pids...)
		})
	}
}

func TestMCPOffersWhatTheKeysAreForAndSkipsWhatIsDown(t *testing.T) {
	t.Parallel()
	config, home := filepath.Join(t.TempDir(), "relay.toml"), t.TempDir()
	agentlab.WriteFile(t, config, "[capabilities.cat]\ncommand=['cat']\ndeclare_read_only=true\n[capabilities.secret]\ncommand=['cat']\n")
	team, gone := testkit.Serve(t, "--state-dir", t.TempDir(), "--config", config), testkit.Serve(t, "--name", "gone", "--", "cat")
	legacy, scoped := new(testkit.Legacy).Start(t), team.Invite(t, "scoped", "--capability", "cat").URL
	atHome := func(args ...string) *exec.Cmd {
		cmd := testkit.Command(t, args...)
		cmd.Env = append(cmd.Env, "HOME="+home)
		return cmd
	}
	key := "/#key=" + testkit.Key
	for name, link := range map[string]string{"team": scoped, "gone": gone.URL + key, "old": legacy.URL + key, "solo": testkit.Serve(t, "--", "cat").URL + key} {
		login := atHome("login", name, "--json")
		login.Stdin = strings.NewReader(link)
		testkit.Run(t, login).Reply(t)
	}
	gone.Signal(t, os.Kill)
	gone.Wait(t)
	session := connect(t, &mcp.CommandTransport{Command: atHome("mcp")})
	if got := toolNames(t, session); got != "legacy solo_cat team_cat(read-only)" {
		t.Errorf("the tools are %s", got)
	}
	contains(t, use(t, session, "legacy", testkit.Object{"input": "hi"}), `"result":"hi"`)
	for key, want := range map[string]string{testkit.LinkKey(scoped): "cat(read-only)", testkit.Key: "cat(read-only) secret"} {
		if got := toolNames(t, connect(t, overHTTP(team.URL, key))); got != want {
			t.Errorf("the tools are %s, want %s", got, want)
		}
	}

	before := len(legacy.Requests())
	testkit.Run(t, atHome("mcp", "--target", legacy.URL, "--target", team.URL)).Failure(t, 1, "LOCAL_ERROR")
	if session := connect(t, &mcp.CommandTransport{Command: atHome("mcp", "--target", legacy.URL, "--target", "solo")}); toolNames(t, session) != "cat" {
		t.Error("RELAY_ACCESS_KEY was used for one of several targets")
	}
	for _, request := range legacy.Requests()[before:] {
		if request.Header.Get("Authorization") != "" {
			t.Errorf("a key went with %s", request.Path)
		}
	}
}

func TestMCPRefusesOtherOriginsAndLargeBodies(t *testing.T) {
	t.Parallel()
	relay := testkit.Serve(t, "--max-request-bytes", "100", "--", "cat")
	call := func(input string) string {
		return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"cat","arguments":{"input":"` + input + `"}}}`
	}
	contains(t, post(t, relay.URL+"/mcp", call("hi"), "Origin", relay.URL), "200 ", `"result":"hi"`)
	contains(t, post(t, relay.URL+"/mcp", call("hi"), "Origin", "http://elsewhere.test"), "403 ")
	contains(t, post(t, relay.URL+"/mcp", call(strings.Repeat("x", 101))), "REQUEST_TOO_LARGE", `"isError":true`)
	contains(t, post(t, relay.URL+"/mcp", call(strings.Repeat("x", 20000))), "413 ")
}
