package capability

import (
	"os"

	"relay/internal/exec/sandbox"
)

// WorkspaceFix is the remedy for each of WorkspaceRisks.
const WorkspaceFix = "give --dir a folder that holds only what callers may see"

// WorkspaceRisks says what an agent's workspace holds that its publisher may have overlooked.
func (s Spec) WorkspaceRisks(stateDir, configFile string) (risks []string) {
	if s.Agent == "" || s.Worktree {
		return nil
	}
	holds := func(path string) bool { return path != "" && sandbox.Holds(s.Dir, path) }
	if home, _ := os.UserHomeDir(); holds(home) {
		risks = append(risks, "the workspace holds your whole home folder")
	}
	if holds(stateDir) {
		risks = append(risks, "the workspace holds the state folder")
	}
	if s.AllowWrite && holds(configFile) {
		risks = append(risks, "the agent can rewrite the config file, and so choose what the next start runs")
	}
	return risks
}
