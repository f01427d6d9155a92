package main

import (
	"context"
	"net/url"
	"strings"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/wire"
)

type listCommand struct {
	callFlags
}

type listedCapability struct {
	api.Choice
	URL string `json:"url"`
}

func (c *listCommand) run(out *output) error {
	return c.bounded(out, func(ctx context.Context) error {
		config, err := c.options().Config()
		if err != nil {
			return err
		}
		config.Capability = ""
		card, err := caller.Describe(ctx, config)
		if err != nil {
			return err
		}
		return showListed(out, "capabilities", capabilitiesOf(card, config.Target))
	})
}

func showListed(out *output, field string, listed []listedCapability) error {
	rows := [][]string{{"NAME", "URL", "DESCRIPTION"}}
	for _, one := range listed {
		rows = append(rows, []string{one.Name, one.URL, one.Description})
	}
	return out.show(map[string]any{field: listed}, rows)
}

func capabilitiesOf(card caller.Card, target string) (listed []listedCapability) {
	target = strings.TrimRight(target, "/")
	if len(card.Choices) == 0 {
		return []listedCapability{{api.Choice{Name: card.Name, Description: card.Description}, target}}
	}
	for _, choice := range card.Choices {
		listed = append(listed, listedCapability{choice, target + wire.CapabilityPrefix + url.PathEscape(choice.Name)})
	}
	return listed
}
