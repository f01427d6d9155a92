package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/coder/acp-go-sdk"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/exec/process"
	"relay/internal/text"
	"relay/internal/wire"
)

const (
	greetingTimeout = time.Minute
	// replayPause is the silence that ends the replay of a loaded session.
	replayPause = 250 * time.Millisecond
)

// acpGreeting is the part of the response to initialize that relay uses.
type acpGreeting struct {
	ProtocolVersion   int `json:"protocolVersion"`
	AgentCapabilities struct {
		LoadSession        bool `json:"loadSession"`
		PromptCapabilities struct {
			Image bool `json:"image"`
		} `json:"promptCapabilities"`
		SessionCapabilities struct {
			Resume                any `json:"resume"`
			AdditionalDirectories any `json:"additionalDirectories"`
		} `json:"sessionCapabilities"`
	} `json:"agentCapabilities"`
}

// restoreMethod is empty if the agent cannot go on with a session in a new process.
func (g acpGreeting) restoreMethod() string {
	if g.AgentCapabilities.SessionCapabilities.Resume != nil {
		return acp.AgentMethodSessionResume
	} else if g.AgentCapabilities.LoadSession {
		return acp.AgentMethodSessionLoad
	}
	return ""
}

// converse has an ACP agent take one turn. The prompt is the process's Input.
func (e *Executor) converse(ctx context.Context, job *engine.Job, t turn, started process.Job, c *acpClient) error {
	if t.allowWrite {
		c.editable = []string{t.workDir()}
		if job.Folder != nil {
			c.editable = append(c.editable, job.Folder.OutputDir())
		}
	}
	prompt := []acp.ContentBlock{acp.TextBlock(string(started.Input))}
	started.Input = nil
	err := c.run(ctx, e.runner, started, func(ctx context.Context) error {
		greeting, err := c.greet(ctx)
		if err != nil {
			return err
		}
		session, err := c.open(ctx, greeting, t)
		if err != nil {
			return err
		}
		if greeting.AgentCapabilities.PromptCapabilities.Image {
			for _, image := range t.images {
				data, err := os.ReadFile(image.path)
				if err != nil {
					return wire.Storage(err)
				}
				prompt = append(prompt, acp.ImageBlock(base64.StdEncoding.EncodeToString(data), image.mediaType))
			}
		}
		return c.prompt(ctx, session, prompt)
	})
	if c.said.thread == "" {
		c.said.garbled = false // no prompt was sent, whatever it printed
	}
	if c.said.finished && c.said.usage == nil {
		e.noUsage.Do(func() {
			e.config.OnCaveat(Caveat{Message: "the agent reports no usage, so a budget of tokens does not count its runs", Fix: "to limit it, use --budget runs=N/PERIOD"})
		})
	}
	return c.explain(e.config.Name, err)
}

func (c *acpClient) greet(ctx context.Context) (acpGreeting, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, greetingTimeout, notACP("it did not answer initialize within %v", greetingTimeout))
	defer cancel()
	greeting, err := call[acpGreeting](ctx, c, acp.AgentMethodInitialize, acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber})
	if _, refused := errors.AsType[acpError](err); refused {
		return greeting, notACP("it answered initialize with: %v", err)
	} else if err == nil && greeting.ProtocolVersion != acp.ProtocolVersionNumber {
		return greeting, notACP("it has version %d, and relay has %d", greeting.ProtocolVersion, acp.ProtocolVersionNumber)
	}
	return greeting, err
}

func notACP(format string, args ...any) error {
	return api.ExecutionFailed.Errorf("the agent does not speak ACP: %s", fmt.Sprintf(format, args...)).
		WithHint("the publisher's command must start it in ACP mode, as in: --agent acp -- gemini --acp")
}

// open restores the turn's thread, or else starts a session.
func (c *acpClient) open(ctx context.Context, greeting acpGreeting, t turn) (acp.SessionId, error) {
	request := acp.NewSessionRequest{Cwd: t.workDir(), McpServers: []acp.McpServer{}}
	if greeting.AgentCapabilities.SessionCapabilities.AdditionalDirectories != nil {
		request.AdditionalDirectories = t.folders
	}
	if t.thread == "" {
		opened, err := call[struct {
			ID acp.SessionId `json:"sessionId"`
		}](ctx, c, acp.AgentMethodSessionNew, request)
		if err == nil && opened.ID == "" {
			err = notACP("its new session has no ID")
		}
		return opened.ID, err
	}
	session, method := acp.SessionId(t.thread), greeting.restoreMethod()
	if method == "" {
		return "", errThreadGone
	}
	// Both methods take these fields, and some agents insist on mcpServers in either.
	restore := acp.LoadSessionRequest{SessionId: session, Cwd: request.Cwd, McpServers: request.McpServers, AdditionalDirectories: request.AdditionalDirectories}
	if _, err := call[struct{}](ctx, c, method, restore); err != nil {
		return "", errThreadGone
	}
	// Some agents go on replaying after their response.
	for quiet := method != acp.AgentMethodSessionLoad; !quiet && ctx.Err() == nil; {
		time.Sleep(replayPause)
		c.locked(func() { quiet = time.Since(c.reader.lastHeard) >= replayPause })
	}
	return session, context.Cause(ctx)
}

func (c *acpClient) prompt(ctx context.Context, session acp.SessionId, prompt []acp.ContentBlock) error {
	c.locked(func() {
		c.said.started(string(session))
		c.reader.prompting = true
	})
	// The agent answers a cancel with the prompt's response, and its usage.
	uncancelled := context.WithoutCancel(ctx)
	defer context.AfterFunc(ctx, func() {
		c.locked(func() { c.cancelled = true })
		_ = c.connection.SendNotification(uncancelled, acp.AgentMethodSessionCancel, acp.CancelNotification{SessionId: session})
	})()
	_, err := call[struct{}](uncancelled, c, acp.AgentMethodSessionPrompt, acp.PromptRequest{SessionId: session, Prompt: prompt})
	c.locked(func() {
		if c.reader.stop != "" {
			err = nil // the SDK can miss a response that the agent's exit follows at once
		}
	})
	return err
}

// explain returns why a turn that ended with err has no answer, where ACP says more than an exit status does.
func (c *acpClient) explain(name string, err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	refusal, refused := errors.AsType[acpError](err)
	stop, answered := c.reader.stop, c.said.finished && len(c.said.answer) > 0
	switch {
	case refused:
		if c.said.failure = refusal.Error(); refusal.wantsLogin() {
			return errRefused
		}
		return nil
	case errors.Is(err, errHungUp):
		return api.ExecutionFailed.Errorf("%s failed: %v", name, err).WithHint("ask the publisher to run relay doctor, and to read the log under run_id")
	case err != nil || answered:
		return err
	case stop == acp.StopReasonRefusal:
		return api.ExecutionFailed.Errorf("%s refused the request: %s", name, cmp.Or(oneLine(string(c.said.answer), maxCause), "it gave no reason")).WithHint("ask for something else, or in other words")
	case c.said.truncated:
		return api.ExecutionFailed.Errorf("%s reached its limit (%s) before it had an answer", name, stop).WithHint("ask for less at a time")
	case c.denied != "":
		return api.ExecutionFailed.Errorf("%s gave up when relay refused permission for %s", name, c.denied).
			WithHint("relay grants only edits inside the workspace, under the publisher's --allow-write; ask for what needs no more")
	case stop != acp.StopReasonEndTurn:
		return api.ExecutionFailed.Errorf("%s stopped before its answer, with the reason %q", name, oneLine(string(stop), maxToolName)).WithHint("ask again")
	}
	return nil
}

// Handshake opens a session with an ACP agent and asks it nothing. It reports whether the agent can restore one.
func (e *Executor) Handshake(ctx context.Context) (restores bool, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, askTimeout, notACP("it opened no session within %v", askTimeout))
	defer cancel()
	t := turn{setup: e.setup(ctx)}
	t.home = e.config.Homes
	how, err := e.adapter.invoke(t)
	if err != nil {
		return false, err
	}
	c := &acpClient{mu: new(sync.Mutex), reader: &acpReader{}, said: &report{}}
	events, log := eventsOf(c.reader, c.said), &text.TailBuffer{Limit: maxCause}
	events.lock = c.mu
	job := process.Job{RunID: "check_" + rand.Text(), Args: how.args, Env: how.env, Stdout: events, Stderr: log}
	err = c.run(ctx, e.runner, job, func(ctx context.Context) error {
		greeting, err := c.greet(ctx)
		if restores = greeting.restoreMethod() != ""; err == nil {
			_, err = c.open(ctx, greeting, t)
		}
		return err
	})
	refusal, refused := errors.AsType[acpError](err)
	_, exited := errors.AsType[*process.ExitError](err)
	switch {
	case refused && refusal.wantsLogin():
		err = api.LocalError.Errorf("the agent is not logged in, in the environment that relay gives it: %v", err).WithHint("log in with the agent itself, or give it its API key with --env")
	case refused:
		err = api.LocalError.Errorf("the agent opens no session: %v", err).WithHint("start it by hand in the workspace, and finish its set-up")
	case exited || errors.Is(err, errHungUp):
		err = notACP("%s", strings.TrimSuffix(fmt.Sprintf("%v: %s", err, oneLine(log.String(), maxCause)), ": "))
	}
	return restores, err
}
