package server

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"time"
	"unicode/utf8"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/text"
	"relay/internal/wire"
)

const maxWait = 5 * time.Minute

func invoke(w http.ResponseWriter, r *http.Request, v visit) error {
	request, err := v.requestOf(r)
	if err != nil {
		return err
	}
	var started *engine.Run
	if request.IdempotencyKey == "" {
		started, err = v.engine.Do(r.Context(), request)
	} else if started, err = v.engine.Submit(request); err == nil && !started.Await(r.Context()) && v.caller.Revoked() == nil {
		panic(http.ErrAbortHandler) // the run goes on for a repeat to join
	}
	if err := cmp.Or(err, v.caller.Revoked()); err != nil {
		return err
	}
	if view := started.View(); view.Error != nil {
		writeError(w, view.Error)
	} else {
		writeJSON(w, http.StatusOK, view.Reply)
	}
	noteDelivery(w, r, started)
	return nil
}

// noteDelivery lets a run be dropped early if its outcome has really gone out.
func noteDelivery(w http.ResponseWriter, r *http.Request, finished *engine.Run) {
	if r.Method != http.MethodHead && r.Context().Err() == nil && http.NewResponseController(w).Flush() == nil {
		finished.Delivered()
	}
}

func startRun(w http.ResponseWriter, r *http.Request, v visit) error {
	request, err := v.requestOf(r)
	if err != nil {
		return err
	}
	started, err := v.engine.Submit(request)
	if err == nil {
		writeJSON(w, http.StatusAccepted, started.Summary())
	}
	return err
}

func (v visit) requestOf(r *http.Request) (engine.Request, error) {
	request := engine.Request{Caller: v.caller, IdempotencyKey: r.Header.Get(wire.IdempotencyKeyHeader)}
	if utf8.RuneCountInString(request.IdempotencyKey) > wire.MaxIdempotencyKey {
		return request, api.InvalidRequest.Errorf("the idempotency key is longer than %d characters", wire.MaxIdempotencyKey).WithHint("use a shorter one")
	}
	if header := r.Header.Get(wire.ResendAgeHeader); header != "" {
		age, err := text.ParseDuration(header)
		if err != nil || request.IdempotencyKey == "" {
			return request, api.InvalidRequest.Errorf("%s takes a number of seconds, and needs an %s", wire.ResendAgeHeader, wire.IdempotencyKeyHeader).
				WithHint("send the first attempt's key, and the time since that attempt")
		}
		request.FirstSent = time.Now().Add(-age)
	}
	err := v.readRequest(r, &request)
	if converses := request.NewConversation || request.ConversationID+request.ForkID != ""; err == nil && converses && v.caller.Owner == "" {
		err = api.ConversationForbidden.Errorf("a conversation needs a caller ID of 1 to %d characters", wire.MaxCallerID).
			WithHint("use the same random one for every turn: --caller-id, or the %s header", wire.CallerIDHeader)
	}
	if err != nil {
		request.Folder.Remove()
	}
	return request, err
}

func listRuns(w http.ResponseWriter, _ *http.Request, v visit) error {
	var list wire.RunList
	for _, found := range v.engine.List(v.caller) {
		list.Runs = append(list.Runs, found.Summary())
	}
	writeJSON(w, http.StatusOK, list)
	return nil
}

// onRun finds the run that a route names.
func onRun(handle func(http.ResponseWriter, *http.Request, visit, *engine.Run) error) handler {
	return func(w http.ResponseWriter, r *http.Request, v visit) error {
		found, err := v.engine.Find(r.PathValue("id"), v.caller)
		if err != nil {
			return err
		}
		return handle(w, r, v, found)
	}
}

func showRun(w http.ResponseWriter, r *http.Request, v visit, found *engine.Run) error {
	wait, err := waitParameter(r, 0)
	if err != nil {
		return err
	}
	return showAfter(w, r, v, found, wait)
}

func cancelRun(w http.ResponseWriter, r *http.Request, v visit, found *engine.Run) error {
	wait, err := waitParameter(r, maxWait)
	if err != nil {
		return err
	}
	found.Cancel("the run was cancelled")
	return showAfter(w, r, v, found, wait)
}

func showAfter(w http.ResponseWriter, r *http.Request, v visit, found *engine.Run, wait time.Duration) error {
	awaitRun(r.Context(), found, wait)
	if err := v.caller.Revoked(); err != nil {
		return err
	}
	view := found.View()
	writeJSON(w, http.StatusOK, view)
	// Whoever cancels too late is not asking for the result.
	if view.Finished() && r.Method == http.MethodGet {
		noteDelivery(w, r, found)
	}
	return nil
}

func awaitRun(ctx context.Context, r *engine.Run, wait time.Duration) {
	select {
	case <-r.Done():
	case <-ctx.Done():
	case <-time.After(wait):
	}
}

func waitParameter(r *http.Request, otherwise time.Duration) (time.Duration, error) {
	value := r.URL.Query().Get("wait")
	if value == "" {
		return otherwise, nil
	}
	wait, err := text.ParseDuration(value)
	if err != nil {
		return 0, api.InvalidRequest.Errorf("wait must be a number of seconds").WithHint("write it as in ?wait=30")
	}
	return min(wait, maxWait), nil
}

func lastEventID(r *http.Request) (int, error) {
	header := r.Header.Get("Last-Event-ID")
	id, err := strconv.ParseUint(header, 10, 31)
	if err != nil && header != "" {
		return 0, api.InvalidRequest.Errorf("Last-Event-ID must be the number of an event").WithHint("leave it out to replay from the start")
	}
	return int(id), nil
}
