package main

import (
	"cmp"
	"context"
	"sync"

	"relay/caller"
	"relay/internal/guide"
)

type guideCommand struct {
	targetsFlag
}

func (c *guideCommand) run(out *output) error {
	targets, err := c.resolve()
	if err != nil {
		return err
	}
	ctx, release := context.WithTimeout(context.Background(), cardPatience)
	defer release()
	relays, failures := make([]guide.Relay, len(targets)), make([]error, len(targets))
	var asking sync.WaitGroup
	for i, target := range targets {
		if relays[i].Flags = guide.Flags(target.Name, ""); target.Name == "" {
			relays[i] = guide.Relay{Flags: guide.Flags(target.URL, target.Pin), NeedsKey: true}
		}
		asking.Go(func() { relays[i].Card, failures[i] = caller.Describe(ctx, configOf(target)) })
	}
	asking.Wait()
	for i, err := range failures {
		if err != nil {
			out.warn("%s is not described: %v", cmp.Or(targets[i].Name, targets[i].URL), err)
		}
	}
	return out.write([]byte(guide.ForCallers(relays...)))
}
