// Package tunnel makes a relay reachable at a port of another machine, the hub,
// by keeping the system's ssh running. It carries bytes: TLS ends at the relay.
package tunnel

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"relay/internal/exec/process"
	"relay/internal/wire"
)

const (
	firstPause, longestPause = 250 * time.Millisecond, 15 * time.Second
	// refusedPause is the longest after a refused login, which hubs ban addresses for repeating.
	refusedPause = 5 * time.Minute
	// steadyAfter is how long a session must last for the back-off to start afresh.
	steadyAfter  = 10 * time.Second
	flushTimeout = 2 * time.Second
	// An older caller in mid-run gives a closed port callersPatience, so pauses stay short for that long.
	callersPatience, shortPause = 15 * time.Second, 2 * time.Second
)

// Options say where a tunnel goes.
type Options struct {
	Hub Hub
	// Port is the public one, on the hub.
	Port int
	// URL is where callers reach that port.
	URL string
	// Agents are sockets of ssh agents. The first that exists replaces SSH_AUTH_SOCK.
	Agents []string
	// Key is the relay's shared key, which ssh must not inherit.
	Key string
	// KeyIsGenerated says that it cannot be guessed, so others' wrong keys need not hold it up.
	KeyIsGenerated bool
	Log            *slog.Logger
}

// HubURL is the public port under the hub's real name, as Hub may be an alias that only this user's ssh knows.
func (o Options) HubURL() (string, error) {
	found, err := o.settings(context.Background(), nil)
	return "https://" + net.JoinHostPort(cmp.Or(found["hostname"], o.Hub.Host), strconv.Itoa(o.Port)), err
}

// Tunnel is a listener for both direct callers and those who come through the hub.
type Tunnel struct {
	Options
	// ssh has a listener of its own, which is how its connections are told apart.
	direct, forwarded net.Listener
	incoming          chan accepted
	closed            chan struct{}
	closing           sync.Once
	// arrivals counts every connection through the hub, and open those not yet closed.
	arrivals, open atomic.Int64

	guardian *process.Guardian
	// scratch is made only for a control socket.
	scratch string
	cancel  func()
	stopped chan struct{}
	current atomic.Pointer[transcript]
	status  atomic.Pointer[wire.Tunnel]
}

// Start connects in the background, and again whenever it must, until Stop.
func Start(o Options, direct net.Listener) (*Tunnel, error) {
	t := &Tunnel{Options: o, direct: direct, incoming: make(chan accepted), closed: make(chan struct{}), stopped: make(chan struct{})}
	temp := os.TempDir()
	if len(temp) > 50 && runtime.GOOS != "windows" { // a socket's path has about 100 bytes
		temp = "/tmp"
	}
	t.scratch = filepath.Join(temp, "relay-ssh-"+rand.Text()[:12])
	var err error
	if t.forwarded, err = net.Listen("tcp4", "127.0.0.1:0"); err != nil {
		return nil, err
	}
	if t.guardian, err = process.StartGuardian(stopGrace, t.scratch, 0); err != nil {
		return nil, errors.Join(err, t.forwarded.Close())
	}
	ctx, cancel := context.WithCancel(context.Background())
	t.cancel = cancel
	t.current.Store(newTranscript())
	t.report(wire.TunnelConnecting, problem{})
	go t.acceptFrom(t.direct)
	go t.acceptFrom(t.forwarded)
	go t.keepUp(ctx)
	return t, nil
}

// Stop lets ssh pass on the last replies, and returns when it is gone.
func (t *Tunnel) Stop() {
	_ = t.Close()
	for start := time.Now(); t.current.Load().channels.Load() > 0 && time.Since(start) < flushTimeout; {
		time.Sleep(10 * time.Millisecond)
	}
	t.cancel()
	<-t.stopped
	t.guardian.Close()
}

// Status says how the tunnel is doing. It is nil on nil.
func (t *Tunnel) Status() *wire.Tunnel {
	if t == nil {
		return nil
	}
	return t.status.Load()
}

// Try opens a tunnel with nothing behind it, and returns how that went.
func Try(o Options) (*wire.Tunnel, error) {
	unused, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer unused.Close()
	o.Log = slog.New(slog.DiscardHandler)
	t, err := Start(o, unused)
	if err != nil {
		return nil, err
	}
	defer t.Stop()
	for t.Status().State == wire.TunnelConnecting {
		time.Sleep(20 * time.Millisecond)
	}
	return t.Status(), nil
}

func (t *Tunnel) keepUp(ctx context.Context) {
	defer close(t.stopped)
	var portWasTaken bool
	var dropped time.Time
	for pause := firstPause; ; pause *= 2 {
		started := time.Now()
		why := t.session(ctx)
		t.current.Store(newTranscript())
		if ctx.Err() != nil {
			return
		}
		if t.Status().State == wire.TunnelUp && time.Since(started) > steadyAfter || why.atOnce {
			pause, dropped = firstPause, time.Now()
		}
		if why.message != "" {
			t.report(wire.TunnelDown, why)
		}
		// If a dead session of ours has the port, a connection makes sshd write to it, and so
		// find out. More than one would keep putting off sshd's own ClientAliveInterval.
		if why.portTaken && !portWasTaken {
			_ = t.probe(ctx)
		}
		portWasTaken = why.portTaken
		pause = min(pause, cmp.Or(why.longestPause, longestPause))
		if time.Since(dropped) < callersPatience && why.longestPause == 0 {
			pause = min(pause, shortPause)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}

// report logs only what has changed.
func (t *Tunnel) report(state string, why problem) {
	now := &wire.Tunnel{Via: t.Hub.destination(), URL: t.URL, State: state, Since: time.Now().UTC().Truncate(time.Second), Problem: why.message, Fix: why.fix}
	before := t.Status()
	if before != nil && before.State == state {
		now.Since = before.Since
	}
	t.status.Store(now)
	switch {
	case before == nil || *before == *now:
	case state == wire.TunnelUp:
		t.Log.Info("the tunnel is up", "url", t.URL)
	default:
		t.Log.Warn("the tunnel is "+state, "problem", why.message, "fix", why.fix)
	}
}
