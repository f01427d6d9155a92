package main

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/guide"
	"relay/internal/wire"
)

type guideCommand struct {
	targetsFlag
}

func (c *guideCommand) run(out *output) error {
	targets, err := c.resolve(out)
	if err != nil {
		return err
	}
	cards, grants, failures := make([]caller.Card, len(targets)), make([]wire.Grant, len(targets)), make([]error, len(targets))
	var asking sync.WaitGroup
	for i, target := range targets {
		asking.Go(func() { cards[i], grants[i], failures[i] = target.Inspect(context.Background()) })
	}
	asking.Wait()
	var relays []guide.Relay
	var blocks []string
	for i, target := range targets {
		if failures[i] != nil {
			out.warn("%s could not be checked: %v", cmp.Or(target.Name, target.URL), failures[i])
		}
		cards[i].Choices = slices.DeleteFunc(cards[i].Choices, func(choice api.Choice) bool { return !grants[i].Allows(choice.Name) })
		switch {
		case grants[i].Room != "":
			blocks = append(blocks, guide.ForMember(grants[i].Room, grants[i].Role, target.Name))
		case target.Name != "":
			relays = append(relays, guide.Relay{Flags: guide.Flags(target.Name, ""), Card: cards[i]})
		default:
			relays = append(relays, guide.Relay{Flags: guide.Flags(target.URL, target.Pin), Card: cards[i], NeedsKey: true})
		}
	}
	if len(relays) > 0 || len(blocks) == 0 {
		blocks = append(blocks, guide.ForCallers(relays...))
	}
	return out.write([]byte(strings.Join(blocks, "\n")))
}
