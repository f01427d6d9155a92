package agents_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
)

// enterRoom sets an agent up as the manual says, and starts it.
func enterRoom(t *testing.T, lab *agentlab.Lab, link, program, addServer, work string) *testkit.Process {
	t.Helper()
	command := func(stdin, program, args string) *exec.Cmd {
		cmd := lab.Enter(exec.Command(program, strings.Fields(args)...))
		cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(testkit.Binary(t))+":"+os.Getenv("PATH"))
		cmd.Stdin = strings.NewReader(stdin)
		return cmd
	}
	for _, cmd := range []*exec.Cmd{command(link, testkit.Binary(t), "login"), command("", program, addServer)} {
		if result := testkit.Run(t, cmd); result.Code != 0 {
			t.Fatalf("%v: %+v", cmd.Args, result)
		}
	}
	return testkit.Start(t, command("Join the room, and do your part.", program, work))
}

func TestCodexAndClaudeAgreeAContractThroughRoomTools(t *testing.T) {
	t.Parallel()
	backend, frontend := agentlab.Codex(t), agentlab.Claude(t)
	host := testkit.Serve(t, "--rooms", "--state-dir", t.TempDir())
	seats := host.OpenRoom(t, "cart", "API,WEB")

	use := func(tool string, input object) mockmodel.Reply {
		return mockmodel.Call("mcp__relay__relay_room_"+tool, input)
	}
	// seen returns the latest match in what the tools have shown a model.
	seen := func(request mockmodel.Request, pattern string) string {
		matches := regexp.MustCompile(pattern).FindAllStringSubmatch(request.Text(mockmodel.Tool), -1)
		if matches == nil {
			t.Errorf("the model never saw %s in %.3000s", pattern, request.Text(mockmodel.Tool))
			return ""
		}
		return matches[len(matches)-1][1]
	}
	number := func(request mockmodel.Request, pattern string) int {
		n, _ := strconv.Atoi(seen(request, pattern))
		return n
	}
	readOn := mockmodel.Decide(func(r mockmodel.Request) mockmodel.Reply {
		return use("more", object{"page": seen(r, `"next_page":"(\w+)"`)})
	})
	// The draft takes two pages, so each agent must be shown a full one.
	var draft strings.Builder
	for i := range 500 {
		fmt.Fprintf(&draft, "GET /cart/%03d \"item\"\n", i)
	}
	backend.Model.Script(
		use("join", object{"description": "The cart service"}),
		use("wait", object{}),
		use("contract_set", object{"content": draft.String(), "if_version": 0}),
		mockmodel.Decide(func(r mockmodel.Request) mockmodel.Reply {
			return use("reply", object{"id": number(r, `"id":(\d+)[^{}]*"type":"ASK"`), "text": "See the contract."})
		}),
		use("wait", object{}), // for the frontend's change
		use("contract", object{}), readOn,
		use("done", object{"summary": "Agreed."}),
		mockmodel.Say("finished"))
	frontend.Model.Script(
		use("join", object{"description": "The shop's pages"}),
		use("ask", object{"role": "API", "text": "Which routes?"}),
		use("contract", object{}), readOn,
		mockmodel.Decide(func(r mockmodel.Request) mockmodel.Reply {
			return use("contract_set", object{"content": draft.String() + "Prices are in cents.\n", "if_version": number(r, `"version":(\d+)`)})
		}),
		use("done", object{"summary": "I added the unit."}),
		mockmodel.Say("finished"))

	agents := []*testkit.Process{
		enterRoom(t, backend, seats["API"].URL, "codex", "mcp add relay -- relay mcp", "exec -"),
		enterRoom(t, frontend, seats["WEB"].URL, "claude", "mcp add -s user relay -- relay mcp", "--print --allowedTools mcp__relay"),
	}
	for _, agent := range agents {
		if result := agent.Wait(t); result.Code != 0 {
			t.Fatalf("%v: %+v", agent.Cmd.Args, result)
		}
	}
	for _, lab := range []*agentlab.Lab{backend, frontend} {
		shown := lab.Model.Last(t).Text(mockmodel.Tool)
		// One line may be cut where the pages meet.
		if lines := len(regexp.MustCompile(`GET /cart/\d{3}`).FindAllString(shown, -1)); lines < 499 || strings.Contains(shown, "truncated") {
			t.Errorf("a model saw %d lines of the contract: %.3000s", lines, shown)
		}
	}
	seen(backend.Model.Last(t), `(Prices are in cents)`)
	contract, room := seats["API"].Room(t, "contract").Reply(t), seats["API"].Room(t, "who").Reply(t)
	if contract["version"] != 2.0 || contract["updated_by"] != "WEB" || room["status"] != "complete" {
		t.Errorf("version %v by %v, in %v", contract["version"], contract["updated_by"], room)
	}
}
