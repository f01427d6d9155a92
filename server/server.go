// Package server publishes a command over HTTP: one process for each request,
// behind a key and limits.
package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"time"

	"relay/internal/run"
	"relay/internal/wire"
)

const (
	headerTimeout  = 10 * time.Second
	idleTimeout    = 60 * time.Second
	maxHeaderBytes = 64 << 10
	// farewellTimeout is how long callers get to take their last replies.
	farewellTimeout = 2 * time.Second
)

// Server is a relay.
type Server struct {
	capability Capability
	gate       *gate
	engine     *run.Engine
	http       *http.Server
}

// New checks the configuration and the command. The server must be shut down.
func New(config Config, capability Capability) (*Server, error) {
	if err := wire.CheckKey(config.AccessKey); err != nil {
		return nil, err
	}
	config.Log = cmp.Or(config.Log, slog.Default())
	capability = capability.withDefaults()
	engineConfig, err := capability.engineConfig(config)
	if err != nil {
		return nil, err
	}
	s := &Server{capability: capability, gate: newGate(config.AccessKey), engine: run.New(engineConfig)}
	// There is no overall read or write timeout, which would cut long runs
	// short: bodies and replies get deadlines of their own.
	s.http = &http.Server{
		Handler:           s.routes(),
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(config.Log.Handler(), slog.LevelWarn),
		// net/http's own answer to "OPTIONS *" reads a body with no deadline.
		DisableGeneralOptionsHandler: true,
	}
	return s, nil
}

// Name returns the name that callers see.
func (s *Server) Name() string { return s.capability.Name }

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
	s.engine.Shutdown(ctx)
	farewell, cancel := context.WithTimeout(context.WithoutCancel(ctx), farewellTimeout)
	defer cancel()
	if s.http.Shutdown(farewell) != nil {
		return s.http.Close()
	}
	return nil
}
