package capability

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"relay/internal/engine"
	"relay/internal/exec/agent"
	"relay/internal/exec/process"
	"relay/internal/params"
)

func (s Spec) checkParams() error {
	declared := params.Set(s.Params)
	if len(declared) == 0 {
		return nil
	} else if s.Prestart > 0 {
		return errors.New("--prestart starts the command before its parameters are known: leave out one of the two")
	} else if err := declared.Check(); err != nil {
		return err
	}
	for _, fixed := range slices.Concat(s.AgentArgs, s.Setup, s.Env, []string{s.Model, s.Dir, s.Ref}) {
		if named := declared.NamedIn(fixed); len(named) > 0 {
			return fmt.Errorf("{%s} is filled in only in command: remove it elsewhere; a command also gets %s, and an agent reads the value in its request", named[0].Name, named[0].Variable())
		}
	}
	if s.Agent == "" {
		return declared.CheckCommand(s.Command)
	} else if named := declared.NamedIn(strings.Join(s.Command, " ")); len(named) > 0 {
		return fmt.Errorf("{%s} is not filled in an agent's command: remove it, as the agent reads the value in its request", named[0].Name)
	}
	return nil
}

// withParams is a plain command that gets each run's values in its arguments and environment.
type withParams struct {
	runner   process.Runner
	declared params.Set
	args     []string
}

// Execute implements engine.Executor.
func (w withParams) Execute(ctx context.Context, job *engine.Job) error {
	filled, err := w.declared.Fill(w.args, job.Params)
	if err != nil {
		return err
	}
	return engine.Plain{Command: filledCommand{w, filled, params.Env(job.Params)}}.Execute(ctx, job)
}

type filledCommand struct {
	template  withParams
	args, env []string
}

// Run implements process.Runner.
func (c filledCommand) Run(ctx context.Context, job process.Job) error {
	job.Replaces, job.Args, job.Env = len(c.template.args), c.args, slices.Concat(job.Env, c.env)
	return c.template.runner.Run(ctx, job)
}

// agentWithParams is an agent that reads each run's values after the request.
type agentWithParams struct {
	*agent.Executor
	declared params.Set
}

// Execute implements engine.Executor.
func (a agentWithParams) Execute(ctx context.Context, job *engine.Job) error {
	job.Input = []byte(a.declared.Tell(string(job.Input), job.Params))
	return a.Executor.Execute(ctx, job)
}

// inFileOrder lists a capability's parameters as the file does, which decoding into a map forgets.
func inFileOrder(saved, capability string, table map[string]params.Param) (ordered []params.Param) {
	var visit func(path []string, node *unstable.Node) []string
	visit = func(path []string, node *unstable.Node) []string {
		for key := node.Key(); key.Next(); {
			path = append(slices.Clip(path), string(key.Node().Data))
		}
		if len(path) > 3 && path[1] == capability {
			if p, declared := table[path[3]]; declared && params.Set(ordered).Find(path[3]) == nil {
				p.Name = path[3]
				ordered = append(ordered, p)
			}
		}
		if node.Kind == unstable.KeyValue && node.Value().Kind == unstable.InlineTable {
			for inner := node.Value().Children(); inner.Next(); {
				visit(path, inner.Node())
			}
		}
		return path
	}
	var parser unstable.Parser
	var heading []string
	for parser.Reset([]byte(saved)); len(ordered) < len(table) && parser.NextExpression(); {
		if node := parser.Expression(); node.Kind == unstable.KeyValue {
			visit(heading, node)
		} else {
			heading = visit(nil, node)
		}
	}
	return ordered
}
