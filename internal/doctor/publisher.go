package doctor

import (
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"relay/caller/api"
	"relay/internal/capability"
	"relay/server"
)

// Publisher is how a relay would be started.
type Publisher struct {
	Config server.Config
	// ConfigFile is set if the capabilities come from one.
	ConfigFile   string
	OpenToOthers bool
}

// Check tries each capability as serve would start it, and keeps nothing.
func (p Publisher) Check(found *Findings, capabilities []capability.Spec) {
	config, cleanUp := p.trialConfig(slog.New(warningFindings{slog.DiscardHandler, found}))
	defer cleanUp()
	names := map[string]bool{}
	for _, spec := range capabilities {
		if name := strings.ToLower(spec.Name); names[name] {
			found.Judge("config", api.LocalError.Errorf("two capabilities are named %s", name).WithHint("rename one"), "")
		} else {
			names[name] = true
		}
		for _, risk := range spec.WorkspaceRisks(p.Config.StateDir, p.ConfigFile) {
			found.Warn("workspace", risk, capability.WorkspaceFix)
		}
		if !checkWorkspace(found, spec.Dir) {
			spec.Dir = "" // the command can still be checked
		}
		if published := spec.Published(); published != "" {
			found.Pass("worktree", "callers get %s", published)
		}
		// The server's own checks, so that the two cannot disagree.
		relay, err := p.newServer(config, server.Capability(spec))
		if err == nil {
			spec.Name, err = relay.Name(), relay.Shutdown(context.Background())
		}
		if found.Judge("command", err, "%s can be started", spec.Name) && spec.Agent != "" {
			p.checkAgent(found, spec)
		}
	}
}

func (p Publisher) newServer(config server.Config, c server.Capability) (*server.Server, error) {
	if p.ConfigFile == "" {
		return server.New(config, c)
	}
	return server.NewGroup(config, c)
}

// trialConfig is serve's, with what it would write moved to a temporary folder.
func (p Publisher) trialConfig(log *slog.Logger) (config server.Config, cleanUp func()) {
	config = p.Config
	config.Log = log
	config.KeyFiles = append(slices.Clip(config.KeyFiles), config.StateDir, config.AuditLog)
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

func checkWorkspace(found *Findings, dir string) bool {
	dir, err := filepath.Abs(dir)
	if err == nil {
		_, err = os.ReadDir(dir)
	}
	if err != nil {
		err = api.LocalError.Errorf("%v", err).WithHint("give --dir a folder that exists and that you can read")
	}
	return found.Judge("workspace", err, "%s can be read", dir)
}

// warningFindings makes a finding of each warning that serve would log at start.
type warningFindings struct {
	slog.Handler
	found *Findings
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
	w.found.Warn("start", warning.Message, fix)
	return nil
}
