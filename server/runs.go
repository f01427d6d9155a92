package server

import (
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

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
		started, err = v.session().Do(r.Context(), request)
	} else if started, err = v.session().Start(request); err == nil {
		err = started.Wait(r.Context())
	}
	if err != nil {
		return err
	}
	return started.Deliver(r.Context(), func(view api.Run) bool {
		switch {
		case !view.Finished():
			panic(http.ErrAbortHandler) // the run goes on for a repeat to join
		case view.Error != nil:
			writeError(w, view.Error)
		default:
			v.reply.Reply(view.Reply)
			writeJSON(w, http.StatusOK, view.Reply)
		}
		return flush(w)
	})
}

// flush reports whether what was written has gone out.
func flush(w http.ResponseWriter) bool { return http.NewResponseController(w).Flush() == nil }

func startRun(w http.ResponseWriter, r *http.Request, v visit) error {
	request, err := v.requestOf(r)
	if err != nil {
		return err
	}
	started, err := v.session().Start(request)
	if err == nil {
		writeJSON(w, http.StatusAccepted, forCaller(r, started.Summary()))
	}
	return err
}

// forCaller leaves conversation_id out of a run with no reply, unless the caller knows
// the feature. Older ones take that field as the sign that the run has succeeded.
func forCaller(r *http.Request, run api.Run) api.Run {
	if run.Reply == nil && !strings.Contains(r.Header.Get(wire.FeaturesHeader), api.FeatureConversations) {
		run.ConversationID = ""
	}
	return run
}

func (v visit) requestOf(r *http.Request) (engine.Request, error) {
	request := engine.Request{IdempotencyKey: r.Header.Get(wire.IdempotencyKeyHeader)}
	if header := r.Header.Get(wire.ResendAgeHeader); header != "" {
		age, err := text.ParseDuration(header)
		if err != nil || request.IdempotencyKey == "" {
			return request, api.InvalidRequest.Errorf("%s takes a number of seconds, and needs an %s", wire.ResendAgeHeader, wire.IdempotencyKeyHeader).
				WithHint("send the first attempt's key, and the time since that attempt")
		}
		request.FirstSent = time.Now().Add(-age)
	}
	err := v.readRequest(r, &request)
	if converses := request.NewConversation || request.Continue || request.ConversationID+request.ForkID != ""; err == nil && converses && v.caller.ID == "" {
		err = api.ConversationForbidden.Errorf("a conversation needs a caller ID of 1 to %d characters", wire.MaxCallerID).
			WithHint("use the same random one for every turn: --caller-id, or the %s header", wire.CallerIDHeader)
	}
	if err != nil {
		request.Folder.Remove()
	}
	return request, err
}

func findBase(w http.ResponseWriter, r *http.Request, v visit) error {
	const bytesPerCommit = 80
	held := v.traffic.bodies.leaseTo(v.caller)
	defer held.release()
	var query wire.BaseQuery
	body, err := readBody(r.Context(), r.Body, r.ContentLength, wire.MaxBaseCommits*bytesPerCommit, held)
	if err == nil {
		_, err = decodeObject(body, &query)
	}
	if err != nil {
		return err
	}
	base, err := v.session().FindBase(r.Context(), query.Commits)
	if err == nil {
		writeJSON(w, http.StatusOK, base)
	}
	return err
}

func listRuns(w http.ResponseWriter, r *http.Request, v visit) error {
	var list wire.RunList
	conversation := r.URL.Query().Get("conversation_id")
	for _, found := range v.session().List() {
		if conversation == "" || found.ConversationID() == conversation {
			list.Runs = append(list.Runs, found.Summary())
		}
	}
	writeJSON(w, http.StatusOK, list)
	return nil
}

// onRun finds the run that a route names.
func onRun(handle func(http.ResponseWriter, *http.Request, visit, *engine.Run) error) handler {
	return func(w http.ResponseWriter, r *http.Request, v visit) error {
		found, err := v.session().Get(r.PathValue("id"))
		if err != nil {
			return err
		}
		return handle(w, r, v, found)
	}
}

func showRun(_ http.ResponseWriter, r *http.Request, v visit, found *engine.Run) error {
	wait, err := waitParameter(r, 0)
	if err != nil {
		return err
	}
	return showAfter(v.reply, r, found, wait)
}

func showRequest(w http.ResponseWriter, _ *http.Request, v visit, found *engine.Run) error {
	request := found.Request()
	request.Input = v.reply.Text(request.Input)
	writeJSON(w, http.StatusOK, request)
	return nil
}

func cancelRun(_ http.ResponseWriter, r *http.Request, v visit, found *engine.Run) error {
	wait, err := waitParameter(r, maxWait)
	if err != nil {
		return err
	}
	found.Cancel("the run was cancelled")
	return showAfter(v.reply, r, found, wait)
}

func showAfter(w *replyWriter, r *http.Request, found *engine.Run, wait time.Duration) error {
	awaitRun(r.Context(), found, wait)
	return found.Deliver(r.Context(), func(view api.Run) bool {
		w.Reply(view.Reply)
		writeJSON(w, http.StatusOK, forCaller(r, view))
		// Whoever cancels too late is not asking for the result.
		return r.Method == http.MethodGet && flush(w)
	})
}

func awaitRun(ctx context.Context, r *engine.Run, wait time.Duration) {
	ctx, release := context.WithTimeout(ctx, wait)
	defer release()
	_ = r.Wait(ctx) // whatever is asked of the run next fails the same way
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
