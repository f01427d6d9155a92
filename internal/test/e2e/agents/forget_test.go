package agents_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
)

func holds(folder, text string) (found bool) {
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path)
			found = found || bytes.Contains(content, []byte(text))
		}
		return nil
	})
	return found
}

func TestAThreadIsClosedToOthersAndGoesWithItsConversation(t *testing.T) {
	t.Parallel()
	lab, state := agentlab.Codex(t), t.TempDir()
	relay, threads := lab.Serve(t, "--agent", "codex", "--state-dir", state), filepath.Join(state, "agents")
	lab.Model.Script(mockmodel.Say("Noted."))
	id := relay.Call(t, "ask", "--json", "--new-conversation", "the merger is on Friday").Reply(t).Text("conversation_id")
	lab.Model.Script(mockmodel.Call("exec_command", object{"cmd": "echo searched; grep -rah 'merger is' " + threads}), mockmodel.Say("Nothing."))
	relay.Call(t, "ask", "--json", "a question on its own").Reply(t)
	if seen := []byte(lab.Model.Last(t).Text(mockmodel.Tool)); !bytes.Contains(seen, []byte("searched")) || bytes.Contains(seen, []byte("Friday")) {
		t.Errorf("the shell saw: %s", seen)
	}
	if !holds(threads, "Friday") || holds(threads, "on its own") {
		t.Fatal("want the conversation's thread, and no other")
	}
	relay.Call(t, "forget", "--json", id).Reply(t)
	testkit.Eventually(t, "the thread is gone", func() bool { return !holds(threads, "Friday") })
}
