package main

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"relay/internal/client"
	"relay/internal/network/tunnel"
	"relay/internal/wire"
)

// checkVia refuses flags that a tunnel cannot work with, and turns TLS on.
func (c *serveCommand) checkVia() error {
	switch {
	case c.Via == "" && c.ViaPort != 0:
		return errors.New("--via-port is a port on a hub: name the hub with --via")
	case c.Via == "":
		return nil
	case c.NoTLS || strings.HasPrefix(c.PublicURL, "http://"):
		return errViaNeedsTLS()
	}
	c.TLS = true
	_, err := tunnel.ParseHub(c.Via)
	return err
}

func errViaNeedsTLS() error {
	return errors.New("--via needs TLS, or the hub could read keys and requests: remove --no-tls, --tls=false or the http:// of --public-url")
}

// tunnelOptions are for a relay that listens on localPort.
func (c *serveCommand) tunnelOptions(localPort int, key string) (o tunnel.Options, err error) {
	o = tunnel.Options{Port: cmp.Or(int(c.ViaPort), localPort), Key: key, Agents: c.sshAgents}
	if o.Hub, err = tunnel.ParseHub(c.Via); err != nil {
		return o, err
	}
	o.URL, err = o.HubURL()
	o.URL = cmp.Or(c.PublicURL, o.URL)
	return o, err
}

// runningTunnel is nil unless the relay with this state folder is running, and has one.
func runningTunnel(stateDir string) *wire.Tunnel {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	var status wire.Status
	if stateDir != "" {
		_ = client.Owner(stateDir).Call(ctx, http.MethodGet, "/status", nil, &status)
	}
	return status.Tunnel
}

// awaitTunnel gives a relay that has just started the time for its first try.
func awaitTunnel(stateDir string) (state *wire.Tunnel) {
	for start := time.Now(); time.Since(start) < 20*time.Second; time.Sleep(100 * time.Millisecond) {
		if state = runningTunnel(stateDir); state != nil && state.State != wire.TunnelConnecting {
			break
		}
	}
	return state
}

// tunnelFacts are the rows that status and up show.
func tunnelFacts(t *wire.Tunnel) [][]string {
	if t == nil {
		return nil
	}
	facts := [][]string{{"Tunnel", t.State + " since " + t.Since.Local().Format(time.DateTime) + ", via " + t.Via}}
	if t.Problem != "" {
		facts = append(facts, []string{"Problem", t.Problem}, []string{"Fix", t.Fix})
	}
	return facts
}
