package main

import (
	"context"
	"strings"

	"relay/internal/client"
	"relay/internal/params"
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
	if out.json {
		return out.object(map[string]any{field: listed})
	}
	shown := table(rows)
	for _, one := range listed {
		rows := [][]string{{one.Name + " takes:"}}
		for _, p := range params.FromSchema(one.Params) {
			rows = append(rows, []string{"-p " + p.Name + "=...", strings.TrimPrefix(p.Description+": "+p.Summary(), ": ")})
		}
		if len(rows) > 1 {
			shown = append(append(shown, '\n'), table(rows)...)
		}
	}
	return out.write(shown)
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
