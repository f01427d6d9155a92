package main

import (
	"context"
	"time"

	"relay/caller"
	"relay/internal/wire"
)

type runsCommand struct {
	callFlags
}

func (c *runsCommand) run(out *output) error {
	return c.call(out, true, func(ctx context.Context, client *caller.Client) error {
		runs, err := client.Runs(ctx)
		if err != nil {
			return err
		}
		rows := [][]string{{"RUN", "STATUS", "CREATED", "REQUEST"}}
		for _, run := range runs {
			rows = append(rows, []string{run.RunID, run.Status, run.CreatedAt.Local().Format(time.DateTime), run.Preview})
		}
		return out.show(wire.RunList{Runs: runs}, rows)
	})
}
