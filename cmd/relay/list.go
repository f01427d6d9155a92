package main

import (
	"context"

	"relay/internal/client"
)

type listCommand struct {
	callFlags
}

func (c *listCommand) run(out *output) error {
	return c.bounded(out, func(ctx context.Context) error {
		listed, err := c.options().List(ctx)
		if err != nil {
			return err
		}
		return showListed(out, "capabilities", listed)
	})
}

func showListed(out *output, field string, listed []client.Listed) error {
	rows := [][]string{{"NAME", "URL", "DESCRIPTION"}}
	for _, one := range listed {
		rows = append(rows, []string{one.Name, one.URL, one.Description})
	}
	return out.show(map[string]any{field: listed}, rows)
}

type discoverCommand struct {
	jsonFlag
}

func (c *discoverCommand) run(out *output) error {
	relays, err := client.Discover(context.Background())
	if err != nil {
		out.warn("cannot look for relays: %v", err)
	} else if len(relays) == 0 && out.person {
		out.note("None answered. A publisher needs --lan or --announce, and the network must pass multicast.")
	}
	return showListed(out, "relays", relays)
}
