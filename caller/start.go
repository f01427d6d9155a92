package caller

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"

	"relay/caller/api"
	"relay/internal/wire"
)

// Start starts a run and returns at once. However often the connection drops,
// the request runs at most once.
func (c *Client) Start(ctx context.Context, request Request) (Run, error) {
	if _, err := c.Reach(ctx, &request); err != nil {
		return Run{}, err
	}
	card, err := c.needRuns(ctx, "keep runs")
	if err != nil {
		return Run{}, err
	}
	if strings.ContainsFunc(request.IdempotencyKey, unicode.IsControl) {
		return Run{}, api.LocalError.Errorf("the idempotency key has a control character").WithHint("use one line of at most %d characters", wire.MaxIdempotencyKey)
	}
	post, err := c.post(ctx, wire.RunsPath, request, card)
	if err != nil {
		return Run{}, err
	}
	s := &sending{client: c, post: post}
	err = retryRefusals(ctx, request.RetryFor, func() error {
		if s.firstSent.IsZero() { // after a plain refusal, a new key lets a proxy choose another node
			post.header.Set(wire.IdempotencyKeyHeader, cmp.Or(request.IdempotencyKey, rand.Text()))
		}
		return s.send(ctx)
	})
	return s.run, err
}

// sending is one request on its way, perhaps for the second time.
type sending struct {
	client *Client
	post   call
	run    Run
	// firstSent is set once an attempt may have arrived unanswered.
	firstSent time.Time
}

func (s *sending) send(ctx context.Context) error {
	for silence := (outage{}); ; {
		err := s.attempt(ctx)
		if neverSent(err) && s.firstSent.IsZero() && ctx.Err() != nil {
			return ended(ctx)
		} else if err == nil || s.firstSent.IsZero() {
			return err
		}
		if !dropped(err) && ctx.Err() == nil {
			return err
		}
		if err := silence.endure(ctx, err); err != nil {
			failure := wire.AsError(err, api.ConnectionError)
			failure.Retryable = false
			return failure.WithHint("the request may have arrived: look for it with relay runs before you ask again")
		}
	}
}

func (s *sending) attempt(ctx context.Context) error {
	if ctx.Err() != nil {
		return ended(ctx)
	}
	if !s.firstSent.IsZero() {
		// The card shows that this is still a relay. It also opens the
		// connection, so that no time passes between stating the age and sending it.
		if card, err := s.client.fetchCard(ctx, s.client.exchange); err != nil {
			return err
		} else if !card.Has(api.FeatureIdempotency) {
			return api.OutcomeUnknown.Errorf("the connection was lost, and another server now answers at that address")
		}
		// The monotonic clock stops while a laptop sleeps.
		age := max(time.Since(s.firstSent), time.Since(s.firstSent.Round(0)))
		s.post.header.Set(wire.ResendAgeHeader, fmt.Sprintf("%.6f", age.Seconds()))
	}
	// The reply is worth a short wait after ctx ends: it names the run to cancel.
	lingering, release := context.WithCancelCause(context.WithoutCancel(ctx))
	defer release(nil)
	defer context.AfterFunc(ctx, func() { time.AfterFunc(lastWordTime, func() { release(context.Cause(ctx)) }) })()
	sent := time.Now()
	err := s.client.exchange(lingering, s.post, &s.run)
	if err != nil && lingering.Err() != nil && !neverSent(err) {
		err = ended(ctx) // lingering is cancelled, even where ctx timed out
	}
	switch {
	case err == nil && (s.run.RunID == "" || s.run.Status == ""):
		return api.InvalidResponse.Errorf("the reply names no run")
	case err != nil && s.firstSent.IsZero() && !neverSent(err) && (dropped(err) || lingering.Err() != nil):
		s.firstSent = sent
	}
	return err
}

// mayPass reports a failure in which nothing ran, and that waiting may mend.
func mayPass(err error) bool {
	if errors.Is(err, api.ConnectionError) || errors.Is(err, api.ShuttingDown) || errors.Is(err, api.HTTPError) {
		return wire.AsError(err, api.ConnectionError).Retryable
	}
	return errors.Is(err, api.Busy) || errors.Is(err, api.Paused)
}

// retryRefusals repeats attempt while the relay is busy or away, for up to patience.
func retryRefusals(ctx context.Context, patience time.Duration, attempt func() error) error {
	deadline := time.Now().Add(patience)
	for backoff := 200 * time.Millisecond; ; backoff = min(2*backoff, 5*time.Second) {
		err := attempt()
		wait, left := backoff, time.Until(deadline)
		if errors.Is(err, api.RateLimited) {
			wait = max(wait, time.Duration(wire.AsError(err, api.RateLimited).RetryAfter)*time.Second)
		} else if mayPass(err) && left > 0 {
			wait = min(wait, left)
		} else {
			return err
		}
		if wait > left {
			return err
		}
		if err := pause(ctx, wait); err != nil {
			return err
		}
	}
}
