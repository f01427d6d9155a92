package tunnel

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"relay/internal/wire"
)

const (
	loginTimeout  = 30 * time.Second
	probeTimeout  = 4 * time.Second
	probeInterval = 20 * time.Second
)

// session runs ssh once, and returns why it ended.
func (t *Tunnel) session(ctx context.Context) problem {
	found, err := t.settings(ctx, t.guardian)
	if err != nil {
		return problemOf(err)
	}
	forward := fmt.Sprintf("-R*:%d:%s", t.Port, t.forwarded.Addr())
	args, control := append(found.options(), "-oControlMaster=no", "-oControlPath=none", "-oClearAllForwardings=no", forward), ""
	// ClearAllForwardings drops ours with the user's, so ours is then added through a control socket.
	if found.hasForwards() {
		if runtime.GOOS == "windows" {
			return problem{message: "ssh's configuration forwards other ports for this host", fix: "give --via a Host entry that has no LocalForward, RemoteForward or DynamicForward"}
		} else if err := os.Mkdir(t.scratch, 0o700); err != nil {
			return problemOf(err)
		}
		defer os.RemoveAll(t.scratch)
		control = "-S" + strings.ReplaceAll(filepath.Join(t.scratch, "s"), "%", "%%")
		args = append(found.options(), "-oControlMaster=yes", control, "-oClearAllForwardings=yes")
	}

	said := newTranscript()
	t.current.Store(said)
	running, end := context.WithCancel(ctx)
	defer end()
	verdict := make(chan *problem)
	go func() {
		why := t.watch(running, said, control, forward)
		end()
		verdict <- why
	}()
	err = t.runSSH(running, t.guardian, io.Discard, said, args...)
	end()
	why := <-verdict
	if why == nil {
		why = new(t.diagnose(cmp.Or(said.last(), fmt.Sprint("ssh ended: ", cmp.Or(err, io.EOF)))))
	}
	return *why
}

// watch returns a reason to end the session, or nil once it has ended anyway.
func (t *Tunnel) watch(ctx context.Context, said *transcript, control, forward string) *problem {
	for timeout := time.After(loginTimeout); ; {
		select {
		case <-said.loggedIn:
			if control == "" {
				continue
			}
			asking, cancel := context.WithTimeout(ctx, commandTimeout)
			answer := newTranscript()
			err := t.runSSH(asking, t.guardian, io.Discard, answer, "-F"+os.DevNull, control, "-Oforward", forward)
			if cancel(); err != nil {
				return new(t.diagnose(cmp.Or(answer.last(), err.Error())))
			}
		case <-said.forwarding:
		case <-timeout:
			return new(t.diagnose("logging in took too long. " + said.last()))
		case <-ctx.Done():
			return nil
		}
		return t.watchForwarding(ctx, said)
	}
}

func (t *Tunnel) watchForwarding(ctx context.Context, said *transcript) *problem {
	arrivals, crowded := t.arrivals.Load(), false
	var failure error
	for nextProbe := time.Now(); ; {
		if !nextProbe.IsZero() && !time.Now().Before(nextProbe) {
			if failure != nil && t.arrivals.Load() == arrivals {
				return &problem{atOnce: true} // nobody is using it, and only a new login sees a change to GatewayPorts
			}
			if failure = t.probe(ctx); ctx.Err() != nil {
				return nil
			} else if failure == nil {
				nextProbe = time.Time{}
				t.report(wire.TunnelUp, problem{})
			} else {
				nextProbe = time.Now().Add(probeInterval)
				t.report(wire.TunnelUnreachable, t.diagnoseProbe(failure))
			}
		}
		// ssh holds a connection until both ends close it, so the relay cannot free the hub's end any other way.
		wasCrowded := crowded
		if crowded = said.channels.Load()-t.open.Load() > maxAbandoned; crowded && wasCrowded {
			return &problem{message: "someone is holding hundreds of dead connections to the hub", fix: "relay reconnects to drop them; if it goes on, block that address on the hub", atOnce: true}
		}
		select {
		case <-time.After(time.Second):
		case <-ctx.Done():
			return nil
		}
	}
}

var errOtherProgram = errors.New("something else answers there")

// probe connects as a caller would. sshd does not say when it has opened a port to its own machine only.
func (t *Tunnel) probe(ctx context.Context) error {
	public, err := url.Parse(t.URL)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	before := t.arrivals.Load()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(public.Hostname(), cmp.Or(public.Port(), "443")))
	if err != nil {
		return err
	}
	defer conn.Close()
	for t.arrivals.Load() == before {
		if ctx.Err() != nil {
			return errOtherProgram
		}
		time.Sleep(10 * time.Millisecond)
	}
	return nil
}
