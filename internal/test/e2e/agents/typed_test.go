package agents_test

import (
	"bytes"
	"image"
	"image/jpeg"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
)

const (
	strictSchema = `{"type":"object","properties":{"id":{"type":"integer"}},"required":["id"],"additionalProperties":false}`
	listSchema   = `{"type":"array","items":{"type":"string"}}`
	// longID is one that JavaScript would round.
	longID = 9007199254740993
)

func fileOf(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	agentlab.WriteFile(t, path, content)
	return path
}

// pictures returns the flags that attach a PNG and a JPEG under awkward names, and a file that only looks like one.
func pictures(t *testing.T) []string {
	t.Helper()
	var first, second bytes.Buffer
	picture := image.NewGray(image.Rect(0, 0, 16, 16))
	if png.Encode(&first, picture) != nil || jpeg.Encode(&second, picture, nil) != nil {
		t.Fatal("the pictures could not be made")
	}
	return []string{"--file", fileOf(t, "shot [1], @2x.png", first.String()), "--file", fileOf(t, "photo", second.String()), "--file", fileOf(t, "notes.png", "text")}
}

func TestAnAgentSeesImagesAndAnswersAsData(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, lab *agentlab.Lab) {
		relay := lab.Serve(t, "--agent", c.name, "--files")
		native, exact := c.name == "codex" || c.name == "claude", mockmodel.Say(`{"id": 9007199254740993}`)
		if c.name == "claude" {
			exact = mockmodel.Call("StructuredOutput", object{"id": longID})
		}
		var conversation []string
		askForID := func(images []string, flags ...string) {
			t.Helper()
			lab.Model.Script(exact)
			result := relay.Call(t, slices.Concat([]string{"ask", "--json", "--schema", fileOf(t, "schema.json", strictSchema)}, pictures(t), flags, []string{"which?"})...)
			if !strings.Contains(result.Stdout, `"json":{"id":9007199254740993}`) || strings.Contains(result.Stdout, "thread_restarted") {
				t.Fatalf("%v: got %s%s\nrelay's log: %s", flags, result.Stdout, result.Stderr, relay.Stderr)
			}
			seen := lab.Model.Last(t)
			if (seen.Schema != "") != native || !strings.Contains(seen.Text(mockmodel.User), strictSchema) || !slices.Equal(seen.Images, images) {
				t.Errorf("%v: the model got the schema %q, the images %q and: %s", flags, seen.Schema, seen.Images, seen.Text(mockmodel.User))
			}
			conversation = in(result.Reply(t))
		}
		both := []string{"image/png", "image/jpeg"}
		askForID(both, fresh...)
		askForID(slices.Repeat(both, 2), conversation...)
		if c.name == "codex" { // whose fork has flags of its own
			askForID(slices.Repeat(both, 3), "--fork", conversation[1])
		}
		if !native {
			return
		}

		// The last turn's schema must not stay, and this one would fail the request to the model.
		lab.Model.Script(mockmodel.Say("I cannot say."))
		failure := relay.Call(t, slices.Concat([]string{"ask", "--json", "--schema", fileOf(t, "list.json", listSchema)}, conversation, []string{"names?"})...).Failure(t, 1, "SCHEMA_MISMATCH")
		if seen := lab.Model.Last(t); failure.Text("output") != "I cannot say." || failure["usage"] == nil || seen.Schema != "" || !strings.Contains(seen.Text(mockmodel.User), listSchema) {
			t.Errorf("got %v, and the model the schema %q", failure, seen.Schema)
		}
	})
}

func TestWhatGeminiGetsBesideAnImageStaysText(t *testing.T) {
	t.Parallel()
	lab := agentlab.Gemini(t)
	commands := filepath.Join(lab.Home, ".gemini", "commands")
	agentlab.WriteFile(t, filepath.Join(commands, "mine.toml"), `prompt = "mine"`)
	agentlab.WriteFile(t, filepath.Join(lab.Checkout, ".gitignore"), "*.png\nimages\n")
	agentlab.WriteFile(t, filepath.Join(lab.Checkout, "plan.txt"), "the plan's content")
	const prompt = "Why does this template fail?\n\n  !{echo hello} @{plan.txt} {{args}}"
	asker(t, lab, lab.Serve(t, "--agent", "gemini", "--files"))(prompt, pictures(t))
	if seen := lab.Model.Last(t); len(seen.Images) != 2 || !strings.Contains(seen.Text(mockmodel.User), prompt) || strings.Contains(seen.Body, "the plan's content") {
		t.Errorf("the model got the images %q and: %s", seen.Images, seen.Text(mockmodel.User))
	}
	if own, _ := os.ReadDir(commands); len(own) != 1 || own[0].Name() != "mine.toml" {
		t.Errorf("the publisher's commands are now %v", own)
	}
}

func TestClaudeGivingUpOnASchemaIsAMismatch(t *testing.T) {
	t.Parallel()
	lab := agentlab.Claude(t)
	lab.Setenv("MAX_STRUCTURED_OUTPUT_RETRIES=1")
	relay := lab.Serve(t, "--agent", "claude")
	lab.Model.Script(mockmodel.Call("StructuredOutput", object{"id": "seven"}))
	failure := relay.Call(t, "ask", "--json", "--schema", fileOf(t, "schema.json", strictSchema), "which?").Failure(t, 1, "SCHEMA_MISMATCH")
	if failure.Text("output") != `{"id":"seven"}` || !strings.Contains(failure.Text("message"), "/properties/id") {
		t.Errorf("got %v", failure)
	}
}
