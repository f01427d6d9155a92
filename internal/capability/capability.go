package capability

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"relay/internal/auth"
	"relay/internal/engine"
	"relay/internal/exec/agent"
	"relay/internal/exec/process"
	"relay/internal/exec/workspace"
	"relay/internal/files"
	"relay/internal/store"
)

const (
	// soleSpace is the store's name for the capability of a relay that has
	// only one, which therefore keeps its state when it is renamed.
	soleSpace = "default"
	// namedSpace comes before the name of any other.
	namedSpace = "c-"
)

// Host is what the capabilities of one relay have in common.
type Host struct {
	Node string
	// Store is nil for a relay that remembers nothing.
	Store  *store.DB
	Ledger *auth.Ledger
	Log    *slog.Logger
	// Secrets never reach a command, and PrivatePaths never a sandbox.
	Secrets, PrivatePaths []string
	// IsRevoked says whose saved runs and conversations are to go.
	IsRevoked func(callerID string) bool
	Pause     *engine.Pause
	// OnFinish hears of each run before its caller does.
	OnFinish func(*Capability, engine.Account)
}

// Capability is a Spec at work, with its defaults filled in. A reload replaces it by another with the same Engine.
type Capability struct {
	Spec
	Engine *engine.Engine
	Meter  *auth.Meter
	Area   *files.Area
	// Secrets are masked in all that the command writes.
	Secrets []string

	space    string
	config   engine.Config
	guardian *process.Guardian
	pool     *process.Pool
	agent    *agent.Executor // nil for a plain command
	// checkouts is nil unless it has --worktree, or had before a reload. checkoutSpec is what they were last made by.
	checkouts    *workspace.Executor
	checkoutSpec Spec
	// scratch holds a sandbox's temporary folders, and files where there is no state folder.
	scratch string
	// stopLoginCheck, if set, ends what start began.
	stopLoginCheck func()
	closing        sync.Once
}

func (h Host) build(spec Spec, space string) (*Capability, error) {
	c, err := h.prepare(spec, space, nil)
	if err != nil {
		return nil, err
	} else if c.Engine, err = engine.New(c.config); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// prepare makes all but the engine. It leaves alone the capability that it is to replace, if any.
func (h Host) prepare(spec Spec, space string, previous *Capability) (_ *Capability, err error) {
	spec = spec.WithDefaults()
	if err := spec.Check(); err != nil {
		return nil, err
	}
	c := &Capability{
		Spec:  spec,
		space: space,
	}
	defer func() {
		if err != nil {
			c.stopHelpers()
		}
	}()
	if previous != nil {
		c.checkouts, c.checkoutSpec = previous.checkouts, previous.checkoutSpec
	}
	if spec.Approve && h.Store == nil {
		return nil, errors.New("with --approve, relay approve needs a way to this relay: pass --state-dir DIR")
	}
	command, err := h.command(spec)
	if err != nil {
		return nil, err
	}
	if c.Secrets, err = h.secretsOf(spec, command); err != nil {
		return nil, err
	}
	if spec.Sandbox || spec.Worktree || spec.Agent != "" || spec.Files && h.Store == nil {
		if c.scratch, err = os.MkdirTemp("", "relay-files-"); err != nil {
			return nil, err
		}
	}
	config := h.placeOf(space, c.scratch)
	c.Area, config.Files.MaxBytes = config.Files, int64(spec.MaxFileBytes)
	if c.guardian, err = process.StartGuardian(spec.StopGrace, c.scratch, spec.Prestart); err != nil {
		h.Log.Warn("running commands will outlive this relay if it is killed", "error", err)
	}
	command.Guardian = c.guardian
	executor := h.executor
	if spec.Worktree {
		executor = h.worktreeExecutor
	}
	if config.Executor, err = executor(c, command, config.Homes); err != nil {
		return nil, err
	}
	if !spec.Worktree && c.checkouts != nil {
		config.Executor = c.checkouts.Retire(config.Executor)
	} else if !spec.Worktree && h.Store != nil {
		config.Executor = workspace.Retire(h.worktreesOf(space, ""), config.Executor)
	}
	if space != soleSpace {
		config.Log = h.Log.With("capability", spec.Name)
	}
	config.Name, config.Limits, config.Secrets = spec.Name, spec.Limits(), c.Secrets
	config.ShareStderr, config.TakesFiles, config.Approve = spec.ShareStderr, spec.Files, spec.Approve
	config.Params, config.Args = spec.Params, command.Args[1:]
	budgets, _ := spec.budgets() // Check has passed them
	c.Meter = h.Ledger.Meter(space, spec.Name, budgets)
	config.Meter = c.Meter
	config.OnFinish = func(a engine.Account) { h.OnFinish(c, a) }
	c.config = config
	return c, nil
}

// placeOf returns the part of an engine's configuration that says where its data is.
func (h Host) placeOf(space, scratch string) engine.Config {
	config := engine.Config{Node: h.Node, Log: h.Log, Store: h.Store, Space: space, IsRevoked: h.IsRevoked, Pause: h.Pause, Files: &files.Area{Dir: scratch}}
	if h.Store != nil {
		config.Files = &files.Area{Dir: filepath.Join(h.Store.Dir, "files", space), Durable: true}
		config.Homes = filepath.Join(h.Store.Dir, "agents", space)
	} else if scratch != "" {
		config.Homes = filepath.Join(scratch, "agent")
	}
	return config
}

// ReadOnly reports whether callers are told that a run changes nothing.
func (c *Capability) ReadOnly() bool {
	return c.DeclareReadOnly || c.agent != nil && c.agent.ReadOnly()
}

// start does what can wait until the relay listens. Asking an agent about its account takes seconds.
func (c *Capability) start(openToOthers bool, log *slog.Logger) {
	c.pool.Fill()
	if c.agent == nil || !openToOthers || c.stopLoginCheck != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	var asking sync.WaitGroup
	asking.Go(func() {
		if login, err := c.agent.Login(ctx); err == nil && login.Subscription {
			caveat := c.agent.SubscriptionCaveat(login)
			log.Warn(caveat.Message, "fix", caveat.Fix, "capability", c.Name)
		}
	})
	c.stopLoginCheck = func() {
		cancel()
		asking.Wait()
	}
}

func (c *Capability) close() {
	if c.Engine != nil {
		c.Engine.Close()
	}
	if c.checkouts != nil {
		c.checkouts.Close()
	}
	c.stopHelpers()
}

// stopHelpers ends all that a successor does not take over.
func (c *Capability) stopHelpers() {
	c.closing.Do(func() {
		if c.stopLoginCheck != nil {
			c.stopLoginCheck()
		}
		c.pool.Close()
		c.guardian.Close()
		if c.scratch != "" {
			files.RemoveAll(c.scratch)
		}
	})
}
