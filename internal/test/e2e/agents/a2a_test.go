package agents_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
)

// remoteAgent is the manual's file.
const remoteAgent = `---
kind: remote
name: shout
agent_card_url: %s/.well-known/agent-card.json
auth:
  type: http
  scheme: Bearer
  token: $RELAY_ACCESS_KEY
---
`

func TestGeminiCallsARelayThroughA2A(t *testing.T) {
	t.Parallel()
	lab := agentlab.Gemini(t)
	relay := testkit.Serve(t, "--name", "shout", "--", "tr", "a-z", "A-Z")
	agentlab.WriteFile(t, filepath.Join(lab.Home, ".gemini", "agents", "shout.md"), fmt.Sprintf(remoteAgent, relay.URL))
	lab.Setenv("RELAY_ACCESS_KEY=" + testkit.Key)
	ask := func(prompt string) mockmodel.Reply {
		return mockmodel.Call("invoke_agent", object{"agent_name": "shout", "prompt": prompt})
	}
	lab.Model.Script(ask("a quiet word"), ask("and another"), mockmodel.Say("done"))
	result := testkit.Run(t, lab.Enter(exec.Command("gemini", "--skip-trust", "--yolo", "-p", "ask the relay")))
	seen := lab.Model.Last(t).Text(mockmodel.Tool)
	if result.Code != 0 || !strings.Contains(seen, "USER: A QUIET WORD") || !strings.Contains(seen, "USER: AND ANOTHER") {
		t.Errorf("the model saw %q after %+v", seen, result)
	}
}
