package main

import (
	"context"

	"relay/caller"
	"relay/caller/api"
)

type cancelCommand struct {
	runArgument
	callFlags
}

func (c *cancelCommand) run(out *output) error {
	return c.call(out, false, func(ctx context.Context, client *caller.Client) error {
		run, err := client.Cancel(ctx, c.RunID)
		if err != nil {
			return err
		}
		if run.Finished() && run.Status != api.StatusCancelled {
			out.warn("the run had already finished")
		}
		run.Reply, run.Error = nil, nil
		return out.show(run, [][]string{{run.RunID, run.Status}})
	})
}
