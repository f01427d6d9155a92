// Package server publishes a command over HTTP: one process for each request,
// behind a key and limits.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"relay/internal/store"
	"relay/internal/wire"
)

const (
	headerTimeout  = 10 * time.Second
	idleTimeout    = 60 * time.Second
	maxHeaderBytes = 64 << 10
	// farewellTimeout is how long callers get to take their last replies.
	farewellTimeout = 2 * time.Second
	// rootName is the name of a relay with several capabilities.
	rootName = "relay"
)

// Config is what holds for a whole relay.
type Config struct {
	// AccessKey is what callers must present. It needs 16 characters at least.
	AccessKey string
	// StateDir, if set, is where runs and conversations outlast a restart.
	StateDir string
	// Log gets a line for each run. The default is slog.Default().
	Log *slog.Logger
}

// Server is a relay.
type Server struct {
	config    Config
	gate      *gate
	store     *store.DB // nil without a state folder
	endpoints []*endpoint
	http      *http.Server
	closing   sync.Once
}

// New checks the configuration and the command. The server must be shut down.
func New(config Config, capability Capability) (*Server, error) {
	return open(config, func(s *Server) error { return s.add(capability, soleSpace) })
}

// NewGroup is New for several capabilities, each of which is a complete relay
// at /c/NAME. Their names may have letters, digits, - and _.
func NewGroup(config Config, capabilities ...Capability) (*Server, error) {
	if len(capabilities) == 0 {
		return nil, errors.New("there is no capability to publish")
	}
	return open(config, func(s *Server) error {
		for _, c := range capabilities {
			name := c.withDefaults().Name
			if err := wire.CheckName("capability", name); err != nil {
				return err
			}
			// Some file systems could not tell their folders apart.
			if slices.ContainsFunc(s.endpoints, func(e *endpoint) bool { return strings.EqualFold(e.Name, name) }) {
				return fmt.Errorf("two capabilities are named %s: rename one", name)
			}
			if err := s.add(c, namedSpace+name); err != nil {
				return fmt.Errorf("capability %s: %w", name, err)
			}
		}
		return nil
	})
}

func (s *Server) add(c Capability, space string) error {
	e, err := s.newEndpoint(c, space)
	if err == nil {
		s.endpoints = append(s.endpoints, e)
	}
	return err
}

func open(config Config, addCapabilities func(*Server) error) (_ *Server, err error) {
	config.Log = cmp.Or(config.Log, slog.Default())
	if err := wire.CheckKey(config.AccessKey); err != nil {
		return nil, err
	}
	s := &Server{config: config, gate: newGate(config.AccessKey)}
	if config.StateDir != "" {
		if s.store, err = store.Open(config.StateDir); err != nil {
			return nil, err
		}
	}
	if err := addCapabilities(s); err != nil {
		s.stopEngines(context.Background())
		s.close()
		return nil, err
	}
	// There is no overall read or write timeout, which would cut long runs
	// short: bodies and replies get deadlines of their own.
	s.http = &http.Server{
		Handler:           s.handler(),
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(config.Log.Handler(), slog.LevelWarn),
		// net/http's own answer to "OPTIONS *" reads a body with no deadline.
		DisableGeneralOptionsHandler: true,
	}
	return s, nil
}

// Name returns the name that callers see at the root.
func (s *Server) Name() string {
	if len(s.endpoints) == 1 {
		return s.endpoints[0].Name
	}
	return rootName
}

func (s *Server) secrets() []string { return []string{s.config.AccessKey} }

// ServeHTTP lets the relay be mounted in another server, whose timeouts for
// headers and idle connections then apply.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.http.Handler.ServeHTTP(w, r) }

// Serve answers on listener until Shutdown, and then returns nil.
func (s *Server) Serve(listener net.Listener) error {
	if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Shutdown refuses new work, lets running work go on until ctx ends, and stops
// the rest. It returns when no process is left and callers have been told.
func (s *Server) Shutdown(ctx context.Context) error {
	s.stopEngines(ctx)
	defer s.closing.Do(s.close)
	farewell, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellTimeout)
	defer cancel()
	if s.http.Shutdown(farewell) != nil {
		return s.http.Close()
	}
	return nil
}

func (s *Server) stopEngines(ctx context.Context) {
	var stopping sync.WaitGroup
	for _, e := range s.endpoints {
		stopping.Go(func() { e.engine.Shutdown(ctx) })
	}
	stopping.Wait()
}

func (s *Server) close() {
	for _, e := range s.endpoints {
		e.close()
	}
	if s.store != nil {
		_ = s.store.Close() // every change is already on disk
	}
}
