package caller

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"relay/caller/api"
	"relay/internal/wire"
)

// Run is the state of a run: RunID, Status (such as [api.StatusRunning]), Position,
// its times and, once finished, Reply or Error. See [api.Run].
type Run = api.Run

// Event is one entry in a run's log: Type (such as [api.EventOutput]), ID, Text
// or Base64, and the fields of Run. See [api.Event].
type Event = api.Event

const (
	// longestPoll is short enough for proxies, and to notice a dead link.
	longestPoll = 20 * time.Second
	// lastWordTime is how long an ended context still allows for stopping its run.
	lastWordTime = 3 * time.Second
)

// Waiting says how to wait for a run. The zero value waits until it finishes.
type Waiting struct {
	// Until, if set, is when to return the run even though it is unfinished.
	Until time.Time
	// OnEvent gets each event but the last, from the start and exactly once.
	// An error from it ends the wait, and errors.Is finds it in the error of Wait.
	OnEvent func(Event) error
	// CancelWithContext cancels the run if the context ends first.
	CancelWithContext bool
}

// Wait returns a run once it has finished, well or badly, riding out dropped
// connections. Of run, it needs only RunID.
func (c *Client) Wait(ctx context.Context, run Run, how Waiting) (Run, error) {
	card, err := c.needRuns(ctx, "keep runs")
	if err != nil {
		return run, err
	}
	w := &watch{client: c, Waiting: how, run: run, maxReply: maxReply(card)}
	if err = w.follow(ctx); err == nil {
		return w.run, nil
	}
	failure := wire.AsError(err, api.LocalError)
	if w.eventErr != nil {
		failure = failure.WithCause(err)
	} else if errors.Is(err, api.RunNotFound) && w.run.Status != "" {
		failure = api.OutcomeUnknown.Errorf("the relay no longer knows this run; it may have restarted")
	}
	if w.run.Status != "" {
		failure.RunID, failure.Retryable = run.RunID, false
	}
	if ctx.Err() != nil && how.CancelWithContext {
		lastWord, release := context.WithTimeout(context.WithoutCancel(ctx), lastWordTime)
		defer release()
		if _, err := c.cancel(lastWord, run.RunID, 0); err != nil {
			failure.Hint = "the relay could not be told to stop the run: try relay cancel " + run.RunID
		}
	}
	return w.run, failure
}

// watch is one Wait under way.
type watch struct {
	Waiting
	client    *Client
	run       Run
	maxReply  int64
	lastEvent int
	outage    outage
	// eventErr is from OnEvent, and says nothing about the run or the connection.
	eventErr error
}

func (w *watch) follow(ctx context.Context) error {
	bounded, step := ctx, w.poll
	if w.OnEvent != nil {
		step = w.stream
	}
	if !w.Until.IsZero() {
		// A poll ends by itself on time; a stream has to be cut.
		allowed := max(0, time.Until(w.Until)) + lastWordTime
		if w.OnEvent != nil {
			allowed = max(time.Until(w.Until), time.Second)
		}
		var release context.CancelFunc
		bounded, release = context.WithTimeoutCause(ctx, allowed, w.client.silent(allowed))
		defer release()
	}
	for {
		err := step(bounded)
		if w.eventErr != nil || err == nil && w.run.Finished() {
			return err
		}
		known := w.run.Status != ""
		if err != nil && (known || !neverSent(err)) {
			err = w.outage.endure(bounded, err)
		}
		timeIsUp := !w.Until.IsZero() && !time.Now().Before(w.Until)
		if timeIsUp && known && !w.run.Finished() && ctx.Err() == nil && (err == nil || errors.Is(err, api.ConnectionError)) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (w *watch) poll(ctx context.Context) error {
	wait := longestPoll
	if w.outage.ongoing() || w.run.Status == "" {
		wait = 0 // first learn that the relay is there
	} else if !w.Until.IsZero() {
		wait = min(wait, max(0, time.Until(w.Until)))
	}
	var run Run
	path := fmt.Sprintf("%s?wait=%.3f", runPath(w.run.RunID), wait.Seconds())
	if err := w.client.exchange(ctx, call{method: http.MethodGet, path: path, keyed: true, maxReply: w.maxReply}, &run); err != nil {
		return err
	}
	w.outage = outage{}
	return w.take(run)
}

func (w *watch) take(run Run) error {
	if run.RunID != w.run.RunID || run.Status == "" || run.Finished() && (run.Reply == nil) == (run.Error == nil) {
		return api.InvalidResponse.Errorf("the reply does not describe the run")
	}
	fillReply(run)
	w.run = run
	return nil
}

// fillReply gives the reply those of its fields that the run's own hide in JSON.
func fillReply(run Run) {
	if reply := run.Reply; reply != nil {
		reply.RunID, reply.ConversationID, reply.Commit, reply.Ref = run.RunID, run.ConversationID, run.Commit, run.Ref
	}
}

// Cancel stops a run and returns it. A finished run is returned unchanged.
func (c *Client) Cancel(ctx context.Context, runID string) (Run, error) {
	return c.cancel(ctx, runID, longestPoll)
}

func (c *Client) cancel(ctx context.Context, runID string, wait time.Duration) (run Run, err error) {
	card, err := c.needRuns(ctx, "cancel runs")
	if err != nil {
		return run, err
	}
	path := fmt.Sprintf("%s/cancel?wait=%g", runPath(runID), wait.Seconds())
	err = c.insist(ctx, call{method: http.MethodPost, path: path, keyed: true, maxReply: maxReply(card)}, &run)
	fillReply(run)
	return run, err
}

// Runs lists this caller's runs, newest first and without their results.
func (c *Client) Runs(ctx context.Context) ([]Run, error) {
	if _, err := c.needRuns(ctx, "list runs"); err != nil {
		return nil, err
	}
	var list wire.RunList
	err := c.insist(ctx, call{method: http.MethodGet, path: wire.RunsPath, keyed: true, maxReply: maxListBytes}, &list)
	return list.Runs, err
}

const maxListBytes = 64 << 20

func runPath(id string) string { return wire.RunsPath + "/" + url.PathEscape(id) }
