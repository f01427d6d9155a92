package main

import (
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"relay/caller/api"
	"relay/internal/capability"
	"relay/internal/store"
	"relay/server"
)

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
	config, cleanUp := c.trialConfig(key, slog.New(warningFindings{slog.DiscardHandler, found}))
	defer cleanUp()
	names := map[string]bool{}
	for _, spec := range capabilities {
		if name := strings.ToLower(spec.Name); names[name] {
			found.judge("config", api.LocalError.Errorf("two capabilities are named %s", name).WithHint("rename one"), "")
		} else {
			names[name] = true
		}
		for _, risk := range c.workspaceRisks(spec) {
			found.warn("workspace", risk, workspaceFix)
		}
		if !checkWorkspace(found, spec.Dir) {
			spec.Dir = "" // the command can still be checked
		}
		// The server's own checks, so that the two cannot disagree.
		relay, err := c.newServer(config, []capability.Spec{spec})
		if err == nil {
			spec.Name, err = relay.Name(), relay.Shutdown(context.Background())
		}
		if found.judge("command", err, "%s can be started", spec.Name) && spec.Agent != "" {
			c.checkAgent(found, spec, key)
		}
	}
}

// trialConfig is serve's, with what it would write moved to a temporary folder.
func (c *doctorCommand) trialConfig(key string, log *slog.Logger) (config server.Config, cleanUp func()) {
	config = c.serverConfig(key, log)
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
		err = api.LocalError.Errorf("%v", err).WithHint("give --dir a folder that exists and that you can read")
	}
	return found.judge("workspace", err, "%s can be read", dir)
}

// warningFindings makes a finding of each warning that serve would log at start.
type warningFindings struct {
	slog.Handler
	found *findings
}

func (warningFindings) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn
}

func (w warningFindings) Handle(_ context.Context, warning slog.Record) error {
	fix := ""
	warning.Attrs(func(attr slog.Attr) bool {
		if attr.Key == "fix" {
			fix = attr.Value.String()
		}
		return true
	})
	w.found.warn("start", warning.Message, fix)
	return nil
}
