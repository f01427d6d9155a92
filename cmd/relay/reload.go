package main

import (
	"net/http"
	"strings"

	"relay/internal/wire"
	"relay/server"
)

type reloadCommand struct {
	ownerFlags
}

func (c *reloadCommand) run(out *output) error {
	var report wire.Reloaded
	if err := c.manage(http.MethodPost, "/reload", nil, &report); err != nil {
		return err
	}
	var rows [][]string
	list := func(label string, names []string, note string) {
		if len(names) > 0 {
			rows = append(rows, []string{label, strings.Join(names, ", ") + note})
		}
	}
	list("Added", report.Added, "")
	list("Changed", report.Changed, "")
	list("Removed", report.Removed, "")
	if rows == nil {
		rows = [][]string{{"Reloaded", "no capability has changed"}}
	}
	list("Not applied", report.NeedsRestart, ": changes to [relay] need a restart")
	return out.show(report, rows)
}

// readAgain is serve's side of relay reload.
func (c *serveCommand) readAgain() ([]server.Capability, []string, error) {
	capabilities, err := c.capabilities()
	if err != nil {
		return nil, nil, err
	}
	needRestart, err := c.table.changed()
	limitMemory(capabilities)
	return publicCapabilities(capabilities), needRestart, err
}
