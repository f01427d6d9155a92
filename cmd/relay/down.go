package main

import (
	"errors"

	"relay/caller/api"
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

func purge(relay service.Relay) (said string, err error) {
	said, folders := "is down, and its state is deleted.", []string{relay.StateDir, relay.Home}
	if relay.SharesStateDir {
		said, folders = "is down. Delete its state in "+relay.StateDir+" yourself, since relay up did not make that folder.", folders[1:]
	}
	for _, folder := range folders {
		if files.RemoveAll(folder); exists(folder) {
			return "", api.LocalError.Errorf("cannot delete all of %s", folder).WithHint("delete what is left of it by hand")
		}
	}
	return said, nil
}
