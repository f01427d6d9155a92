package main

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"time"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/wire"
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
		if err := collector.preparePatch(ctx); err != nil {
			return err
		}
		out.status.start()
		return collector.collect(ctx, client, caller.Run{RunID: c.RunID}, false)
	})
}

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

type cancelCommand struct {
	runArgument
	relayFlags
	callFlags
}

func (c *cancelCommand) run(out *output) error {
	owner, err := c.ownerInsteadOf(&c.callFlags)
	if err != nil {
		return err
	} else if owner != "" {
		var run caller.Run
		if err := c.manage(http.MethodPost, "/runs/"+url.PathEscape(c.RunID)+"/cancel", nil, &run); err != nil {
			return err
		}
		return showCancelled(out, run)
	}
	return c.call(out, false, func(ctx context.Context, client *caller.Client) error {
		run, err := client.Cancel(ctx, c.RunID)
		if err != nil {
			return err
		}
		return showCancelled(out, run)
	})
}

func showCancelled(out *output, run caller.Run) error {
	if run.Finished() && run.Status != api.StatusCancelled {
		out.warn("the run had already finished")
	}
	run.Reply, run.Error = nil, nil
	return out.show(run, [][]string{{run.RunID, run.Status}})
}
