package server

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"

	"relay/caller/api"
	"relay/internal/auth"
	"relay/internal/network/tunnel"
)

// net/http bounds only the bytes of each request's headers, and 64 KiB of short
// lines take over a megabyte to hold. Anyone can send them, without a key.
const (
	maxHeaderFields = 100
	// Only maxLargeHeaders requests from an address may have more than usualHeaderBytes.
	usualHeaderBytes = 8 << 10
	maxLargeHeaders  = 128
)

func checkHeaderFields(header http.Header) error {
	fields := 0
	for _, values := range header {
		fields += len(values)
	}
	if fields > maxHeaderFields {
		return errTooManyFields()
	}
	return nil
}

func errTooManyFields() error {
	return api.RequestTooLarge.Errorf("the request has more than %d header fields", maxHeaderFields).WithHint("send fewer")
}

// headerListener's connections count headers as they arrive.
type headerListener struct {
	net.Listener
	server *Server
}

func (l headerListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	counted := &headerConn{Conn: conn, server: l.server}
	if secure, ok := conn.(*tls.Conn); ok {
		return &secureHeaderConn{counted, secure}, nil
	}
	return counted, nil
}

type headerConn struct {
	net.Conn
	server *Server
	// active is set from the end of a request's headers to the end of its reply.
	active      atomic.Bool
	size, lines int
	// release is set while the connection has a place for large headers.
	release func()
}

// Read judges what came before: if net/http wants more, all of that was headers.
func (c *headerConn) Read(p []byte) (n int, err error) {
	if c.active.Load() {
		return c.Conn.Read(p)
	}
	if c.lines > maxHeaderFields+2 { // with the request line, and Host
		return 0, errTooManyFields()
	}
	if c.size > usualHeaderBytes && c.release == nil {
		if address := hostOf(c.RemoteAddr().String()); !c.server.config.trusts(address) {
			if c.release, err = c.server.traffic.places.take(auth.Caller{Address: address}, placeKind{what: "large headers"}, maxLargeHeaders); err != nil {
				return 0, err
			}
		}
	}
	n, err = c.Conn.Read(p)
	c.size, c.lines = c.size+n, c.lines+bytes.Count(p[:n], []byte("\n"))
	return n, err
}

// enter follows net/http's state of the connection.
func (c *headerConn) enter(state http.ConnState) {
	c.active.Store(state == http.StateActive)
	if c.size, c.lines = 0, 0; state != http.StateActive && c.release != nil {
		c.release()
		c.release = nil
	}
}

// CloseWrite lets net/http end a reply without resetting the connection.
func (c *headerConn) CloseWrite() error {
	if conn, ok := c.Conn.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return nil
}

type secureHeaderConn struct {
	*headerConn
	secure *tls.Conn
}

// ConnectionState shakes hands, which net/http does itself only for a bare tls.Conn.
func (c *secureHeaderConn) ConnectionState() tls.ConnectionState {
	ctx, cancel := context.WithTimeout(context.Background(), headerTimeout)
	defer cancel()
	if err := c.secure.HandshakeContext(ctx); err != nil {
		if plain, ok := errors.AsType[tls.RecordHeaderError](err); ok && plain.Conn != nil {
			// Callers know this reply by the word HTTPS.
			_, _ = io.WriteString(plain.Conn, "HTTP/1.0 400 Bad Request\r\n\r\nThis relay uses TLS: call it with HTTPS.\n")
		}
		// A hub's port is probed by the tunnel itself and by any scanner, and the address would tell nothing.
		if address := c.RemoteAddr().String(); hostOf(address) != tunnel.Address {
			c.server.config.Log.Warn("TLS handshake error", "address", address, "error", err)
		}
		_ = c.Close()
	}
	return c.secure.ConnectionState()
}
