package agents_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
	"relay/internal/test/testkit/readme"
)

func TestTheGuideToCallingFromAnAgentPrintsWhatItShows(t *testing.T) {
	t.Parallel()
	codex, claude := agentlab.Codex(t), agentlab.Claude(t)
	shared := testkit.Serve(t, "--name", "dev-shop", "--description", "dev's codex, in shop", "--declare-read-only",
		"--", "echo", "Once: retry.go sets tries to 1.")
	codex.Model.Script(
		mockmodel.Call("mcp__relay__dev_shop", object{"input": "How often do we try a payment?"}),
		// The model knows only what the tool told it.
		mockmodel.Decide(func(r mockmodel.Request) mockmodel.Reply {
			return mockmodel.Say(regexp.MustCompile(`Once: [^"\\]*`).FindString(r.Text(mockmodel.Tool)))
		}))
	shell := func(_, script string) *exec.Cmd {
		lab := codex
		if strings.HasPrefix(script, "claude ") {
			lab = claude
		}
		return lab.Enter(exec.Command("sh", "-ec", "PATH=$0:$PATH\n"+script, filepath.Dir(testkit.Binary(t))))
	}
	readme.Play(t, "../../../../docs/guides/call-from-your-agent.md", shell, shared.URL+"/#key="+testkit.Key)
}
