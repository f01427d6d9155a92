package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"relay/caller/api"
	"relay/internal/auth"
	"relay/internal/files"
	"relay/internal/service"
)

type downCommand struct {
	Name  string `arg:"" optional:"" help:"Which relay (default: the only one)."`
	Purge bool   `help:"Also delete its state: keys, certificate, history and log."`
	jsonFlag
}

func (c *downCommand) run(out *output) error {
	if all := service.All(); c.Purge && c.Name == "" && len(all) > 1 {
		return api.UsageError.Errorf("there are several relays: %s", service.Names(all)).WithHint("choose one with relay down NAME --purge")
	}
	relay, err := service.Find(c.Name, "relay down NAME")
	if errors.Is(err, service.ErrNone) {
		return api.UsageError.Errorf("%v", err).WithHint("stop a relay serve with Ctrl-C")
	} else if err != nil {
		return err
	}
	if relay.HasService() {
		manager, err := service.NewManager()
		if err != nil {
			return api.LocalError.Errorf("%v", err).WithHint("run relay down in a login session of the user who ran relay up")
		}
		if err := manager.Remove(relay); err != nil {
			return err
		}
	}
	if _, running := relay.Status(); running {
		return inForeground(relay)
	}
	said := "is down. Its keys and history stay in " + relay.StateDir + " for the next relay up."
	if c.Purge {
		if said, err = purge(relay); err != nil {
			return err
		}
	}
	return out.show(map[string]any{"name": relay.Name(), "purged": c.Purge}, [][]string{{relay.Name() + " " + said}})
}

// stateEntries matches all that relay writes in a state folder.
var stateEntries = []string{
	"relay.db", "relay.db-wal", "relay.db.new", "owner.json", auth.PageFile, "shared-key.json", "tls.pem",
	"files/default", "files/c-*", "agents/default", "agents/c-*", "worktrees/default", "worktrees/c-*",
}

// purge deletes only relay's own from a folder that the publisher chose, as other things may have come there since.
func purge(relay service.Relay) (said string, err error) {
	own := []string{relay.Home}
	if !relay.SharesStateDir {
		for _, pattern := range stateEntries {
			names, _ := fs.Glob(os.DirFS(relay.StateDir), pattern)
			for _, name := range names {
				own = append(own, filepath.Join(relay.StateDir, name))
			}
		}
	}
	for _, path := range own {
		if files.RemoveAll(path); exists(path) {
			return "", api.LocalError.Errorf("cannot delete all of %s", path).WithHint("delete what is left of it by hand")
		}
	}
	if relay.SharesStateDir {
		return "is down. Delete its state in " + relay.StateDir + " yourself, since relay up did not make that folder.", nil
	}
	for _, folder := range []string{"files", "agents", "worktrees", "."} {
		path := filepath.Join(relay.StateDir, folder)
		if entries, err := os.ReadDir(path); err == nil && len(entries) == 0 {
			_ = os.Remove(path)
		}
	}
	return "is down, and its state is deleted.", nil
}
