package protocols_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
)

// eachMCPWay connects through relay mcp, and to the relay's own /mcp.
func eachMCPWay(t *testing.T, relay *testkit.Relay, test func(*testing.T, *mcp.ClientSession)) {
	t.Run("stdio", func(t *testing.T) { test(t, connect(t, &mcp.CommandTransport{Command: relay.Caller(t, "mcp")})) })
	t.Run("http", func(t *testing.T) { test(t, connect(t, overHTTP(relay.URL, testkit.Key))) })
}

// readPages joins an answer's pages.
func readPages(t *testing.T, session *mcp.ClientSession, tool string, arguments testkit.Object) string {
	t.Helper()
	var whole strings.Builder
	for {
		result := must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments}))
		text := result.Content[0].(*mcp.TextContent).Text
		if result.IsError || len(text) > 10_000 {
			t.Fatalf("a page of %d bytes: %.500s", len(text), text)
		}
		page := testkit.Decode(t, text)
		if encoded := page.Text("result_base64"); encoded != "" {
			whole.Write(must(base64.StdEncoding.DecodeString(encoded)))
		} else {
			whole.WriteString(page.Text("result"))
		}
		if page["next_offset"] == nil {
			return whole.String()
		}
		tool, arguments = "relay_result", testkit.Object{"run_id": page["run_id"], "offset": page["next_offset"]}
	}
}

func TestMCPPagesJoinUpExactly(t *testing.T) {
	t.Parallel()
	words := strings.Repeat("é\"\\\x01<😀\n.", 3000)
	value := `["` + strings.Repeat("long ", 5000) + `"]`
	eachMCPWay(t, testkit.Serve(t, "--", "cat"), func(t *testing.T, session *mcp.ClientSession) {
		for want, arguments := range map[string]testkit.Object{
			"short":        {"input": "short"},
			words:          {"input": words},
			words + "\xff": {"input_base64": []byte(words + "\xff")},
			value:          {"input": value, "output_schema": testkit.Object{"type": "array"}},
		} {
			if got := readPages(t, session, "cat", arguments); got != want {
				t.Errorf("got %d bytes, want %d: %.60q", len(got), len(want), got)
			}
		}
		mismatch := testkit.Object{"input": words + "the end", "output_schema": testkit.Object{"type": "array"}}
		failed := must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "cat", Arguments: mismatch})).Content[0].(*mcp.TextContent).Text
		if len(failed) > 10_000 || !strings.Contains(failed, "the end") || !strings.Contains(failed, "SCHEMA_MISMATCH") {
			t.Errorf("a failure of %d bytes: %.500s", len(failed), failed)
		}
		id := use(t, session, "cat", testkit.Object{"input": words})["run_id"]
		for _, offset := range []any{-1, 1, len(words) + 1, "next"} {
			contains(t, use(t, session, "relay_result", testkit.Object{"run_id": id, "offset": offset}), "INVALID_REQUEST")
		}
	})
}

func TestMCPToolsFollowTheParametersAndReturnJSON(t *testing.T) {
	t.Parallel()
	config := filepath.Join(t.TempDir(), "relay.toml")
	agentlab.WriteFile(t, config, `[capabilities.chart]
command = ["printf", '{"region":"%s","weeks":%s,"files":%s}', "{region}", "{weeks}", "{files}"]
[capabilities.chart.params]
region = { type = "string", enum = ["eu", "us"], description = "Sales region" }
weeks = { type = "integer", minimum = 1, default = 4 }
files = { type = "boolean", default = false }
`)
	eachMCPWay(t, testkit.Serve(t, "--config", config), func(t *testing.T, session *mcp.ClientSession) {
		contains(t, must(session.ListTools(t.Context(), nil)).Tools[0].InputSchema, `"required":["region"]`, `"output_schema"`,
			`"region":{"description":"Sales region","enum":["eu","us"],"type":"string"}`,
			`"weeks":{"default":4,"minimum":1,"type":"integer"}`, `"param_files":{"default":false,"type":"boolean"}`)
		for arguments, want := range map[string]string{
			`{"region":"eu","weeks":null,"output_schema":{"type":"object"}}`:                 `"json":{"files":false,"region":"eu","weeks":4}`,
			`{"region":"us","weeks":2,"param_files":true,"output_schema":{"type":"object"}}`: `"json":{"files":true,"region":"us","weeks":2}`,
			`{"region":"eu","output_schema":{"type":"array"}}`:                               "SCHEMA_MISMATCH",
			`{}`:                        `"param":"region"`,
			`{"region":"mars"}`:         `"param":"region"`,
			`{"region":"eu","weeks":0}`: `"param":"weeks"`,
			`{"region":"eu","week":1}`:  `"param":"week"`,
		} {
			contains(t, use(t, session, "chart", testkit.Decode(t, arguments)), want)
		}
	})
}

func TestMCPGivesImagesAsImagesAndFilesAsResources(t *testing.T) {
	t.Parallel()
	const png = `\211PNG\r\n\032\n`
	relay, _ := testkit.ServeScript(t, `cd "$RELAY_OUTPUT_DIR"; printf '`+png+`' >a.png; seq 2000 >>a.png; echo small >b.txt; seq 20000 >'c d.csv'; printf '`+png+`'`, "--name", "draw", "--files")
	eachMCPWay(t, relay, func(t *testing.T, session *mcp.ClientSession) {
		content := must(session.CallTool(t.Context(), &mcp.CallToolParams{Name: "draw", Arguments: testkit.Object{"input": ""}})).Content
		if len(content) != 5 {
			t.Fatalf("got %s", must(json.Marshal(content)))
		}
		contains(t, content[1], `"type":"image"`, `"image/png"`, `"iVBORw0KGgo="`)
		contains(t, string(content[2].(*mcp.ImageContent).Data), "PNG", "\n2000\n")
		contains(t, content[3].(*mcp.EmbeddedResource).Resource.Text, "small")
		linked := must(session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: content[4].(*mcp.ResourceLink).URI})).Contents[0]
		contains(t, linked.Text+string(linked.Blob), "\n20000\n")
	})
	contains(t, use(t, connect(t, overHTTP(relay.URL, testkit.Key)), "draw", testkit.Object{"input": "", "files": []string{"a"}}), "UNSUPPORTED", "relay mcp")
}

func TestTheMCPHintForFilesWorksAsPrinted(t *testing.T) {
	t.Parallel()
	config := filepath.Join(t.TempDir(), "relay.toml")
	agentlab.WriteFile(t, config, "[capabilities.cat]\ncommand=['cat']\n[capabilities.make]\nfiles=true\ncommand=['sh','-c','echo made >$RELAY_OUTPUT_DIR/a']\n")
	relay := testkit.Serve(t, "--config", config)
	eachMCPWay(t, relay, func(t *testing.T, session *mcp.ClientSession) {
		_, command, _ := strings.Cut(use(t, session, "make", testkit.Object{"input": ""}).Text("hint"), "run: relay ")
		shell := exec.Command("sh", "-ec", `"$0" `+command+"; cat DIR/a", testkit.Binary(t))
		shell.Env, shell.Dir = append(testkit.Command(t).Env, "RELAY_CALLER_ID=tester"), t.TempDir()
		if got := testkit.Run(t, shell); !strings.Contains(got.Stdout, "made") {
			t.Errorf("%s: %+v", command, got)
		}
	})
}

//nolint:staticcheck // roots are deprecated, and still how clients name their folders
func TestMCPPathsStayInsideTheRootsAndTheWorkingFolder(t *testing.T) {
	t.Parallel()
	relay, _ := testkit.ServeScript(t, `cat "$RELAY_INPUT_DIR"/* | tee "$RELAY_OUTPUT_DIR/joined"`, "--name", "join", "--files")
	here, root, outside := t.TempDir(), t.TempDir(), t.TempDir()
	for path, content := range map[string]string{here + "/a": "1", root + "/b": "2", outside + "/c": "3", here + "/.config/openagentrelay/key": "4"} {
		agentlab.WriteFile(t, path, content)
	}
	if err := os.Symlink(outside, here+"/link"); err != nil {
		t.Fatal(err)
	}
	cmd := relay.Caller(t, "mcp")
	cmd.Dir, cmd.Env = here, append(cmd.Env, "XDG_CONFIG_HOME="+here+"/.config")
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
	client.AddRoots(&mcp.Root{URI: "file://" + root})
	session := must(client.Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, nil))
	defer session.Close()
	join := func(dir string, files ...string) testkit.Object {
		return use(t, session, "join", testkit.Object{"input": "", "files": files, "output_dir": dir})
	}

	contains(t, join(here+"/out", "a", root+"/b"), `"result":"12"`)
	contains(t, join("", "a", "./a"), "./a", "the same name")
	for _, path := range []string{outside + "/c", "../" + filepath.Base(outside) + "/c", "link/c", ".config/openagentrelay/key", "missing", "."} {
		contains(t, join("", path), "LOCAL_ERROR")
	}
	for _, dir := range []string{outside, "..", here + "/link/new", ".git/hooks", ".claude"} {
		if got := join(dir, "a"); got["run_id"] != nil || got.Object("error").Text("code") != "LOCAL_ERROR" {
			t.Errorf("saving in %s: %v", dir, got)
		}
	}
	second := join(here+"/out", "a")
	contains(t, second, "do not ask again")
	use(t, session, "relay_result", testkit.Object{"run_id": second["run_id"], "output_dir": root + "/new"})
	if got := string(must(os.ReadFile(here+"/out/joined"))) + " " + string(must(os.ReadFile(root+"/new/joined"))); got != "12 1" {
		t.Errorf("saved %q", got)
	}
}

func TestMCPSendsTheCheckoutsChanges(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "git")
	dir := t.TempDir()
	setUp := exec.Command("sh", "-ec", `git init -q published; cd published; echo old >a; git add a; git -c user.name=Ann -c user.email=ann@example.com commit -qm one
		git clone -q . ../own; mkdir ../own/sub; echo new >../own/a`)
	setUp.Dir, setUp.Env = dir, testkit.Command(t).Env
	if got := testkit.Run(t, setUp); got.Code != 0 {
		t.Fatal(got.Stderr)
	}
	relay := testkit.Serve(t, "--worktree", "--dir", dir+"/published", "--", "cat", "a")
	for folder, want := range map[string]string{"/own": `"result":"new"`, "/own/sub": "which is outside"} {
		cmd := relay.Caller(t, "mcp")
		cmd.Dir = dir + folder
		contains(t, use(t, connect(t, &mcp.CommandTransport{Command: cmd}), "cat", testkit.Object{"input": "", "with_changes": true}), want)
	}
}

func TestToolNamesStayWhileARelaySleeps(t *testing.T) {
	t.Parallel()
	home := "HOME=" + t.TempDir()
	relays := map[string]*testkit.Relay{}
	for _, name := range []string{"ann", "bob"} {
		relays[name] = testkit.Serve(t, "--name", "codex", "--", "echo", name)
		login := testkit.Command(t, "login", name, "--json")
		login.Env, login.Stdin = append(login.Env, home), strings.NewReader(relays[name].URL+"/#key="+testkit.Key)
		testkit.Run(t, login).Reply(t)
	}
	relays["ann"].Signal(t, os.Kill)
	relays["ann"].Wait(t)
	cmd := testkit.Command(t, "mcp")
	cmd.Env = append(cmd.Env, home)
	session := connect(t, &mcp.CommandTransport{Command: cmd})
	if got := toolNames(t, session); got != "bob_codex" {
		t.Errorf("the tools are %s", got)
	}
	contains(t, must(session.ListTools(t.Context(), nil)).Tools[0].Description, `relay "bob"`)
}

func TestADroppedMCPCallStopsItsRunOnlyWhereThatMeansCancel(t *testing.T) {
	for version, want := range map[string]string{"2025-06-18": "succeeded", "2026-07-28": "cancelled"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			relay, dir := testkit.ServeScript(t, `echo "$RELAY_RUN_ID" >id; `+testkit.Hold, "--name", "hold")
			meta := ""
			if want == "cancelled" {
				meta = fmt.Sprintf(`"_meta":{"io.modelcontextprotocol/protocolVersion":%q,"io.modelcontextprotocol/clientCapabilities":{}},`, version)
			}
			ctx, drop := context.WithCancel(t.Context())
			defer drop()
			request := must(http.NewRequestWithContext(ctx, "POST", relay.URL+"/mcp",
				strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{`+meta+`"name":"hold","arguments":{"input":""}}}`)))
			request.Header = http.Header{
				"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
				"Mcp-Protocol-Version": {version}, "Mcp-Method": {"tools/call"}, "Mcp-Name": {"hold"},
			}
			var calling sync.WaitGroup
			calling.Go(func() {
				if response, err := bearer(testkit.Key).RoundTrip(request); err == nil {
					_, _ = io.Copy(io.Discard, response.Body)
					response.Body.Close()
				}
			})
			pids := dir.Pids(t, 1)
			drop()
			calling.Wait()
			if want == "succeeded" {
				time.Sleep(300 * time.Millisecond) // time for a wrong cancellation to land
				dir.Release(t)
			}
			testkit.Gone(t, pids...)
			id := string(must(os.ReadFile(filepath.Join(string(dir), "id"))))
			contains(t, use(t, connect(t, overHTTP(relay.URL, testkit.Key)), "relay_result", testkit.Object{"run_id": id}), `"status":"`+want+`"`)
		})
	}
}
