package server

import (
	"cmp"
	"errors"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unicode"

	"relay/internal/wire"
)

// Config is what holds for a whole relay. Zero values are the defaults given in brackets.
type Config struct {
	// Name is the relay's own (that of its only capability, or else "relay").
	Name string
	// AccessKey is the key that callers share. It needs 16 characters at least.
	AccessKey string
	// NoSharedKey lets in only invited callers. It needs StateDir.
	NoSharedKey bool
	// StateDir, if set, is where runs, conversations and keys outlast a restart.
	// The relay then also serves its owner, on a loopback port of its own.
	StateDir string
	// Rooms hosts rooms for live agents. It needs StateDir.
	Rooms bool
	// Reload, if set, gives a group its capabilities anew on relay reload, and names
	// the other settings that have changed and need a restart. It needs StateDir.
	Reload func() (capabilities []Capability, needRestart []string, err error)
	// Log gets a line for each run (slog.Default()).
	Log *slog.Logger

	// TLS makes Serve encrypt, with a self-signed certificate.
	TLS bool
	// TLSCert and TLSKey, if set, are the PEM files of a real one.
	TLSCert, TLSKey string
	// PublicURL is where callers reach the relay (the listener's address).
	PublicURL string

	// Node marks this relay's IDs, as in run_NODE.RANDOM, for a proxy to route by.
	Node string
	// TrustedProxies are the addresses whose X-Forwarded headers count.
	TrustedProxies []netip.Prefix
	// Announce makes Serve advertise the relay by mDNS.
	Announce bool
	// OfferBinary lets every holder of a key download the running program, at /download.
	// It is for the relay command: any other program would give itself away.
	OfferBinary bool
	// MCPWait is how long an MCP call waits before it returns its run's ID (50 seconds).
	MCPWait time.Duration
	// AuditLog, if set, is a file that gets a JSON line for each run and refusal.
	AuditLog string
	// AuditContent adds requests and answers to it.
	AuditContent bool
	// KeyFiles are further paths that no sandbox may be given.
	KeyFiles []string

	// MaxConnections bounds the open connections of Serve (4096).
	MaxConnections int
	// MaxConnectionsPerAddress bounds those from one address (512).
	MaxConnectionsPerAddress int
}

func (c Config) withDefaults() Config {
	c.Log = cmp.Or(c.Log, slog.Default())
	c.MaxConnections = cmp.Or(c.MaxConnections, 4096)
	c.MaxConnectionsPerAddress = cmp.Or(c.MaxConnectionsPerAddress, 512)
	c.TLS = c.TLS || c.TLSCert != ""
	return c
}

func (c Config) check() error {
	if link, err := wire.ParseLink(c.PublicURL); c.PublicURL != "" && (err != nil || link.Key != "") {
		return errors.New("--public-url is not a plain address: write it as in https://relay.example.com")
	}
	switch {
	case strings.ContainsFunc(c.Name, unicode.IsControl):
		return errors.New("the relay's name must be one line of text")
	case c.Node != "" && wire.CheckName("node", c.Node) != nil:
		return errors.New("--node takes up to 64 letters, digits, - and _")
	case (c.TLSCert == "") != (c.TLSKey == ""):
		return errors.New("--tls-cert and --tls-key go together: pass both, or only --tls for a self-signed certificate")
	case c.TLS && c.TLSCert == "" && strings.HasPrefix(c.PublicURL, "http://"):
		return errors.New("with --tls, links have a pin, which http:// cannot check: start --public-url with https://")
	case c.AuditContent && c.AuditLog == "":
		return errors.New("--audit-content has no log to go in: pass --audit-log FILE")
	case c.Rooms && c.StateDir == "":
		return errors.New("with --rooms, the rooms need somewhere to be kept: pass --state-dir DIR")
	case c.NoSharedKey && c.StateDir == "":
		return errors.New("with --no-shared-key nobody could call: pass --state-dir DIR, and use relay invite")
	case c.NoSharedKey:
		return nil
	}
	return wire.CheckKey(c.AccessKey)
}

func (c Config) secrets() []string { return nonEmpty(c.AccessKey) }

func (c Config) privatePaths() []string {
	return nonEmpty(append([]string{c.StateDir, c.TLSKey, c.AuditLog}, c.KeyFiles...)...)
}

func nonEmpty(values ...string) []string {
	return slices.DeleteFunc(values, func(value string) bool { return value == "" })
}
