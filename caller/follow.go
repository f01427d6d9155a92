package caller

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"os"
	"sync/atomic"
	"time"
)

// staleTimeout is how long an address may stay silent before others are tried.
const staleTimeout = 1500 * time.Millisecond

// follower connects to whichever address has the pinned key.
type follower struct {
	config    Config
	transport *http.Transport
	moved     atomic.Pointer[string]
}

func (f *follower) dial(ctx context.Context, _, address string) (net.Conn, error) {
	if moved := f.moved.Load(); moved != nil {
		address = *moved
	}
	conn, err := f.handshake(ctx, address, staleTimeout)
	if err == nil {
		return conn, nil
	}
	for other := range f.config.Locate(ctx) {
		if conn, err := f.handshake(ctx, other, staleTimeout); err == nil {
			if f.moved.Store(&other); f.config.OnMove != nil {
				f.config.OnMove(other)
			}
			return conn, nil
		}
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) { // it may only be slow
		conn, err = f.handshake(ctx, address, dialTimeout/2)
	}
	if _, failed := errors.AsType[*net.OpError](err); failed {
		err = dialError{err}
	}
	return conn, err
}

func (f *follower) handshake(ctx context.Context, address string, patience time.Duration) (net.Conn, error) {
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: patience}, Config: f.transport.TLSClientConfig}
	return dialer.DialContext(ctx, "tcp", address)
}
