package server

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/VictoriaMetrics/metrics"

	"relay/internal/capability"
	"relay/internal/engine"
	"relay/internal/exec/agent"
	"relay/internal/exec/process"
	"relay/internal/files"
)

const (
	// soleSpace is the store's name for the capability of a relay that has
	// only one, which therefore keeps its state when it is renamed.
	soleSpace = "default"
	// namedSpace comes before the name of any other.
	namedSpace = "c-"
)

// endpoint is one capability at work.
type endpoint struct {
	capability.Spec
	engine   *engine.Engine
	area     *files.Area
	guardian *process.Guardian
	pool     *process.Pool
	agent    *agent.Executor // nil for a plain command
	metrics  *metrics.Set
	secrets  []string
	// scratch holds a sandbox's temporary folders, and files where there is no state folder.
	scratch string
}

func (s *Server) newEndpoint(c capability.Spec, space string) (_ *endpoint, err error) {
	c = c.WithDefaults()
	if err := c.Check(); err != nil {
		return nil, err
	}
	e := &endpoint{
		Spec:    c,
		metrics: metrics.NewSet(),
		area:    &files.Area{MaxBytes: int64(c.MaxFileBytes), Durable: s.store != nil},
	}
	defer func() {
		if err != nil {
			e.close()
		}
	}()
	if c.Approve && s.store == nil {
		return nil, errors.New("with --approve, relay approve needs a way to this relay: pass --state-dir DIR")
	}
	command, err := s.command(c)
	if err != nil {
		return nil, err
	}
	if e.secrets, err = s.secretsOf(c, command); err != nil {
		return nil, err
	}
	if c.Sandbox || c.Agent != "" || c.Files && s.store == nil {
		if e.scratch, err = os.MkdirTemp("", "relay-files-"); err != nil {
			return nil, err
		}
	}
	if s.store != nil {
		e.area.Dir = filepath.Join(s.store.Dir, "files", space)
	} else {
		e.area.Dir = e.scratch
	}
	if e.guardian, err = process.StartGuardian(c.StopGrace, e.scratch, c.Prestart); err != nil {
		s.config.Log.Warn("running commands will outlive this relay if it is killed", "error", err)
	}
	command.Guardian = e.guardian
	executor, err := s.executor(e, command, space)
	if err != nil {
		return nil, err
	}
	log := s.config.Log
	if space != soleSpace {
		log = log.With("capability", c.Name)
	}
	e.engine, err = engine.New(engine.Config{
		Name: c.Name, Node: s.config.Node, Executor: executor,
		ShareStderr: c.ShareStderr, Limits: c.Limits(),
		Files: e.area, TakesFiles: c.Files, Store: s.store, Space: space,
		Approve: c.Approve,
		Secrets: e.secrets, Log: log, OnFinish: func(a engine.Account) { s.record(e, a) },
	})
	return e, err
}

func (s *Server) record(e *endpoint, a engine.Account) {
	e.count(a)
	s.audit.Run(a, e.secrets)
	if s.tally != nil {
		s.tally.Add(a)
	}
}

func (e *endpoint) close() {
	if e.engine != nil {
		e.engine.Close()
	}
	e.pool.Close()
	e.guardian.Close()
	if e.scratch != "" {
		files.RemoveAll(e.scratch)
	}
}
