package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/coder/acp-go-sdk"

	"relay/internal/engine"
	"relay/internal/exec/process"
)

// windDown is the time that an agent gets to take a cancel, and again to exit, before it is stopped.
const windDown = time.Second

// acpClient is relay's end of the connection to one process.
type acpClient struct {
	connection *acp.Connection
	// mu guards the rest, which the agent's output also changes.
	mu     *sync.Mutex
	reader *acpReader
	said   *report
	// editable are the folders in which edits are granted, and denied the last tool that was not.
	editable []string
	denied   string
	// cancelled says that nothing more is granted.
	cancelled bool
}

// run starts the agent, has talk use the connection, and returns once the agent is gone.
// The job's Stdout must lead to the reader.
func (c *acpClient) run(ctx context.Context, runner process.Runner, job process.Job, talk func(context.Context) error) error {
	stdin, toAgent, err := os.Pipe()
	if err != nil {
		return err
	}
	fromAgent, messages := io.Pipe()
	job.Stdin, c.reader.connection = stdin, messages
	c.connection = acp.NewConnection(c.handle, toAgent, fromAgent)
	c.connection.SetLogger(slog.New(slog.DiscardHandler))
	go func() {
		<-c.connection.Done() // as after a message that is too long for it
		_ = fromAgent.Close()
	}()

	// The process outlives ctx for a moment, to hear of the cancel.
	running, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	stopSoon := func() { time.AfterFunc(windDown, stop) }
	defer context.AfterFunc(ctx, stopSoon)()
	var talking sync.WaitGroup
	var talkErr error
	talking.Go(func() {
		defer stopSoon()
		defer toAgent.Close()
		defer engine.Recover(func(err error) { talkErr = err })
		talkErr = talk(ctx)
		talkErr = cmp.Or(context.Cause(ctx), talkErr)
	})
	err = runner.Run(running, job)
	_, _ = io.WriteString(messages, "\n") // returns once the connection has taken all before it
	_, _, _ = messages.Close(), stdin.Close(), toAgent.Close()
	talking.Wait()
	if errors.Is(talkErr, errHungUp) && err != nil && running.Err() == nil {
		return err
	}
	return talkErr
}

var errHungUp = errors.New("it ended the connection")

// acpError is an error that the agent gave in answer to a method.
type acpError struct {
	*acp.RequestError
}

func (e acpError) Error() string {
	cause := e.Message
	if len(e.Data) > 0 && string(e.Data) != "null" {
		data, _ := decode[struct {
			Message, Details string `json:",case:ignore"`
		}](e.Data)
		plain, _ := decode[string](e.Data)
		cause += ": " + cmp.Or(plain, data.Message, data.Details, string(e.Data))
	}
	return oneLine(cause, maxCause)
}

func (e acpError) wantsLogin() bool { return e.Code == acp.NewAuthRequired(nil).Code }

// call makes a request. The result is read leniently, as agents add to it and leave out from it.
func call[Result any](ctx context.Context, c *acpClient, method string, params any) (result Result, err error) {
	raw, err := acp.SendRequest[json.RawMessage](c.connection, ctx, method, params)
	refusal, refused := errors.AsType[*acp.RequestError](err)
	switch {
	case err == nil:
		result, _ = decode[Result](raw)
		return result, nil
	case ctx.Err() != nil:
		return result, context.Cause(ctx)
	case refused && c.agentRefused():
		return result, acpError{refusal}
	}
	return result, fmt.Errorf("%w before it answered %s", errHungUp, method)
}

// agentRefused tells the agent's errors from those that the SDK makes up for a broken connection.
func (c *acpClient) agentRefused() (refused bool) {
	c.locked(func() { refused, c.reader.erred = c.reader.erred, false })
	return refused
}

func (c *acpClient) locked(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

// handle answers the agent's requests. There are no methods for files or terminals.
func (c *acpClient) handle(_ context.Context, method string, params json.RawMessage) (response any, failure *acp.RequestError) {
	defer engine.Recover(func(error) { failure = acp.NewInternalError(nil) })
	if method != acp.ClientMethodSessionRequestPermission {
		return nil, acp.NewMethodNotFound(method)
	}
	request, ok := decode[acpPermissionRequest](params)
	c.mu.Lock()
	defer c.mu.Unlock()
	if !ok || !c.reader.prompting || c.cancelled {
		return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeCancelled()}, nil
	}
	outcome, granted := request.choose(c.reader.noteTool(request.ToolCall).editsOnly(c.editable))
	if !granted {
		c.denied = oneLine(acpToolName(request.ToolCall), maxToolName)
		c.said.progress("refused permission for " + c.denied)
	}
	return acp.RequestPermissionResponse{Outcome: outcome}, nil
}
