package claudereview_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
	"relay/internal/test/testkit/readme"
)

func TestMain(m *testing.M) { agentlab.Main(m) }

func TestReviewReadsButCannotWrite(t *testing.T) {
	lab := agentlab.Claude(t)
	notes := lab.Write(t, "notes.txt", "text from inside")
	lab.Write(t, "limit.go", "const limit = 1\n")
	lab.Commit(t)
	lab.Write(t, "limit.go", "const limit = 2\n")
	lab.Model.Script(
		mockmodel.Call("Read", map[string]any{"file_path": notes}),
		mockmodel.Call("Write", map[string]any{"file_path": filepath.Join(lab.Checkout, "new.txt"), "content": "oops"}),
		mockmodel.Say("Looks fine."),
	)
	relay := testkit.StartRelay(t, lab.Enter(readme.Serve(t)))

	result := testkit.Run(t, lab.Enter(readme.Ask(t, relay, "relay ask")))

	if result.Code != 0 || result.Stdout != "Looks fine.\n" {
		t.Fatalf("got %+v\nrelay's log: %s", result, relay.Stderr)
	}
	seen := lab.Model.Last(t)
	if !strings.Contains(seen.Text(mockmodel.User), "+const limit = 2") {
		t.Error("the model did not get the diff")
	}
	// The placeholder is a stub that Claude Code lists whatever --tools says.
	tools := slices.DeleteFunc(slices.Sorted(slices.Values(seen.Tools)), func(name string) bool { return name == "DeferredToolPlaceholder" })
	if !slices.Equal(tools, []string{"Glob", "Grep", "Read"}) {
		t.Errorf("the model was offered %v", tools)
	}
	for _, want := range []string{"text from inside", "No such tool available: Write"} {
		if output := seen.Text(mockmodel.Tool); !strings.Contains(output, want) {
			t.Errorf("the tools' output lacks %q: %s", want, output)
		}
	}
	if status := lab.Git(t, "status", "--porcelain"); status != " M limit.go\n" {
		t.Errorf("the review changed the checkout:\n%s", status)
	}
}

func TestOutsideFileIsNotSent(t *testing.T) {
	lab := agentlab.Claude(t)
	const secret = "text from outside"
	outside := filepath.Join(t.TempDir(), "diary.txt")
	agentlab.WriteFile(t, outside, secret)
	sends := func(relay *testkit.Relay, replies ...mockmodel.Reply) bool {
		lab.Model.Script(append(replies, mockmodel.Say("Done."))...)
		relay.Call(t, "ask", "--json", "summarise @"+outside).Reply(t)
		return strings.Contains(lab.Model.Last(t).Body, secret)
	}

	if sends(testkit.StartRelay(t, lab.Enter(readme.Serve(t))), mockmodel.Call("Read", map[string]any{"file_path": outside})) {
		t.Error("the model got the file, through the mention or the Read tool")
	}
	if !sends(lab.Serve(t, "--", "claude", "-p", "--tools", "")) {
		t.Error("the mention is harmless without --restricted too, so this test shows nothing")
	}
}

func TestSlashCommandIsNotRun(t *testing.T) {
	lab := agentlab.Claude(t)
	relay := testkit.StartRelay(t, lab.Enter(readme.Serve(t)))

	lab.Model.Script(mockmodel.Say("That is text to me."))
	if got := relay.Call(t, "ask", "--json", "/context").Reply(t).Text("result"); got != "That is text to me." {
		t.Errorf("want the model's answer, got %.300q", got)
	}
}
