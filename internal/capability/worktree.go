package capability

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"relay/internal/engine"
	"relay/internal/exec/agent"
	"relay/internal/exec/process"
	"relay/internal/exec/sandbox"
	"relay/internal/exec/workspace"
)

// worktreesOf returns where a capability's checkouts are.
func (h Host) worktreesOf(space, scratch string) string {
	if h.Store != nil {
		return filepath.Join(h.Store.Dir, "worktrees", space)
	}
	return filepath.Join(scratch, "worktrees")
}

// worktreeExecutor returns the capability's executor, inside one that makes its checkouts.
func (h Host) worktreeExecutor(c *Capability, command process.Command, homes string) (engine.Executor, error) {
	ctx, spec := context.Background(), c.Spec
	source, err := workspace.Find(ctx, command.Dir, spec.Ref)
	if err != nil {
		return nil, err
	}
	for _, caveat := range source.Caveats(ctx) {
		h.Log.Warn(caveat, "capability", spec.Name)
	}
	command.Env = checkoutEnv(command, spec.Sandbox)
	// What the command names may be for --setup to make.
	if command, err = fromCheckout(ctx, source, command, len(spec.Setup) == 0); err != nil {
		return nil, err
	}
	inner, err := h.executor(c, command, homes)
	if err != nil {
		return nil, err
	}
	facts, _ := agent.Lookup(spec.Agent)
	// The sandbox holds a plain command to its word, so that its runs can share a checkout.
	onlyReads := spec.Agent == "" && spec.DeclareReadOnly && spec.Sandbox
	config := workspace.Config{
		Source: source, Dir: h.worktreesOf(c.space, c.scratch), SettingsPaths: facts.SettingsPaths,
		ReadOnly: func() bool { return onlyReads || c.agent != nil && c.agent.ReadOnly() }, Writable: spec.Agent == "" && !onlyReads || spec.AllowWrite,
		MaxCheckouts: spec.MaxWorktrees, MaxPatchBytes: int64(spec.MaxFileBytes), Log: h.Log.With("capability", spec.Name),
	}
	if len(spec.Setup) > 0 {
		if config.Setup, err = h.setupRunner(ctx, c, source, command); err != nil {
			return nil, fmt.Errorf("--setup: %w", err)
		}
	}
	if was := c.checkoutSpec; c.checkouts != nil {
		c.checkouts = c.checkouts.Successor(config, inner, was.Dir == spec.Dir && was.Agent == spec.Agent && slices.Equal(was.Setup, spec.Setup))
	} else {
		c.checkouts, err = workspace.New(config, inner)
	}
	c.checkoutSpec = spec
	return c.checkouts, err
}

// checkoutEnv leaves the command's git to find the checkout, and no other repository.
func checkoutEnv(command process.Command, sandboxed bool) []string {
	env := slices.DeleteFunc(slices.Clone(command.Env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES"}, name)
	})
	if sandboxed && command.Getenv("GIT_CONFIG_GLOBAL") == "" {
		env = append(env, "GIT_CONFIG_GLOBAL="+os.DevNull) // git stops at a ~/.gitconfig that it may not read
	}
	return env
}

func (h Host) setupRunner(ctx context.Context, c *Capability, source *workspace.Source, command process.Command) (process.Runner, error) {
	setup, err := process.Find(c.Setup, command.Dir)
	if err != nil {
		return nil, err
	}
	setup.Env, setup.Grace, setup.Guardian = command.Env, command.Grace, command.Guardian
	if setup, err = fromCheckout(ctx, source, setup, true); err != nil || !c.Sandbox {
		return setup, err
	}
	runner, _, err := sandbox.New(h.sandboxConfig(c.Spec, c.scratch), setup) // the command's own has given the warnings
	return runner, err
}

// fromCheckout has a program that was given as ./script, and is in the repository, run from each checkout.
func fromCheckout(ctx context.Context, source *workspace.Source, command process.Command, mustBeCommitted bool) (process.Command, error) {
	name := command.Args[0]
	relative, err := filepath.Rel(command.Dir, command.Path)
	if err != nil || filepath.Base(name) == name || filepath.IsAbs(name) || !filepath.IsLocal(filepath.Join(source.Prefix, relative)) {
		return command, nil //nolint:nilerr // it is on another drive
	}
	if mustBeCommitted && !source.Committed(ctx, filepath.ToSlash(relative)) {
		return command, fmt.Errorf("command %q is not in %s, so a checkout would lack it: commit it, or give its full path", name, source.Ref)
	}
	command.Path = "." + string(filepath.Separator) + relative
	return command, nil
}

// Published says what callers of a capability with --worktree get, or is empty.
func (s Spec) Published() string {
	if !s.Worktree {
		return ""
	}
	source, err := workspace.Find(context.Background(), s.Dir, s.Ref)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("what is committed on %s in %s, with its history", source.Ref, source.Top)
}
