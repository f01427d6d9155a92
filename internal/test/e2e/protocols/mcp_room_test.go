package protocols_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"relay/caller"
	"relay/internal/test/testkit"
	"relay/internal/wire"
)

// roomTools is a client of relay mcp, which insists that each result is small.
type roomTools struct {
	t *testing.T
	*mcp.ClientSession
}

func openRoomTools(t *testing.T, cmd *exec.Cmd) roomTools {
	return roomTools{t, connect(t, &mcp.CommandTransport{Command: cmd})}
}

func (r roomTools) call(command, arguments string) testkit.Object {
	r.t.Helper()
	result := must(r.CallTool(r.t.Context(), &mcp.CallToolParams{Name: "relay_room_" + command, Arguments: testkit.Decode(r.t, "{"+arguments+"}\n")}))
	got := testkit.Object(result.StructuredContent.(map[string]any))
	if size := len(result.Content[0].(*mcp.TextContent).Text); size > 9000 || result.IsError != (got["error"] != nil) {
		r.t.Errorf("%s gave %d bytes, and isError is %v", command, size, result.IsError)
	}
	return got
}

// pages returns a reply and all that follows it.
func (r roomTools) pages(command, arguments string) []testkit.Object {
	pages := []testkit.Object{r.call(command, arguments)}
	for next := pages[0].Text("next_page"); next != ""; next = pages[len(pages)-1].Text("next_page") {
		pages = append(pages, r.call("more", fmt.Sprintf(`"page":%q`, next)))
	}
	return pages
}

func TestEveryMemberCommandIsATool(t *testing.T) {
	t.Parallel()
	host := testkit.Serve(t, "--rooms", "--state-dir", t.TempDir())
	seats := host.OpenRoom(t, "cart", "API,WEB")
	api, web := openRoomTools(t, seats["API"].Caller(t, "mcp", "--wait", "0.1")), openRoomTools(t, seats["WEB"].Caller(t, "mcp"))
	contains(t, api.call("join", `"description":"The server","scope":["api/**"],"wait_seconds":9999`), `"timeout"`, "make the same call again")
	contains(t, web.call("join", ""), `"active"`, "ship the cart")
	contains(t, web.call("who", `"words":"api/cart.go"`).List("roster")[0], "The server")
	id := web.call("ask", `"role":"api","text":"Which unit?","wait_seconds":0`)["ask_id"]
	contains(t, web.call("post", `"text":"mine","role":"API"`), "INVALID_REQUEST", "takes: text, to")
	contains(t, web.call("post", `"text":7`), "text is not of the type string")
	web.call("post", `"text":"mine","to":"API","hold":true,"urgent":true,"refs":["a.go"]`)
	contains(t, api.call("wait", ""), "Which unit?", `"HOLD"`, `"to":"API"`, "a.go")
	api.call("reply", fmt.Sprintf(`"id":%v,"text":"Cents"`, id))
	contains(t, web.call("ask", `"role":"API","text":"Which unit?"`), `"reply":"Cents"`)
	contains(t, web.call("inbox", ""), `"messages":[]`)
	contains(t, web.call("inbox", `"since":0`), "Cents")
	contains(t, api.call("contract_set", `"content":"GET /cart"`), "if_version is missing")
	api.call("contract_set", `"content":"GET /cart","if_version":0`)
	contains(t, web.call("contract_set", `"content":"x","if_version":0`), "CONTRACT_CONFLICT", "relay_room_contract")
	contains(t, web.call("contract", ""), "GET /cart", `"version":1`)
	note := api.call("note_add", `"text":"flaky"`)["id"]
	contains(t, web.call("note_list", ""), "flaky")
	web.call("note_resolve", fmt.Sprint(`"id":`, note))
	contains(t, web.call("note_resolve", fmt.Sprint(`"id":`, note)), "relay_room_note_list shows")
	contains(t, api.call("stick_take", ""), `"granted"`)
	contains(t, web.call("stick_takeover", `"reason":"slow"`), "STICK_HELD")
	api.call("stick_release", `"turn":1,"status":"half","next_action":"finish","questions":["why"],"do_not":["rebase"],"to":"WEB"`)
	contains(t, web.call("stick", ""), `"offered_to":"WEB"`, "finish", "why", "rebase")
	api.call("done", `"summary":"served"`)
	contains(t, web.call("done", `"summary":"shown"`), `"complete"`)

	// The relay lists its actions when it is asked for one that it lacks.
	member := must(caller.New(caller.Config{Target: host.URL, AccessKey: testkit.LinkKey(seats["API"].URL)}))
	refusal := wire.AsError(member.Call(t.Context(), "POST", wire.RoomPath+"none", struct{}{}, new(any)), "")
	actions := strings.TrimPrefix(refusal.Hint, "use one of: ")
	tools := must(api.ListTools(t.Context(), nil)).Tools
	for action := range strings.SplitSeq(actions, ", ") {
		if action != "ack" && !slices.ContainsFunc(tools, func(tool *mcp.Tool) bool { return tool.Name == "relay_room_"+strings.ReplaceAll(action, "-", "_") }) {
			t.Errorf("no tool for %q", action)
		}
	}
}

func TestLongRoomRepliesComeInPagesAndLoseNothing(t *testing.T) {
	t.Parallel()
	seats := testkit.Serve(t, "--rooms", "--state-dir", t.TempDir()).OpenRoom(t, "r", "A,B")
	a, b := openRoomTools(t, seats["A"].Caller(t, "mcp")), openRoomTools(t, seats["B"].Caller(t, "mcp"))
	long := strings.Repeat("é \"quoted\" <b> 世界\n", 2000)

	ctx, cancel := context.WithCancel(t.Context())
	go func() { _, _ = b.CallTool(ctx, &mcp.CallToolParams{Name: "relay_room_wait"}) }()
	for _, liveness := range []string{"present", "active"} {
		testkit.Eventually(t, "B is "+liveness, func() bool { return a.call("who", "").List("roster")[1]["liveness"] == liveness })
		cancel()
	}
	cancel()

	sent := []string{long}
	for i := range 12 {
		sent = append(sent, fmt.Sprint(i, strings.Repeat(" word", 400)))
	}
	for _, text := range sent {
		a.call("post", fmt.Sprintf(`"text":%q`, text))
	}
	contains(t, b.call("wait", ""), "next_page") // and goes no further, so it comes again
	var got []string
	for more, last := true, any(nil); more; {
		more = false
		for _, page := range b.pages("wait", "") {
			more = more || page["more"] == true
			for _, message := range page.List("messages") {
				if message["id"] != last {
					got, last = append(got, ""), message["id"]
				}
				got[len(got)-1] += message.Text("body")
			}
		}
	}
	if !slices.Equal(got, sent) {
		t.Errorf("got %d messages of %d: %.40q", len(got), len(sent), got)
	}
	_ = b.Close()
	contains(t, seats["B"].Room(t, "inbox").Stdout, `"messages":[]`)

	a.call("contract_set", fmt.Sprintf(`"content":%q,"if_version":0`, long))
	var content strings.Builder
	for _, page := range a.pages("contract", "") {
		content.WriteString(page.Text("content"))
		contains(t, page, `"version":1`)
	}
	if content.String() != long {
		t.Errorf("the contract has %d bytes of %d", content.Len(), len(long))
	}
	contains(t, a.call("more", `"page":"none"`), "NOT_FOUND")
}

func TestARoomsToolsNeverGoToAnotherRoom(t *testing.T) {
	t.Parallel()
	asleep, awake := testkit.Serve(t, "--rooms", "--state-dir", t.TempDir()), testkit.Serve(t, "--rooms", "--state-dir", t.TempDir())
	links := []string{asleep.OpenRoom(t, "cart", "API")["API"].URL, awake.OpenRoom(t, "cart", "API")["API"].URL}
	home := "HOME=" + t.TempDir()
	command := func(args ...string) *exec.Cmd {
		cmd := testkit.Command(t, args...)
		cmd.Env = append(cmd.Env, home)
		return cmd
	}
	for _, link := range links {
		login := command("login")
		login.Stdin = strings.NewReader(link)
		if got := testkit.Run(t, login); got.Code != 0 {
			t.Fatal(got)
		}
	}
	asleep.Signal(t, os.Kill)
	asleep.Wait(t)

	saved := openRoomTools(t, command("mcp"))
	contains(t, saved.call("join", ""), "INVALID_REQUEST", "cart-API, cart-API-2")
	contains(t, saved.call("join", `"room":"cart-API"`), "CONNECTION_ERROR")
	contains(t, saved.call("join", `"room":"cart-API-2"`), `"active"`)
	pasted := openRoomTools(t, command("mcp", "--target", links[0], "--target", links[1]))
	contains(t, pasted.call("who", ""), "INVALID_REQUEST", "link-2")
	contains(t, pasted.call("who", `"room":"link-2"`), `"active"`)
}
