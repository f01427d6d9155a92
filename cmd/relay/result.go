package main

import (
	"context"
	"strings"

	"relay/caller"
	"relay/caller/api"
)

// runArgument is the run that a command is about.
type runArgument struct {
	RunID string `arg:"" name:"run-id" help:"The run, as ask or runs printed it."`
}

func (a *runArgument) Validate() error {
	if a.RunID = strings.TrimSpace(a.RunID); strings.Trim(a.RunID, ".") == "" {
		return api.UsageError.Errorf("the run ID is empty")
	}
	return nil
}

type resultCommand struct {
	runArgument
	callFlags
	collectFlags
}

func (c *resultCommand) run(out *output) error {
	collector := c.collector(&c.callFlags, out)
	return c.call(out, false, func(ctx context.Context, client *caller.Client) error {
		out.status.start()
		return collector.collect(ctx, client, caller.Run{RunID: c.RunID}, false)
	})
}
