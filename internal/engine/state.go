package engine

import (
	"fmt"
	"slices"

	"relay/caller/api"
)

// state is where a run is in its life. Callers see it as the status.
type state string

const (
	created   state = ""
	pending   state = api.StatusPendingApproval
	queued    state = api.StatusQueued
	running   state = api.StatusRunning
	succeeded state = api.StatusSucceeded
	failed    state = api.StatusFailed
	cancelled state = api.StatusCancelled
)

var transitions = map[state][]state{
	created: {pending, queued},
	pending: {queued, failed, cancelled},
	queued:  {running, failed, cancelled},
	running: {succeeded, failed, cancelled},
}

func (s state) waits() bool { return s == pending || s == queued }

func (s state) finished() bool { return s == succeeded || s == failed || s == cancelled }

func (s *state) become(next state) {
	if !slices.Contains(transitions[*s], next) {
		panic(fmt.Sprintf("a run cannot go from %q to %q", *s, next))
	}
	*s = next
}
