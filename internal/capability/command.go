package capability

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"relay/internal/engine"
	"relay/internal/exec/agent"
	"relay/internal/exec/process"
	"relay/internal/exec/sandbox"
	"relay/internal/redact"
)

func (h Host) command(spec Spec) (process.Command, error) {
	command, err := process.Find(spec.Argv(), spec.Dir)
	if facts, unknown := agent.Lookup(spec.Agent); errors.Is(err, exec.ErrNotFound) && unknown == nil && facts.Install != "" {
		return command, fmt.Errorf("%s was not found in PATH: install it with %s", spec.Agent, facts.Install)
	} else if err != nil {
		return command, err
	}
	command.Grace = spec.StopGrace
	command.Env, err = process.Environment{Clean: spec.CleanEnv, Extra: spec.Env, Secrets: h.Secrets}.Build(command.Dir)
	return command, err
}

// secretsOf returns the values that are masked for a capability.
func (h Host) secretsOf(spec Spec, command process.Command) ([]string, error) {
	secrets := slices.Clone(h.Secrets)
	for _, name := range spec.RedactEnv {
		values := []string{strings.TrimSpace(command.Getenv(name)), strings.TrimSpace(os.Getenv(name))}
		values = slices.DeleteFunc(values, func(value string) bool { return value == "" })
		if len(values) == 0 {
			// Not the name itself, in case it is a value given by mistake.
			return nil, errors.New("a variable that --redact-env names is not set: give its name, with no $, and export it or set it with --env")
		}
		for _, value := range values {
			if len(value) < 8 {
				h.Log.Warn("a value to redact is so short that ordinary text will be masked too", "variable", name)
			}
			secrets = append(secrets, value)
		}
	}
	return redact.Spellings(secrets), nil
}

func (h Host) executor(c *Capability, command process.Command, homes string) (engine.Executor, error) {
	spec := c.Spec
	runner, err := h.runner(spec, command, c.scratch)
	if err == nil && spec.Prestart > 0 {
		c.pool, err = process.NewPool(runner, c.guardian, func(death process.Death) {
			h.Log.Warn("a prestarted process ended before it had a request", "capability", spec.Name,
				"error", death.Err, "stderr", redact.String(death.Stderr, c.Secrets), "next_try", death.NextTry.String())
		})
		runner = c.pool
	}
	if spec.Agent == "" && len(spec.Params) > 0 {
		return withParams{runner, spec.Params, command.Args[1:]}, err
	} else if err != nil || spec.Agent == "" {
		return engine.Plain{Command: runner}, err
	}
	if !spec.Sandbox && h.Store != nil && spec.Agent == "codex" { // the others read only their workspace
		h.Log.Warn("codex's shell can read the state folder, with the owner key and every caller's conversations; --sandbox prevents that", "capability", spec.Name)
	}
	config := agent.Config{
		Name: spec.Agent, AllowWrite: spec.AllowWrite, Model: spec.Model, Instructions: spec.Instructions, Args: spec.AgentArgs,
		Worktree: spec.Worktree, Homes: homes, Scratch: c.scratch, MaxAnswerBytes: spec.MaxOutputBytes,
		OnCaveat: func(caveat agent.Caveat) { h.Log.Warn(caveat.Message, "fix", caveat.Fix, "capability", spec.Name) },
	}
	if spec.Sandbox {
		config.Sandbox = &sandbox.Config{Read: spec.SandboxRead, Write: spec.SandboxWrite, Connect: spec.SandboxConnect}
	}
	if c.agent, err = agent.New(config, command, runner); len(spec.Params) > 0 {
		return agentWithParams{c.agent, spec.Params}, err
	}
	return c.agent, err
}

func (h Host) runner(spec Spec, command process.Command, scratch string) (process.Runner, error) {
	if !spec.Sandbox {
		return command, nil
	}
	config := h.sandboxConfig(spec, scratch)
	if spec.AllowWrite && !spec.Worktree {
		config.Write = append(slices.Clip(config.Write), command.Dir)
	}
	runner, warnings, err := sandbox.New(config, command)
	for _, warning := range warnings {
		h.Log.Warn(warning, "capability", spec.Name)
	}
	return runner, err
}

func (h Host) sandboxConfig(spec Spec, scratch string) sandbox.Config {
	return sandbox.Config{Read: spec.SandboxRead, Write: spec.SandboxWrite, Connect: spec.SandboxConnect, Private: h.PrivatePaths, Scratch: scratch, InCheckout: spec.Worktree}
}

// BareAgent returns a Spec's agent, outside any sandbox, to be asked about itself.
func (h Host) BareAgent(spec Spec, home string) (*agent.Executor, error) {
	command, err := h.command(Spec{Agent: spec.Agent, Command: spec.Command, Dir: spec.Dir, CleanEnv: spec.CleanEnv, Env: spec.Env})
	if err != nil {
		return nil, err
	}
	facts, _ := agent.Lookup(spec.Agent)
	return agent.New(agent.Config{
		Name: spec.Agent, AllowWrite: spec.AllowWrite || !facts.ReadOnly, Model: spec.Model, Args: spec.AgentArgs,
		Worktree: spec.Worktree, Homes: home, Scratch: home, OnCaveat: func(agent.Caveat) {},
	}, command, command)
}
