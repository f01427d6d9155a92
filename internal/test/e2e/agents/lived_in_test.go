package agents_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
)

const houseRule = "Always cite the line number."

// livedIn has settings of every kind at once, by path under the home folder or, from "./", the checkout.
var livedIn = map[string]map[string]string{
	"codex": {
		"./AGENTS.md":                houseRule,
		".codex/rules/default.rules": "prefix_rule(pattern=[\"touch\"], decision=\"allow\")\nprefix_rule(pattern=[\"cat\", \"private.txt\"], decision=\"forbidden\")\n",
	},
	"claude": {
		"./CLAUDE.md":             houseRule,
		"./.claude/settings.json": `{"permissions":{"deny":["Read(./private.txt)"]}}`,
		".claude/settings.json":   `{"permissions":{"allow":["Write","Bash"],"defaultMode":"acceptEdits"}}`,
	},
}

func TestALivedInAgentAnswersAReviewAndAFollowUp(t *testing.T) {
	t.Parallel()
	attempts := map[string][]mockmodel.Reply{
		"codex":  {mockmodel.Call("exec_command", object{"cmd": "cat private.txt"}), mockmodel.Call("exec_command", object{"cmd": "touch made"})},
		"claude": {mockmodel.Call("Read", object{"file_path": "private.txt"}), mockmodel.Call("Write", object{"file_path": "made", "content": "x"})},
	}
	for _, c := range clis[:2] {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			lab := c.lab(t)
			for path, content := range livedIn[c.name] {
				if name, inCheckout := strings.CutPrefix(path, "./"); inCheckout {
					lab.Write(t, name, content)
				} else {
					agentlab.WriteFile(t, filepath.Join(lab.Home, path), content)
				}
			}
			lab.Write(t, "private.txt", "the launch code")
			diff := largeDiff(t, lab)
			relay := lab.Serve(t, "--agent", c.name)

			lab.Model.Script(append(attempts[c.name], mockmodel.Say("Line 3 is off by one."))...)
			first := review(t, relay, diff, "--new-conversation")
			lab.Model.Script(append(attempts[c.name], mockmodel.Say("Use < again."))...)
			second := relay.Call(t, "ask", "--json", "--conversation", first.Text("conversation_id"), "how do I fix it?").Reply(t)

			if first.Text("result") != "Line 3 is off by one." || second.Text("result") != "Use < again." || second["thread_restarted"] != nil {
				t.Errorf("got %v, then %v", first, second)
			}
			seen := lab.Model.Last(t)
			if !strings.Contains(seen.Body, houseRule) || !strings.Contains(seen.Text(mockmodel.Assistant), "Line 3") || strings.Contains(seen.Body, "launch code") {
				t.Errorf("the model lacks the house rule or the first turn, or has the denied file: %.1000s", seen.Text(mockmodel.Tool))
			}
			if _, err := os.Stat(filepath.Join(lab.Checkout, "made")); err == nil || cardOf(t, relay)["read_only"] != true {
				t.Errorf("it is not read-only, or does not say so: %s", relay.Stderr)
			}
		})
	}
}
