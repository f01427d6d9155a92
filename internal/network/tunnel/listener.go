package tunnel

import (
	"net"
	"strconv"
	"sync"
)

// Address is the host of every connection through a tunnel. It is no IP
// address, so nothing can take such a caller for this computer or for a proxy.
const Address = "tunnel"

// One sshd holds every connection, and usually has 1024 descriptors. One person
// may cost it MaxShare with a key at work, MaxShare without, and maxAbandoned.
const (
	MaxShare     = 256
	maxAbandoned = 400
)

type accepted struct {
	conn net.Conn
	err  error
}

// Accept returns the next connection, direct or through the hub.
func (t *Tunnel) Accept() (net.Conn, error) {
	select {
	case next := <-t.incoming:
		return next.conn, next.err
	case <-t.closed:
		return nil, net.ErrClosed
	}
}

// Addr is that of the direct listener.
func (t *Tunnel) Addr() net.Addr { return t.direct.Addr() }

// Close stops accepting. Open connections last until Stop.
func (t *Tunnel) Close() error {
	t.closing.Do(func() {
		close(t.closed)
		_, _ = t.direct.Close(), t.forwarded.Close()
	})
	return nil
}

func (t *Tunnel) acceptFrom(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err == nil && listener == t.forwarded {
			t.open.Add(1)
			conn = &forwardedConn{conn.(*net.TCPConn), remoteAddr(t.arrivals.Add(1)), sync.OnceFunc(func() { t.open.Add(-1) })}
		}
		select {
		case t.incoming <- accepted{conn, err}:
		case <-t.closed:
			if err == nil {
				_ = conn.Close()
			}
			return
		}
	}
}

type forwardedConn struct {
	*net.TCPConn
	remote  remoteAddr
	uncount func()
}

func (c *forwardedConn) RemoteAddr() net.Addr { return c.remote }

func (c *forwardedConn) Close() error {
	c.uncount()
	return c.TCPConn.Close()
}

// remoteAddr has the connection's serial number for a port.
type remoteAddr int64

func (remoteAddr) Network() string  { return Address }
func (a remoteAddr) String() string { return Address + ":" + strconv.FormatInt(int64(a), 10) }
