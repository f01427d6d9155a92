package main

import (
	"os"

	"relay/internal/capability"
	"relay/internal/exec/sandbox"
)

const workspaceFix = "give --dir a folder that holds only what callers may see"

// workspaceRisks says what an agent's workspace holds that its publisher may have overlooked.
func (c *serveCommand) workspaceRisks(spec capability.Spec) (risks []string) {
	if spec.Agent == "" {
		return nil
	}
	holds := func(path string) bool { return path != "" && sandbox.Holds(spec.Dir, path) }
	if home, _ := os.UserHomeDir(); holds(home) {
		risks = append(risks, "the workspace holds your whole home folder")
	}
	if holds(c.stateDir()) {
		risks = append(risks, "the workspace holds the state folder")
	}
	if spec.AllowWrite && holds(c.Config) {
		risks = append(risks, "the agent can rewrite the config file, and so choose what the next start runs")
	}
	return risks
}
