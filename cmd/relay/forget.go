package main

import (
	"context"
	"errors"
	"strings"

	"relay/caller/api"
	"relay/internal/client"
)

type forgetCommand struct {
	IDs      []string `arg:"" name:"id" help:"Finished runs, or conversations, which take their runs with them."`
	StateDir string   `placeholder:"DIR" help:"Act as the publisher of the relay with this state folder (default, if there is no relay to call: RELAY_STATE_DIR)."`
	callFlags
}

func (c *forgetCommand) run(out *output) error {
	if c.StateDir != "" && c.options() != (client.Options{}) {
		return api.UsageError.Errorf("--state-dir acts as the publisher, so it takes none of a caller's flags").WithHint("pass either --state-dir or --target")
	}
	for i, id := range c.IDs {
		c.IDs[i] = strings.TrimSpace(id)
	}
	owner := client.Owner(setting(c.StateDir, "RELAY_STATE_DIR"))
	return c.bounded(out, func(ctx context.Context) error {
		forget := owner.Forget
		if c.StateDir == "" {
			if relay, err := c.options().Open(false); err == nil {
				forget = relay.Forget
			} else if !errors.Is(err, client.ErrNoTarget) || owner == "" || c.options() != (client.Options{}) {
				return err
			}
		}
		forgotten, err := client.ForgetAll(ctx, c.IDs, forget)
		if err != nil {
			return err
		}
		var rows [][]string
		for _, id := range forgotten {
			rows = append(rows, []string{id, "forgotten"})
		}
		return out.show(map[string]any{"forgotten": forgotten}, rows)
	})
}
