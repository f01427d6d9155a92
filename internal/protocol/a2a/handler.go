// Package a2a speaks A2A 1.0 over JSON-RPC for one capability. A task is a
// run, and a context is a conversation.
package a2a

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/files"
	"relay/internal/protocol"
	"relay/internal/wire"
)

const keepAliveInterval = 10 * time.Second

// Handler serves one request of a caller who has been let in.
type Handler struct {
	Session engine.Session
	// Files is nil unless the capability takes files.
	Files *files.Area
	// URL is the capability's, as the caller reaches it.
	URL       string
	Replies   protocol.Replies
	OnRefusal func(error)

	version, idempotencyKey string
	message                 *protocol.Message
}

// Serve answers a request whose body has been read.
func (h *Handler) Serve(w http.ResponseWriter, r *http.Request, message *protocol.Message) {
	h.message = message
	h.version = cmp.Or(r.Header.Get(a2a.SvcParamVersion), r.URL.Query().Get(a2a.SvcParamVersion))
	h.idempotencyKey = r.Header.Get(wire.IdempotencyKeyHeader)
	if h.screen(w, r, message.Envelope) {
		a2asrv.NewJSONRPCHandler(h, a2asrv.WithTransportKeepAlive(keepAliveInterval)).ServeHTTP(w, r)
	}
}

// checkVersion takes no version for 1.0, as only its method names get this far.
func (h *Handler) checkVersion() error {
	if h.version == "" || strings.HasPrefix(h.version+".", string(a2a.Version)+".") {
		return nil
	}
	return h.refuse(a2a.ErrVersionNotSupported, api.InvalidRequest.Errorf("this relay speaks A2A %s", a2a.Version).WithHint("use a client for that version"))
}

var errorKinds = map[api.Code]error{
	api.RunNotFound:           a2a.ErrTaskNotFound,
	api.Unauthorized:          a2a.ErrUnauthenticated,
	api.ConversationForbidden: a2a.ErrUnauthorized,
	api.ConversationNotFound:  a2a.ErrInvalidParams,
	api.InvalidRequest:        a2a.ErrInvalidParams,
	api.RequestTooLarge:       a2a.ErrInvalidParams,
	api.IdempotencyConflict:   a2a.ErrInvalidParams,
}

// refuse words err as an A2A error of the given kind, or else of its usual one.
func (h *Handler) refuse(kind, err error) error {
	h.OnRefusal(err)
	failure := wire.AsError(err, api.InvalidRequest)
	facts := map[string]string{"code": string(failure.Code), "hint": failure.Hint, "retryable": strconv.FormatBool(failure.Retryable)}
	if failure.RetryAfter > 0 {
		facts["retry_after_seconds"] = strconv.Itoa(failure.RetryAfter)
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
		return taskOf(started, started.Summary()), nil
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
	return api.InvalidRequest.Errorf("the task has finished").WithHint("read it with GetTask")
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
