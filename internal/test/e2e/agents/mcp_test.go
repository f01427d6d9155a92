package agents_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
)

// One session sends a picture, gets it back, saves it, and reads a long answer to its end.
func TestCodexAndClaudeCallARelayThroughMCP(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, lab *agentlab.Lab) {
		// The first is the manual's line.
		commands, tested := map[string][2]string{
			"codex":  {"mcp add relay -- relay mcp", "exec -"},
			"claude": {"mcp add -s user relay -- relay mcp", "--print --allowedTools mcp__relay"},
		}[c.name]
		if !tested {
			return
		}
		var picture bytes.Buffer
		if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 40, 40))); err != nil {
			t.Fatal(err)
		}
		lab.Write(t, "shot.png", picture.String())
		var long strings.Builder
		for i := 0; long.Len() < 119_000; i++ {
			fmt.Fprintf(&long, "line %d of the \"report\":\té <b> C:\\dir, and then some plain words about it\n", i)
		}
		report := lab.Write(t, "report.txt", long.String()+"end")
		relay := testkit.Serve(t, "--name", "report", "--declare-read-only", "--files", "--", "sh", "-c", `cp "$RELAY_INPUT_DIR"/* "$RELAY_OUTPUT_DIR"; cat "$0"`, report)
		run := func(stdin, program string, args ...string) {
			t.Helper()
			cmd := lab.Enter(exec.Command(program, args...))
			cmd.Env = append(cmd.Env, "PATH="+filepath.Dir(testkit.Binary(t))+":"+os.Getenv("PATH"))
			cmd.Stdin = strings.NewReader(stdin)
			if result := testkit.Run(t, cmd); result.Code != 0 {
				t.Fatalf("%v: %+v", args, result)
			}
		}
		run(relay.URL+"/#key="+testkit.Key, testkit.Binary(t), "login")
		run("", c.name, strings.Fields(commands[0])...)

		read := make(chan string, 1)
		var pages []string
		var readOn func(mockmodel.Request) mockmodel.Reply
		readOn = func(request mockmodel.Request) mockmodel.Reply {
			var page struct {
				RunID      string `json:"run_id"`
				Result     string
				NextOffset int `json:"next_offset"`
			}
			seen := request.Text(mockmodel.Tool)
			seen = seen[max(0, strings.LastIndex(seen, "\n{")):]
			if err := json.NewDecoder(strings.NewReader(seen)).Decode(&page); err != nil {
				t.Errorf("page %d: %v: %.300s ... %s", len(pages), err, seen, seen[max(0, len(seen)-600):])
			}
			if pages = append(pages, page.Result); page.NextOffset == 0 {
				read <- strings.Join(pages, "")
				return mockmodel.Say("done")
			}
			lab.Model.Script(mockmodel.Decide(readOn))
			return mockmodel.Call("mcp__relay__relay_result", object{"run_id": page.RunID, "offset": page.NextOffset})
		}
		lab.Model.Script(mockmodel.Call("mcp__relay__report", object{"input": "go", "files": []string{"shot.png"}, "output_dir": "out"}), mockmodel.Decide(readOn))
		run("ask the relay", c.name, strings.Fields(commands[1])...)

		if got := <-read; got != long.String()+"end" {
			t.Errorf("the model read %d bytes of %d", len(got), long.Len()+3)
		}
		if body := lab.Model.Requests()[1].Body; !strings.Contains(body, `"input_image"`) && !strings.Contains(body, `"type":"image"`) {
			t.Errorf("the model got no image: %s", body[max(0, len(body)-1500):])
		}
		if saved, err := os.ReadFile(filepath.Join(lab.Checkout, "out", "shot.png")); !bytes.Equal(saved, picture.Bytes()) {
			t.Errorf("the picture was not saved: %v", err)
		}
	})
}
