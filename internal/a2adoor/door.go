// Package a2adoor speaks A2A 1.0 over JSON-RPC for one capability. A task is a
// run, and a context is a conversation.
package a2adoor

import (
	"cmp"
	"context"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"relay/internal/files"
	"relay/internal/run"
	"relay/internal/wire"
)

const keepAliveInterval = 10 * time.Second

// Door serves one request of a caller who has been let in.
type Door struct {
	Engine *run.Engine
	Caller run.Caller
	// Files is nil unless the capability takes files.
	Files *files.Area
	// URL is the capability's, as the caller reaches it.
	URL       string
	OnRefusal func(error)

	version, idempotencyKey string
	envelope                envelope
}

// Serve answers a request whose body has been read.
func (d *Door) Serve(w http.ResponseWriter, r *http.Request, body []byte) {
	d.version = cmp.Or(r.Header.Get(a2a.SvcParamVersion), r.URL.Query().Get(a2a.SvcParamVersion))
	d.idempotencyKey = r.Header.Get(wire.IdempotencyKeyHeader)
	if d.screen(w, r, body) {
		a2asrv.NewJSONRPCHandler(d, a2asrv.WithTransportKeepAlive(keepAliveInterval)).ServeHTTP(w, r)
	}
}

// checkVersion takes no version for 1.0, as only its method names get this far.
func (d *Door) checkVersion() error {
	if d.version == "" || strings.HasPrefix(d.version+".", string(a2a.Version)+".") {
		return nil
	}
	return d.refuse(a2a.ErrVersionNotSupported, wire.InvalidRequest.Errorf("this relay speaks A2A %s", a2a.Version).WithHint("use a client for that version"))
}

var errorKinds = map[wire.Code]error{
	wire.RunNotFound:           a2a.ErrTaskNotFound,
	wire.Unauthorized:          a2a.ErrUnauthenticated,
	wire.ConversationForbidden: a2a.ErrUnauthorized,
	wire.ConversationNotFound:  a2a.ErrInvalidParams,
	wire.InvalidRequest:        a2a.ErrInvalidParams,
	wire.RequestTooLarge:       a2a.ErrInvalidParams,
	wire.IdempotencyConflict:   a2a.ErrInvalidParams,
}

// refuse words err as an A2A error of the given kind, or else of its usual one.
func (d *Door) refuse(kind, err error) error {
	d.OnRefusal(err)
	failure := wire.AsError(err, wire.InvalidRequest)
	facts := map[string]string{"code": string(failure.Code), "hint": failure.Hint, "retryable": strconv.FormatBool(failure.Retryable)}
	if failure.RetryAfter > 0 {
		facts["retry_after_seconds"] = strconv.Itoa(failure.RetryAfter)
	}
	return a2a.NewError(cmp.Or(kind, errorKinds[failure.Code], a2a.ErrServerError), failure.Message+"; "+failure.Hint).WithErrorInfoMeta(facts)
}

func (d *Door) find(id a2a.TaskID) (*run.Run, error) {
	if err := d.checkVersion(); err != nil {
		return nil, err
	}
	found, err := d.Engine.Find(string(id), d.Caller)
	if err != nil {
		return nil, d.refuse(nil, err)
	}
	return found, nil
}

// SendMessage implements a2asrv.RequestHandler, as do the methods that follow.
func (d *Door) SendMessage(ctx context.Context, request *a2a.SendMessageRequest) (a2a.SendMessageResult, error) {
	detached, start := request.Config != nil && request.Config.ReturnImmediately, d.Engine.Submit
	if !detached && d.idempotencyKey == "" { // after hanging up, the caller could never learn the task's ID
		start = func(asked run.Request) (*run.Run, error) { return d.Engine.Do(ctx, asked) }
	}
	started, err := d.submit(request, start)
	if err != nil {
		return nil, err
	} else if detached {
		return taskOf(started, started.Summary()), nil
	}
	return d.await(ctx, started)
}

func (d *Door) await(ctx context.Context, r *run.Run) (*a2a.Task, error) {
	r.Await(ctx)
	if err := d.Caller.Barred(); err != nil {
		return nil, d.refuse(nil, err)
	} else if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return d.deliver(r), nil
}

func (d *Door) GetTask(_ context.Context, request *a2a.GetTaskRequest) (*a2a.Task, error) {
	found, err := d.find(request.ID)
	if err != nil {
		return nil, err
	}
	return d.deliver(found), nil
}

func (d *Door) CancelTask(ctx context.Context, request *a2a.CancelTaskRequest) (*a2a.Task, error) {
	found, err := d.find(request.ID)
	if err != nil {
		return nil, err
	}
	if state := found.Summary(); state.Finished() {
		return nil, d.refuse(a2a.ErrTaskNotCancelable, errFinished())
	}
	found.Cancel("the run was cancelled")
	return d.await(ctx, found)
}

func errFinished() error {
	return wire.InvalidRequest.Errorf("the task has finished").WithHint("read it with GetTask")
}

func (*Door) GetTaskPushConfig(context.Context, *a2a.GetTaskPushConfigRequest) (*a2a.PushConfig, error) {
	return nil, a2a.ErrPushNotificationNotSupported
}

func (*Door) ListTaskPushConfigs(context.Context, *a2a.ListTaskPushConfigRequest) (*a2a.ListTaskPushConfigResponse, error) {
	return nil, a2a.ErrPushNotificationNotSupported
}

func (*Door) CreateTaskPushConfig(context.Context, *a2a.PushConfig) (*a2a.PushConfig, error) {
	return nil, a2a.ErrPushNotificationNotSupported
}

func (*Door) DeleteTaskPushConfig(context.Context, *a2a.DeleteTaskPushConfigRequest) error {
	return a2a.ErrPushNotificationNotSupported
}

func (*Door) GetExtendedAgentCard(context.Context, *a2a.GetExtendedAgentCardRequest) (*a2a.AgentCard, error) {
	return nil, a2a.ErrUnsupportedOperation
}
