package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"relay/internal/capability"
	"relay/internal/engine"
	"relay/internal/exec/agent"
	"relay/internal/exec/process"
	"relay/internal/exec/sandbox"
	"relay/internal/redact"
)

func (s *Server) command(c capability.Spec) (process.Command, error) {
	command, err := process.Find(c.Argv(), c.Dir)
	if facts, unknown := agent.Lookup(c.Agent); errors.Is(err, exec.ErrNotFound) && unknown == nil {
		return command, fmt.Errorf("%s was not found in PATH: install it with %s", c.Agent, facts.Install)
	} else if err != nil {
		return command, err
	}
	command.Grace = c.StopGrace
	command.Env, err = process.Environment{Clean: c.CleanEnv, Extra: c.Env, Secrets: s.config.secrets()}.Build(command.Dir)
	return command, err
}

// secretsOf returns the values that are masked for a capability.
func (s *Server) secretsOf(c capability.Spec, command process.Command) ([]string, error) {
	secrets := s.config.secrets()
	for _, name := range c.RedactEnv {
		values := nonEmpty(strings.TrimSpace(command.Getenv(name)), strings.TrimSpace(os.Getenv(name)))
		if len(values) == 0 {
			// Not the name itself, in case it is a value given by mistake.
			return nil, errors.New("a variable that --redact-env names is not set: give its name, with no $, and export it or set it with --env")
		}
		for _, value := range values {
			if len(value) < 8 {
				s.config.Log.Warn("a value to redact is so short that ordinary text will be masked too", "variable", name)
			}
			secrets = append(secrets, value)
		}
	}
	return redact.Spellings(secrets), nil
}

func (s *Server) executor(e *endpoint, command process.Command, space string) (engine.Executor, error) {
	c := e.Spec
	runner, err := s.runner(c, command, e.scratch)
	if err == nil && c.Prestart > 0 {
		e.pool, err = process.NewPool(runner, e.guardian, func(death process.Death) {
			s.config.Log.Warn("a prestarted process ended before it had a request", "capability", c.Name,
				"error", death.Err, "stderr", redact.String(death.Stderr, e.secrets), "next_try", death.NextTry.String())
		})
		runner = e.pool
	}
	if err != nil || c.Agent == "" {
		return engine.Plain{Command: runner}, err
	}
	if !c.Sandbox && s.store != nil && c.Agent == "codex" { // the others read only their workspace
		s.config.Log.Warn("codex's shell can read the state folder, with the owner key and every caller's conversations; --sandbox prevents that", "capability", c.Name)
	}
	config := agent.Config{
		Name: c.Agent, AllowWrite: c.AllowWrite, Model: c.Model, Instructions: c.Instructions, Args: c.AgentArgs,
		Home: filepath.Join(e.scratch, "agent"), Scratch: e.scratch, MaxAnswerBytes: c.MaxOutputBytes,
		OnCaveat: func(caveat agent.Caveat) { s.config.Log.Warn(caveat.Message, "fix", caveat.Fix, "capability", c.Name) },
	}
	if s.store != nil {
		config.Home = filepath.Join(s.store.Dir, "agents", space)
	}
	if c.Sandbox {
		config.Sandbox = &sandbox.Config{Read: c.SandboxRead, Write: c.SandboxWrite, Connect: c.SandboxConnect}
	}
	e.agent, err = agent.New(config, command, runner)
	return e.agent, err
}

// warnOfSubscriptions asks the agents about their accounts, which takes seconds, until stop.
func (s *Server) warnOfSubscriptions() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var asking sync.WaitGroup
	for _, e := range s.endpoints {
		if e.agent != nil {
			asking.Go(func() {
				if login, err := e.agent.Login(ctx); err == nil && login.Subscription {
					caveat := e.agent.SubscriptionCaveat(login)
					s.config.Log.Warn(caveat.Message, "fix", caveat.Fix, "capability", e.Name)
				}
			})
		}
	}
	return func() {
		cancel()
		asking.Wait()
	}
}

func (s *Server) runner(c capability.Spec, command process.Command, scratch string) (process.Runner, error) {
	if !c.Sandbox {
		return command, nil
	}
	config := sandbox.Config{Read: c.SandboxRead, Write: c.SandboxWrite, Connect: c.SandboxConnect, Private: s.config.privatePaths(), Scratch: scratch}
	if c.AllowWrite {
		config.Write = append(slices.Clip(config.Write), command.Dir)
	}
	runner, warnings, err := sandbox.New(config, command)
	for _, warning := range warnings {
		s.config.Log.Warn(warning, "capability", c.Name)
	}
	return runner, err
}
