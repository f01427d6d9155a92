package caller

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"time"

	"relay/caller/api"
	"relay/internal/wire"
)

const (
	// outageTimeout rides out a change of Wi-Fi.
	outageTimeout = 2 * time.Minute
	// refusedTimeout rides out a restart. Past it, the relay is simply gone.
	refusedTimeout = 15 * time.Second
	// glitchTimeout is for calls that have no run at stake.
	glitchTimeout = 5 * time.Second
)

// lostError is a connection that failed, with what is known about how.
type lostError struct {
	failure            *Error
	neverSent, refused bool
}

func (e lostError) Error() string { return e.failure.Message }
func (e lostError) Unwrap() error { return e.failure }

func neverSent(err error) bool {
	lost, _ := errors.AsType[lostError](err)
	return lost.neverSent
}

// dropped reports a failure on the way to the relay, a proxy's included.
func dropped(err error) bool {
	if _, lost := errors.AsType[lostError](err); lost {
		return true
	}
	failure := wire.AsError(err, api.LocalError)
	if failure.Code == api.NodeUnavailable { // the proxy says 503 once it knows that the node is down
		return failure.Status != http.StatusServiceUnavailable
	}
	return failure.Code == api.HTTPError && failure.Status >= http.StatusBadGateway && failure.Status <= http.StatusGatewayTimeout
}

// outage is a spell without contact.
type outage struct {
	// patience overrides outageTimeout.
	patience time.Duration
	since    time.Time
	pause    time.Duration
}

func (o *outage) ongoing() bool { return !o.since.IsZero() }

// endure pauses and returns nil if another try is in order, and else the failure.
func (o *outage) endure(ctx context.Context, err error) error {
	if !o.ongoing() {
		o.since = time.Now()
	}
	patience := outageTimeout
	if lost, _ := errors.AsType[lostError](err); o.patience > 0 {
		patience = o.patience
	} else if lost.refused {
		patience = refusedTimeout
	}
	// A neighbour's wrong keys must not cost this caller its run.
	passing := dropped(err) || o.patience == 0 && errors.Is(err, api.RateLimited)
	if !passing || time.Since(o.since) > patience {
		return err
	}
	o.pause = min(o.pause*3/2+5*time.Millisecond, patience/20, 2*time.Second)
	return pause(ctx, o.pause)
}

// pause waits for about d, varying it so that callers spread out.
func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d + rand.N(d/4+1)):
		return nil
	case <-ctx.Done():
		return ended(ctx)
	}
}

// insist repeats a call that is safe to repeat, if its connection drops.
func (c *Client) insist(ctx context.Context, call call, into any) error {
	for glitch := (outage{patience: glitchTimeout}); ; {
		err := c.exchange(ctx, call, into)
		if err == nil || neverSent(err) {
			return err
		}
		if err := glitch.endure(ctx, err); err != nil {
			return err
		}
	}
}
