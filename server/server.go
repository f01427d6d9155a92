// Package server publishes a command over HTTP: one process for each request,
// behind a key and limits. The request is its stdin, and its stdout the answer.
//
//	relay, err := server.New(
//		server.Config{AccessKey: key},
//		server.Capability{Name: "shout", Command: []string{"tr", "a-z", "A-Z"}},
//	)
//	if err != nil {
//		return err
//	}
//	listener, err := net.Listen("tcp", "127.0.0.1:8787")
//	if err != nil {
//		return err
//	}
//	return relay.Serve(listener) // until relay.Shutdown
//
// Call it with [relay/caller], relay ask, or an A2A or MCP client. [NewGroup]
// publishes several capabilities at one address, and a [Server] is also an
// http.Handler for a server of your own.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"relay/internal/audit"
	"relay/internal/auth"
	"relay/internal/capability"
	"relay/internal/engine"
	"relay/internal/network/tunnel"
	"relay/internal/protocol/mcp"
	"relay/internal/room"
	"relay/internal/store"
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

// Server is a relay.
type Server struct {
	config      Config
	started     time.Time
	audit       *audit.Log       // nil without an audit log
	certificate *tls.Certificate // nil without TLS
	registry    capability.Registry
	ledger      *auth.Ledger
	metrics     sync.Map // a *capabilityMetrics by capability name
	http        *http.Server
	mcp         mcp.HTTP
	traffic     traffic
	gate        *gate
	tunnel      atomic.Pointer[tunnel.Tunnel] // nil without one
	draining    atomic.Bool
	closing     sync.Once
	reloading   sync.Mutex

	// bound is set when listening is closed.
	bound     net.Addr
	binding   sync.Once
	listening chan struct{}
	goodbyes  sync.Map // a func() by announced address

	// These are nil without a state folder.
	store *store.DB
	keys  *auth.Ring
	owner *http.Server
	pause *engine.Pause

	// rooms is nil without rooms.
	rooms *room.Host
}

// New checks the configuration and the command. The server must be shut down.
func New(config Config, c Capability) (*Server, error) {
	config.Reload = nil
	return open(config, func(s *Server) error { return s.registry.AddSole(capability.Spec(c)) })
}

// NewGroup is New for several capabilities, each of which is a complete relay
// at /c/NAME. Their names may have letters, digits, - and _. A host of rooms may have none.
func NewGroup(config Config, capabilities ...Capability) (*Server, error) {
	if len(capabilities) == 0 && !config.Rooms {
		return nil, errors.New("there is no capability to publish")
	}
	return open(config, func(s *Server) error {
		for _, c := range capabilities {
			if err := s.registry.Add(capability.Spec(c)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Server) record(c *capability.Capability, a engine.Account) {
	s.countRun(c, a)
	s.audit.Run(a, c.Secrets)
}

func open(config Config, addCapabilities func(*Server) error) (*Server, error) {
	s := &Server{config: config.withDefaults(), started: time.Now(), listening: make(chan struct{})}
	if err := s.setUp(addCapabilities); err != nil {
		s.stopEngines(context.Background())
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *Server) setUp(addCapabilities func(*Server) error) (err error) {
	c := s.config
	if err := c.check(); err != nil {
		return err
	}
	if c.StateDir != "" {
		if s.store, err = store.Open(c.StateDir, store.Options{Log: c.Log, Upgrade: engine.Upgrade}); err != nil {
			return err
		}
		if s.keys, err = auth.Open(s.store); err != nil {
			return err
		}
		if s.pause, err = engine.OpenPause(s.store, s.resumeEngines); err != nil {
			return err
		} else if s.pause.Current() != nil {
			c.Log.Warn("the relay is paused, and takes no new work", "fix", "relay resume")
		}
		s.keys.OnRemove = s.forgetCaller
	}
	if s.ledger, err = auth.OpenLedger(s.store); err != nil {
		return err
	}
	if c.AuditLog != "" {
		if s.audit, err = audit.Open(c.AuditLog, c.AuditContent, c.Log); err != nil {
			return err
		}
	}
	if err := s.loadCertificate(); err != nil {
		return err
	}
	s.registry.Host = capability.Host{
		Node: c.Node, Store: s.store, Ledger: s.ledger, Log: c.Log, Secrets: c.secrets(), PrivatePaths: c.privatePaths(), OnFinish: s.record, IsRevoked: s.keys.IsRevoked, Pause: s.pause,
	}
	if err := addCapabilities(s); err != nil {
		return err
	}
	if c.Rooms {
		if err := s.openRooms(); err != nil {
			return err
		}
	}
	if c.NoSharedKey {
		c.AccessKey = ""
	}
	s.gate = newGate(c.AccessKey, s.keys)
	s.http = s.newHTTPServer(s.routes(), s.gate)
	if s.store != nil {
		s.registry.SweepRetired()
		s.store.Compact() // now that what expired meanwhile has been dropped
		return s.serveOwner()
	}
	return nil
}

func (s *Server) newHTTPServer(routes []route, gate *gate) *http.Server {
	open := newConnections(s.config)
	// There is no overall read or write timeout, which would cut long runs
	// short: bodies and replies get deadlines of their own.
	return &http.Server{
		Handler:           s.handler(routes, gate, open),
		ReadHeaderTimeout: headerTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ConnState:         open.track,
		ErrorLog:          slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
		// net/http's own answer to "OPTIONS *" reads a body with no deadline.
		DisableGeneralOptionsHandler: true,
	}
}

// Name returns the name that callers see at the root.
func (s *Server) Name() string {
	if all := s.registry.All(); len(all) == 1 {
		return cmp.Or(s.config.Name, all[0].Name)
	}
	return cmp.Or(s.config.Name, rootName)
}

// ServeHTTP lets the relay be mounted in another server, whose timeouts for
// headers and idle connections then apply.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.http.Handler.ServeHTTP(w, r) }

// Serve answers on listener until Shutdown, and then returns nil.
func (s *Server) Serve(listener net.Listener) error {
	if through, ok := listener.(*tunnel.Tunnel); ok {
		s.tunnel.Store(through)
		s.gate.keyIsGenerated.Store(through.KeyIsGenerated)
	}
	s.binding.Do(func() {
		s.bound = listener.Addr()
		close(s.listening)
	})
	bound, isTCP := listener.Addr().(*net.TCPAddr)
	s.registry.Start(isTCP && !bound.IP.IsLoopback() || s.config.PublicURL != "" || len(s.config.TrustedProxies) > 0)
	if isTCP && s.config.Announce {
		defer s.announce(bound)()
	}
	if s.certificate != nil {
		listener = tls.NewListener(listener, s.tlsConfig())
	}
	if err := s.http.Serve(headerListener{listener, s}); !errors.Is(err, http.ErrServerClosed) {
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
	s.draining.Store(true)
	s.registry.Shutdown(ctx)
	if s.rooms != nil {
		s.rooms.Close()
	}
}

func (s *Server) close() {
	s.sayGoodbye()
	if s.owner != nil {
		_ = s.owner.Close()
		auth.RemoveOwner(s.store.Dir)
	}
	s.registry.Close()
	if s.store != nil {
		_ = s.store.Close() // every change is already on disk
	}
}
