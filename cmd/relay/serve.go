package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"os"
	"os/signal"
	"reflect"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"time"

	"relay/caller/api"
	"relay/internal/auth"
	"relay/internal/capability"
	"relay/internal/client"
	"relay/internal/network/tunnel"
	"relay/internal/service"
	"relay/internal/text"
	"relay/internal/wire"
	"relay/server"
)

const minProcessors = 6

// The defaults of the flags below.
const (
	defaultHost = "127.0.0.1"
	defaultPort = 8787
)

type serveCommand struct {
	Host                     string   `placeholder:"127.0.0.1" group:"Listening" help:"Address to listen on; 0.0.0.0 opens it to the LAN."`
	Port                     port     `default:"8787" group:"Listening" help:"Port to listen on; 0 picks a free one."`
	AccessKey                *string  `xor:"key" placeholder:"KEY" group:"Listening" help:"Key that callers need, of 16 characters or more (default: RELAY_ACCESS_KEY, else a generated one)."`
	AccessKeyFile            string   `xor:"key" placeholder:"FILE" group:"Listening" help:"Read the key from this file."`
	StateDir                 string   `placeholder:"DIR" group:"Listening" help:"Remember runs and conversations here (default: RELAY_STATE_DIR, else nothing is stored)."`
	DrainTimeout             duration `default:"10s" group:"Listening" help:"How long running work may go on at shutdown."`
	LogFormat                string   `default:"text" enum:"text,json" group:"Listening" help:"Log as text or json."`
	Config                   string   `placeholder:"FILE" group:"Listening" help:"Publish the capabilities in this TOML file, each at /c/NAME."`
	Rooms                    bool     `group:"Listening" help:"Host rooms for live agents, with or without a command. Needs --state-dir."`
	MaxConnections           limit    `placeholder:"4096" group:"Listening" help:"Open connections; further ones are closed at once."`
	MaxConnectionsPerAddress limit    `placeholder:"512" group:"Listening" help:"Open connections from one address."`

	LAN          bool      `group:"Sharing" help:"Share with the local network: all interfaces, --tls, --announce, and a link to hand over."`
	NoTLS        bool      `name:"no-tls" group:"Sharing" help:"Use plain HTTP under --lan."`
	Announce     bool      `group:"Sharing" help:"Let relay discover find it, by mDNS."`
	MCPWait      timeLimit `placeholder:"50s" group:"Sharing" help:"How long a call at /mcp waits before it returns its run's ID."`
	TLS          bool      `group:"Sharing" help:"Encrypt, with a self-signed certificate that callers pin."`
	TLSCert      string    `placeholder:"FILE" group:"Sharing" help:"Encrypt with this certificate instead."`
	TLSKey       string    `placeholder:"FILE" group:"Sharing" help:"That certificate's private key."`
	PublicURL    string    `placeholder:"URL" group:"Sharing" help:"The address to put in links and cards (default: this computer's)."`
	Via          string    `placeholder:"[USER@]HOST[:SSHPORT]" group:"Sharing" help:"Be reachable through this machine, by ssh. Implies --tls."`
	ViaPort      port      `placeholder:"N" group:"Sharing" help:"The public port on it (default: the same as --port)."`
	Node         string    `placeholder:"NAME" group:"Sharing" help:"Mark run and conversation IDs, so that a proxy can route by them."`
	TrustedProxy []cidr    `placeholder:"CIDR" group:"Sharing" help:"Believe X-Forwarded headers from these addresses. Repeatable."`
	NoSharedKey  bool      `xor:"key" group:"Sharing" help:"Let in only callers from relay invite. Needs --state-dir."`
	AuditLog     string    `placeholder:"FILE" group:"Sharing" help:"Append a JSON line for each run and refusal."`
	AuditContent bool      `group:"Sharing" help:"Put requests and answers in it too."`

	capability.Spec

	table relayTable

	// relay up sets these: to add its defaults whenever the capabilities are read, and to replace the banner.
	fill  func([]capability.Spec) ([]capability.Spec, error)
	greet func(banner) string
	// sshAgents are for a service, which has no SSH_AUTH_SOCK.
	sshAgents []string
}

// AfterApply spells out --lan and --via.
func (c *serveCommand) AfterApply() error {
	if c.NoTLS && (c.TLS || c.TLSCert != "") {
		return errors.New("--no-tls contradicts --tls and --tls-cert: keep one")
	}
	if c.LAN {
		c.TLS, c.Announce, c.Host = !c.NoTLS, true, cmp.Or(c.Host, "0.0.0.0")
	}
	c.Host = cmp.Or(c.Host, defaultHost)
	if c.Announce && isLoopback(c.Host) {
		return errors.New("--lan and --announce are no use on an address that only this computer reaches: pass --host 0.0.0.0")
	}
	return c.checkVia()
}

func isLoopback(host string) bool {
	return host == "localhost" || net.ParseIP(strings.Trim(host, "[]")).IsLoopback()
}

// keepsLink says that a generated key is to outlast a restart.
func (c *serveCommand) keepsLink() bool {
	return (c.LAN || c.Via != "" || c.fill != nil) && c.stateDir() != ""
}

func (c *serveCommand) run(out *output) error {
	key, generated, err := c.accessKey()
	if err != nil {
		return err
	}
	key = strings.Clone(key) // it may be part of the command line
	hideFromChildren(key)
	// Starting a process ties up one of Go's processors until the exec, though it uses no CPU.
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) < minProcessors {
		runtime.GOMAXPROCS(minProcessors)
	}
	capabilities, err := c.capabilities()
	if err != nil {
		return err
	}
	limitMemory(capabilities)
	log, closeLog := c.logger()
	defer closeLog()
	var listener net.Listener
	var via tunnel.Options
	if c.Via != "" { // the server needs its public address, whose port may be the listener's
		if listener, err = c.listen(); err != nil {
			return err
		} else if via, err = c.tunnelOptions(listener.Addr().(*net.TCPAddr).Port, key); err != nil {
			return err
		}
		c.PublicURL, via.KeyIsGenerated, via.Log = via.URL, generated, log
	}
	relay, err := c.newServer(c.serverConfig(key, log), capabilities)
	if err != nil {
		return err
	}
	signals := watchSignals()
	if generated && c.keepsLink() {
		if err := auth.SaveShared(c.stateDir(), key); err != nil {
			log.Warn("the link will not outlast a restart", "error", err)
		}
	}
	if c.Via == "" {
		listener, err = c.listen()
	} else if through, failure := tunnel.Start(via, listener); failure == nil {
		listener = through
		defer through.Stop()
	} else {
		err = failure
	}
	if err != nil {
		return errors.Join(err, relay.Shutdown(context.Background()))
	}
	greeting := banner{serve: c, name: relay.Name(), pin: relay.Pin(), best: relay.URL(listener.Addr()), capabilities: capabilities, bound: listener.Addr().(*net.TCPAddr), readOnly: relay.ReadOnly}
	if generated {
		greeting.generatedKey = key
	}
	greet := banner.String
	if c.greet != nil {
		greet = c.greet
	}
	_ = out.write([]byte(greet(greeting))) // serving does not depend on stdout

	served := make(chan error, 1)
	go func() { served <- relay.Serve(listener) }()
	select {
	case <-signals:
	case err = <-served:
	}
	return errors.Join(err, c.shutDown(relay, signals, log))
}

func (c *serveCommand) stateDir() string { return setting(c.StateDir, "RELAY_STATE_DIR") }

func (c *serveCommand) serverConfig(key string, log *slog.Logger) server.Config {
	keyFiles := []string{c.AccessKeyFile}
	for _, relay := range service.All() {
		keyFiles = append(keyFiles, relay.Home)
	}
	if folder, err := client.OpenLogins(); err == nil && len(folder.Names()) > 0 {
		keyFiles = append(keyFiles, string(folder))
	}
	var proxies []netip.Prefix
	for _, proxy := range c.TrustedProxy {
		proxies = append(proxies, proxy.Prefix)
	}
	if c.table.atStart["access_key"] != nil {
		keyFiles = append(keyFiles, c.Config)
	}
	return server.Config{
		Node: c.Node, TrustedProxies: proxies,
		AccessKey: key, NoSharedKey: c.NoSharedKey, StateDir: c.stateDir(), Log: log, KeyFiles: keyFiles,
		TLS: c.TLS, TLSCert: c.TLSCert, TLSKey: c.TLSKey, PublicURL: c.PublicURL, AuditLog: c.AuditLog, AuditContent: c.AuditContent,
		Rooms: c.Rooms, Announce: c.Announce, MCPWait: time.Duration(c.MCPWait), OfferBinary: true,
		MaxConnections: int(c.MaxConnections), MaxConnectionsPerAddress: int(c.MaxConnectionsPerAddress),
	}
}

func (c *serveCommand) capabilities() ([]capability.Spec, error) {
	specs, err := c.readCapabilities()
	if err != nil || c.fill == nil {
		return specs, err
	}
	return c.fill(specs)
}

func (c *serveCommand) readCapabilities() ([]capability.Spec, error) {
	flags := c.Spec
	flags.Name, flags.RedactEnv = "", nil // these can also be the whole relay's
	describesCommand := !reflect.ValueOf(flags).IsZero()
	if c.Rooms && c.Config == "" && !describesCommand && len(c.RedactEnv) == 0 {
		return nil, nil
	} else if c.Config == "" {
		spec, err := c.Load()
		return []capability.Spec{spec}, err
	} else if describesCommand {
		return nil, api.UsageError.Errorf("--config cannot be mixed with a command or its flags").WithHint("move them into the file's [capabilities.NAME] tables")
	}
	capabilities, err := capability.ReadFile(c.Config, c.Rooms)
	if err == nil {
		_, err = c.table.read()
	}
	for i := range capabilities {
		capabilities[i].RedactEnv = append(capabilities[i].RedactEnv, c.RedactEnv...)
	}
	return capabilities, err
}

func (c *serveCommand) newServer(config server.Config, capabilities []capability.Spec) (*server.Server, error) {
	// Reading and compacting a state folder make much garbage, which would double the peak of memory.
	defer debug.SetGCPercent(debug.SetGCPercent(25))
	if c.Config != "" {
		config.Reload = c.readAgain
	} else if len(capabilities) == 1 {
		return server.New(config, server.Capability(capabilities[0]))
	}
	config.Name = c.Name
	return server.NewGroup(config, publicCapabilities(capabilities)...)
}

func publicCapabilities(specs []capability.Spec) (public []server.Capability) {
	for _, spec := range specs {
		public = append(public, server.Capability(spec))
	}
	return public
}

func (c *serveCommand) accessKey() (key string, generated bool, err error) {
	switch {
	case c.NoSharedKey:
		return "", false, nil
	case c.AccessKey != nil:
		key = *c.AccessKey
	case c.AccessKeyFile != "":
		if key, err = text.ReadFile(c.AccessKeyFile); err != nil {
			return "", false, fmt.Errorf("cannot read --access-key-file: %w", err)
		}
	default:
		if key = os.Getenv("RELAY_ACCESS_KEY"); key == "" && c.keepsLink() {
			key, err = auth.LoadShared(c.stateDir())
			return cmp.Or(key, rand.Text()), true, err
		} else if key == "" {
			return rand.Text(), true, nil
		}
	}
	key = strings.TrimSpace(key)
	if err := wire.CheckKey(key); err != nil {
		return "", false, api.LocalError.Errorf("%v", err).WithHint("give a longer key on one line, or give none and relay generates one")
	}
	return key, false, nil
}

func (c *serveCommand) logger() (log *slog.Logger, closeLog func()) {
	queue := newLogQueue()
	log = slog.New(slog.NewTextHandler(queue, nil))
	if c.LogFormat == "json" {
		log = slog.New(slog.NewJSONHandler(queue, nil))
	}
	go queue.copyTo(os.Stderr, func(lines int) { log.Warn("log lines were dropped, as stderr was not being read", "lines", lines) })
	return log, queue.close
}

func (c *serveCommand) listen() (net.Listener, error) {
	host, network := strings.Trim(c.Host, "[]"), "tcp"
	if net.ParseIP(host).To4() != nil {
		network = "tcp4" // or 0.0.0.0 would also open every IPv6 address
	}
	address := net.JoinHostPort(host, strconv.Itoa(int(c.Port)))
	listener, err := net.Listen(network, address)
	switch {
	case err == nil:
		return listener, nil
	case errors.Is(err, errAddressInUse):
		return nil, api.LocalError.Errorf("port %d is already in use on %s", c.Port, c.Host).WithHint("choose another with --port, or let --port 0 pick a free one")
	}
	return nil, api.LocalError.Errorf("cannot listen on %s: %v", address, errors.Unwrap(err)).
		WithHint("--host takes an address of this computer, or 0.0.0.0 for all of them; ports below 1024 may need privileges")
}

func watchSignals() <-chan os.Signal {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	// A closed terminal must not orphan the commands, nor stop a relay under nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(signals, syscall.SIGHUP)
	}
	// Outlive a reader of the log. Ignoring the signal would pass to children.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return signals
}

func (c *serveCommand) shutDown(relay *server.Server, signals <-chan os.Signal, log *slog.Logger) error {
	ctx, skipWait := context.WithTimeout(context.Background(), time.Duration(c.DrainTimeout))
	defer skipWait()
	stopped := make(chan error, 1)
	go func() { stopped <- relay.Shutdown(ctx) }()
	for notice := time.After(100 * time.Millisecond); ; {
		select {
		case <-notice:
			log.Info("shutting down; a second signal stops running work now", "drain_timeout", time.Duration(c.DrainTimeout).String())
		case <-signals:
			skipWait()
		case err := <-stopped:
			return err
		}
	}
}
