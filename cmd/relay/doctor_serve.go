package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"relay/internal/agent"
	"relay/internal/process"
	"relay/internal/store"
	"relay/internal/text"
	"relay/internal/wire"
	"relay/server"
)

const versionPatience = 20 * time.Second

// checkListening returns a usable key for the checks that follow.
func (c *doctorCommand) checkListening(found *findings) string {
	key, generated, err := c.accessKey()
	if generated {
		found.pass("key", "none is set, so serve will generate one")
	} else if !found.judge("key", err, "the key is usable") {
		key = rand.Text()
	}
	listener, err := c.listen()
	if found.judge("port", err, "port %d is free on %s", c.Port, c.Host) {
		_ = listener.Close()
	}
	if dir := c.stateDir(); dir != "" {
		found.judge("state", store.Check(dir), "%s can be used", dir)
	}
	return key
}

func (c *doctorCommand) checkCapabilities(found *findings, key string) {
	capabilities, err := c.capabilities()
	if c.Config != "" || err != nil {
		if !found.judge("config", err, "%s has %d capabilities", c.Config, len(capabilities)) {
			return
		}
	}
	config, cleanUp := c.trialConfig(key)
	defer cleanUp()
	names := map[string]bool{}
	for _, capability := range capabilities {
		if name := strings.ToLower(capability.Name); names[name] {
			found.judge("config", wire.LocalError.Errorf("two capabilities are named %s", name).WithHint("rename one"), "")
		} else {
			names[name] = true
		}
		for _, risk := range c.workspaceRisks(capability) {
			found.warn("workspace", risk, workspaceFix)
		}
		if !checkWorkspace(found, capability.Dir) {
			capability.Dir = "" // the command can still be checked
		}
		// The server's own checks, so that the two cannot disagree.
		relay, err := c.newServer(config, []server.Capability{capability})
		if err == nil {
			capability.Name, err = relay.Name(), relay.Shutdown(context.Background())
		}
		if found.judge("command", err, "%s can be started", capability.Name) && capability.Agent != "" {
			checkAgentVersion(found, capability, key)
		}
	}
}

// trialConfig is serve's, with what it would write moved to a temporary folder.
func (c *doctorCommand) trialConfig(key string) (config server.Config, cleanUp func()) {
	config = c.serverConfig(key, slog.New(slog.DiscardHandler))
	config.KeyFiles = append(config.KeyFiles, config.StateDir, config.AuditLog)
	scratch := filepath.Join(os.TempDir(), "relay-doctor-"+rand.Text())
	_ = os.Mkdir(scratch, 0o700) // if it failed, the server says so
	if config.StateDir != "" {
		config.StateDir = filepath.Join(scratch, "state")
	}
	if _, err := os.Stat(filepath.Dir(config.AuditLog)); err == nil && config.AuditLog != "" {
		config.AuditLog = filepath.Join(scratch, "audit")
	}
	return config, func() { _ = os.RemoveAll(scratch) }
}

func checkWorkspace(found *findings, dir string) bool {
	dir, err := filepath.Abs(dir)
	if err == nil {
		_, err = os.ReadDir(dir)
	}
	if err != nil {
		err = wire.LocalError.Errorf("%v", err).WithHint("give --dir a folder that exists and that you can read")
	}
	return found.judge("workspace", err, "%s can be read", dir)
}

func checkAgentVersion(found *findings, c server.Capability, key string) {
	facts, _ := agent.Lookup(c.Agent)
	said, err := askVersion(c, key)
	switch {
	case err != nil:
		found.judge("agent", wire.LocalError.Errorf("%s --version failed: %v", c.Agent, err).WithHint("reinstall it: %s", facts.Install), "")
	case slices.Contains(strings.Fields(said), facts.Tested):
		found.pass("agent", "%s is %s, the tested version", c.Agent, facts.Tested)
	default:
		found.warn("agent", fmt.Sprintf("%s says %q, and relay is tested with %s", c.Agent, said, facts.Tested), "if runs fail or it is not read-only, use: "+facts.Install)
	}
}

func askVersion(c server.Capability, key string) (string, error) {
	command, err := process.Find([]string{c.Agent, "--version"}, c.Dir)
	if err != nil {
		return "", err
	}
	if command.Env, err = (process.Environment{Clean: c.CleanEnv, Extra: c.Env, Secrets: []string{cmp.Or(key, rand.Text())}}).Build(command.Dir); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(context.Background(), versionPatience, fmt.Errorf("no answer within %v", versionPatience))
	defer cancel()
	stdout := &text.TailBuffer{Limit: 200}
	err = command.Run(ctx, process.Job{RunID: "doctor_" + rand.Text(), Stdout: stdout, Stderr: io.Discard})
	return cmp.Or(strings.TrimSpace(stdout.String()), "nothing"), err
}
