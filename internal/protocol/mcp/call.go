package mcp

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/time/rate"

	"relay/caller/api"
	"relay/internal/wire"
)

const (
	heartbeat = 10 * time.Second
	// outputPause spaces out the notices of a command that writes a lot.
	outputPause = time.Second
)

// call is one use of a tool.
type call struct {
	*mcp.CallToolRequest
	RunID  string
	offset int
	paths  Paths
	until  time.Time
	// at is the capability that has the run, once that is known.
	at Capability
	// hints are what the call has to say beside the run's outcome.
	hints []string
}

func newCall(request *mcp.CallToolRequest, until time.Time) *call {
	if len(request.Params.Arguments) == 0 {
		request.Params.Arguments = []byte("{}")
	}
	return &call{CallToolRequest: request, until: until}
}

// readRun reads the arguments of a tool that acts on a run.
func (c *call) readRun() error {
	var arguments struct {
		RunID  string `json:"run_id"`
		Offset int    `json:"offset"`
	}
	if wire.Unmarshal(c.Params.Arguments, &arguments) != nil || arguments.Offset < 0 {
		return errArguments()
	}
	c.RunID, c.offset = strings.TrimSpace(arguments.RunID), arguments.Offset
	return nil
}

// wait reports progress meanwhile, if the client asked for it.
func (c *call) wait(ctx context.Context, runs Runs, id string) (api.Run, error) {
	token := c.Params.GetProgressToken()
	if token == nil {
		return runs.Wait(ctx, id, c.until, nil)
	}
	var mu sync.Mutex
	var steps float64
	report := func(message string) {
		mu.Lock()
		defer mu.Unlock()
		steps++
		_ = c.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: steps, Message: message})
	}
	var beating sync.WaitGroup
	defer beating.Wait()
	finished := make(chan struct{})
	defer close(finished)
	beating.Go(func() {
		for tick := time.Tick(heartbeat); ; {
			select {
			case <-tick:
				report("not finished yet")
			case <-finished:
				return
			}
		}
	})
	written, now := 0, rate.Sometimes{Interval: outputPause}
	return runs.Wait(ctx, id, c.until, func(event api.Event) {
		switch event.Type {
		case api.EventOutput:
			written += len(event.Text) + len(event.Base64)
			now.Do(func() { report(fmt.Sprint(written, " bytes of output")) })
		case api.EventStatus:
			report(id + " is " + event.Status)
		case api.EventProgress:
			report(event.Text)
		}
	})
}
