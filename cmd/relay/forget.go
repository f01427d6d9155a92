package main

import (
	"context"
	"strings"

	"relay/internal/client"
)

type forgetCommand struct {
	IDs []string `arg:"" name:"id" help:"Finished runs, or conversations, which take their runs with them."`
	relayFlags
	callFlags
}

func (c *forgetCommand) run(out *output) error {
	owner, err := c.ownerInsteadOf(&c.callFlags)
	if err != nil {
		return err
	}
	for i, id := range c.IDs {
		c.IDs[i] = strings.TrimSpace(id)
	}
	return c.bounded(out, func(ctx context.Context) error {
		forget := owner.Forget
		if owner == "" {
			relay, err := c.options().Open(false)
			if err != nil {
				return err
			}
			forget = relay.Forget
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
