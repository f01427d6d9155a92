package caller_test

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"time"

	"relay/caller"
	"relay/caller/api"
)

func wantCauses(t *testing.T, err error, causes ...error) {
	t.Helper()
	if _, ok := errors.AsType[*caller.Error](err); !ok {
		t.Errorf("%v is not a *caller.Error", err)
	}
	for _, cause := range causes {
		if !errors.Is(err, cause) {
			t.Errorf("%v is not %v", err, cause)
		}
	}
}

func TestAFailureWrapsWhatEndedItsContext(t *testing.T) {
	t.Parallel()
	mine := errors.New("my reason")
	hang := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	for stage, instead := range map[string]overrides{"card": {"GET": hang}, "start": {"POST": hang}, "wait": nil} {
		t.Run(stage, func(t *testing.T) {
			t.Parallel()
			ctx, release := context.WithTimeoutCause(t.Context(), 300*time.Millisecond, mine)
			defer release()
			_, err := connect(t, "exec sleep 60", caller.Config{}, instead).Ask(ctx, caller.Request{Input: []byte("hi")})
			wantCauses(t, err, context.DeadlineExceeded, mine, api.ConnectionError)
			if errors.Is(err, context.Canceled) {
				t.Error("a deadline passes for a cancellation")
			}
		})
	}
	p := connect(t, "exec sleep 60", caller.Config{}, nil)
	for cause, code := range map[error]error{context.Canceled: api.Cancelled, mine: api.ConnectionError} {
		ctx, cancel := context.WithCancelCause(t.Context())
		run, err := p.Start(ctx, caller.Request{Input: []byte("hi")})
		if err != nil {
			t.Fatal(err)
		}
		cancel(cause)
		_, err = p.Wait(ctx, run, caller.Waiting{CancelWithContext: true})
		wantCauses(t, err, context.Canceled, cause, code)
	}
}

func TestAnErrorFromOnEventEndsTheWaitAndIsItsCause(t *testing.T) {
	t.Parallel()
	p := connect(t, "echo hi; exec sleep 60", caller.Config{}, nil)
	run, err := p.Start(t.Context(), caller.Request{Input: []byte("hi")})
	if err != nil {
		t.Fatal(err)
	}
	// Another relay's errors must not pass for news of this run.
	for _, mine := range []error{errors.New("enough"), api.RateLimited.Errorf("elsewhere"), api.RunNotFound.Errorf("elsewhere")} {
		calls := 0
		_, err := p.Wait(t.Context(), run, caller.Waiting{OnEvent: func(caller.Event) error {
			calls++
			return mine
		}})
		if wantCauses(t, err, mine); calls != 1 {
			t.Errorf("OnEvent was called %d times", calls)
		}
	}
	if _, err := p.Cancel(t.Context(), run.RunID); err != nil {
		t.Fatal(err)
	}
}
