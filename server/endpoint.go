package server

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"relay/conversation"
	"relay/internal/agent"
	"relay/internal/files"
	"relay/internal/process"
	"relay/internal/run"
	"relay/internal/wire"
)

const (
	maxStreams = 1024
	// spareUploads lets repeats and refusals through beside the runs that fit.
	spareUploads = 4
	// soleSpace is the store's name for the capability of a relay that has
	// only one, which therefore keeps its state when it is renamed.
	soleSpace = "default"
	// namedSpace comes before the name of any other.
	namedSpace = "c-"
)

// endpoint is one capability at work.
type endpoint struct {
	Capability
	engine   *run.Engine
	area     *files.Area
	guardian *process.Guardian
	// scratch holds files where there is no state folder.
	scratch          string
	streams, uploads chan struct{}
}

func (s *Server) newEndpoint(c Capability, space string) (_ *endpoint, err error) {
	c = c.withDefaults()
	if err := c.check(); err != nil {
		return nil, err
	}
	e := &endpoint{
		Capability: c,
		area:       &files.Area{MaxBytes: int64(c.MaxFileBytes), Durable: s.store != nil},
		streams:    make(chan struct{}, maxStreams),
		uploads:    make(chan struct{}, c.MaxConcurrency+c.MaxQueue+spareUploads),
	}
	defer func() {
		if err != nil {
			e.close()
		}
	}()
	command, err := s.command(c)
	if err != nil {
		return nil, err
	}
	if s.store != nil {
		e.area.Dir = filepath.Join(s.store.Dir, "files", space)
	} else if c.Files {
		if e.scratch, err = os.MkdirTemp("", "relay-files-"); err != nil {
			return nil, err
		}
		e.area.Dir = e.scratch
	}
	if e.guardian, err = process.StartGuardian(c.StopGrace, e.scratch); err != nil {
		s.config.Log.Warn("running commands will outlive this relay if it is killed", "error", err)
	}
	command.Guardian = e.guardian
	executor, err := c.executor(command)
	if err != nil {
		return nil, err
	}
	log := s.config.Log
	if space != soleSpace {
		log = log.With("capability", c.Name)
	}
	e.engine, err = run.New(run.Config{
		Name: c.Name, Executor: executor,
		Timeout: c.ExecutionTimeout, MaxOutputBytes: c.MaxOutputBytes, ShareStderr: c.ShareStderr,
		MaxConcurrency: c.MaxConcurrency, MaxQueue: c.MaxQueue, QueueTimeout: c.QueueTimeout, RateLimit: c.RateLimit,
		RunTTL: c.RunTTL, MaxKeptRuns: c.MaxKeptRuns, MaxKeptBytes: int64(c.MaxKeptBytes),
		Conversations: conversation.Config{MaxConversations: c.MaxConversations, MaxHistoryBytes: c.MaxHistoryBytes, TTL: c.ConversationTTL},
		Files:         e.area, TakesFiles: c.Files, Store: s.store, Space: space,
		Secrets: s.secrets(), Log: log,
	})
	return e, err
}

func (s *Server) command(c Capability) (process.Command, error) {
	command, err := process.Find(c.argv(), c.Dir)
	if facts, unknown := agent.Lookup(c.Agent); errors.Is(err, exec.ErrNotFound) && unknown == nil {
		return command, fmt.Errorf("%s was not found in PATH: install it with %s", c.Agent, facts.Install)
	} else if err != nil {
		return command, err
	}
	command.Grace = c.StopGrace
	command.Env, err = process.Environment{Clean: c.CleanEnv, Extra: c.Env, Secrets: s.secrets()}.Build(command.Dir)
	return command, err
}

func (c Capability) executor(command process.Command) (run.Executor, error) {
	if c.Agent == "" {
		return run.Plain{Command: command}, nil
	}
	return agent.New(agent.Config{
		Name: c.Agent, AllowWrite: c.AllowWrite, Model: c.Model, Instructions: c.Instructions, Args: c.AgentArgs, MaxAnswerBytes: c.MaxOutputBytes,
	}, command)
}

func (e *endpoint) close() {
	if e.engine != nil {
		e.engine.Close()
	}
	e.guardian.Close()
	if e.scratch != "" {
		e.area.Prune(nil)
		_ = os.Remove(e.scratch)
	}
}

// occupy takes one of a limited number of places until the request ends.
func occupy(places chan struct{}, what string) (release func(), err error) {
	select {
	case places <- struct{}{}:
		return func() { <-places }, nil
	default:
		return nil, wire.Busy.Errorf("%d %s are under way, which is the limit", cap(places), what)
	}
}
