// Package a2a speaks A2A over JSON-RPC for one capability. A task is a run, and
// a context is a conversation. A call in 0.3 is translated to 1.0 and back.
package a2a

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/go-json-experiment/json/jsontext"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/files"
	"relay/internal/protocol"
	"relay/internal/wire"
)

const (
	keepAliveInterval = 10 * time.Second
	invalidParams     = -32602
)

// Handler serves one request of a caller who has been let in.
type Handler struct {
	Session engine.Session
	// Files is nil unless the capability takes files.
	Files *files.Area
	// TakesParams makes a data part the parameters.
	TakesParams bool
	// URL is the capability's, as the caller reaches it.
	URL       string
	Replies   protocol.Replies
	OnRefusal func(error)

	version, idempotencyKey string
	message                 *protocol.Message
	speaks03                bool
	outputSchema            jsontext.Value
	// contextID is the one that the message came with.
	contextID string
}

// Serve answers a request whose body has been read.
func (h *Handler) Serve(w http.ResponseWriter, r *http.Request, message *protocol.Message) {
	h.message = message
	h.version = cmp.Or(r.Header.Get(a2a.SvcParamVersion), r.URL.Query().Get(a2a.SvcParamVersion))
	h.idempotencyKey = r.Header.Get(wire.IdempotencyKeyHeader)
	var sent envelope
	if wire.Unmarshal(message.Envelope, &sent) == nil && sent.Method != "" {
		h.speaks03 = methodFor03(sent.Method) != ""
		body, err := h.screen(sent, message.Envelope)
		if err != nil {
			h.OnRefusal(api.InvalidRequest.Errorf("%v", err))
			w.Header().Set("Content-Type", "application/json")
			_ = wire.WriteLine(w, map[string]any{"jsonrpc": "2.0", "id": sent.ID, "error": map[string]any{"code": invalidParams, "message": err.Error()}})
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	if h.speaks03 {
		w = writer03{w}
	}
	a2asrv.NewJSONRPCHandler(h, a2asrv.WithTransportKeepAlive(keepAliveInterval)).ServeHTTP(w, r)
}

// checkVersion needs no version to be named, as the method's name tells it.
func (h *Handler) checkVersion() error {
	if h.version == "" || strings.HasPrefix(h.version+".", string(a2a.Version)+".") || h.speaks03 && strings.HasPrefix(h.version+".", version03+".") {
		return nil
	}
	return h.refuse(a2a.ErrVersionNotSupported, api.InvalidRequest.Errorf("this relay speaks A2A %s and %s", a2a.Version, version03).WithHint("name the version that the method is from, or none"))
}

var errorKinds = map[api.Code]error{
	api.RunNotFound:           a2a.ErrTaskNotFound,
	api.Unauthorized:          a2a.ErrUnauthenticated,
	api.ConversationForbidden: a2a.ErrUnauthorized,
	api.ConversationNotFound:  a2a.ErrInvalidParams,
	api.InvalidRequest:        a2a.ErrInvalidParams,
	api.InvalidParams:         a2a.ErrInvalidParams,
	api.RequestTooLarge:       a2a.ErrInvalidParams,
	api.IdempotencyConflict:   a2a.ErrInvalidParams,
}

// refuse words err as an A2A error of the given kind, or else of its usual one.
func (h *Handler) refuse(kind, err error) error {
	h.OnRefusal(err)
	failure := wire.AsError(err, api.InvalidRequest)
	if failure.Code == api.InvalidParams {
		failure.Hint = "send the parameters as one object in a data part; the card's skill has their schema"
	}
	facts := map[string]string{"code": string(failure.Code), "hint": failure.Hint, "retryable": strconv.FormatBool(failure.Retryable)}
	if failure.RetryAfter > 0 {
		facts["retry_after_seconds"] = strconv.Itoa(failure.RetryAfter)
		facts["retryAfterSeconds"] = facts["retry_after_seconds"]
	}
	if failure.Param != "" {
		facts["param"] = failure.Param
	}
	return a2a.NewError(cmp.Or(kind, errorKinds[failure.Code], a2a.ErrServerError), failure.Message+"; "+failure.Hint).WithErrorInfoMeta(facts)
}

func (h *Handler) find(id a2a.TaskID) (*engine.Run, error) {
	if err := h.checkVersion(); err != nil {
		return nil, err
	}
	found, err := h.Session.Get(string(id))
	if err != nil {
		return nil, h.refuse(nil, err)
	}
	return found, nil
}

// SendMessage implements a2asrv.RequestHandler, as do the methods that follow.
func (h *Handler) SendMessage(ctx context.Context, request *a2a.SendMessageRequest) (a2a.SendMessageResult, error) {
	detached, start := request.Config != nil && request.Config.ReturnImmediately, h.Session.Start
	if !detached && h.idempotencyKey == "" { // after hanging up, the caller could never learn the task's ID
		start = func(asked engine.Request) (*engine.Run, error) { return h.Session.Do(ctx, asked) }
	}
	started, err := h.submit(request, start)
	if err != nil {
		return nil, err
	} else if detached {
		return h.taskOf(started, started.Summary()), nil
	}
	return h.await(ctx, started)
}

func (h *Handler) await(ctx context.Context, r *engine.Run) (*a2a.Task, error) {
	if err := r.Wait(ctx); err != nil {
		return nil, h.refuse(nil, err)
	} else if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return h.deliver(ctx, r)
}

func (h *Handler) GetTask(ctx context.Context, request *a2a.GetTaskRequest) (*a2a.Task, error) {
	found, err := h.find(request.ID)
	if err != nil {
		return nil, err
	}
	return h.deliver(ctx, found)
}

func (h *Handler) CancelTask(ctx context.Context, request *a2a.CancelTaskRequest) (*a2a.Task, error) {
	found, err := h.find(request.ID)
	if err != nil {
		return nil, err
	}
	if state := found.Summary(); state.Finished() {
		return nil, h.refuse(a2a.ErrTaskNotCancelable, errFinished())
	}
	found.Cancel("the run was cancelled")
	return h.await(ctx, found)
}

func errFinished() error {
	return api.InvalidRequest.Errorf("the task has finished").WithHint("read it with GetTask, or tasks/get in A2A 0.3")
}

func (*Handler) GetTaskPushConfig(context.Context, *a2a.GetTaskPushConfigRequest) (*a2a.PushConfig, error) {
	return nil, a2a.ErrPushNotificationNotSupported
}

func (*Handler) ListTaskPushConfigs(context.Context, *a2a.ListTaskPushConfigRequest) (*a2a.ListTaskPushConfigResponse, error) {
	return nil, a2a.ErrPushNotificationNotSupported
}

func (*Handler) CreateTaskPushConfig(context.Context, *a2a.PushConfig) (*a2a.PushConfig, error) {
	return nil, a2a.ErrPushNotificationNotSupported
}

func (*Handler) DeleteTaskPushConfig(context.Context, *a2a.DeleteTaskPushConfigRequest) error {
	return a2a.ErrPushNotificationNotSupported
}

func (*Handler) GetExtendedAgentCard(context.Context, *a2a.GetExtendedAgentCardRequest) (*a2a.AgentCard, error) {
	return nil, a2a.ErrUnsupportedOperation
}
