package server_test

import (
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"relay/server"
)

// pipes is a listener in memory: synctest's clock stands still for a real socket.
type pipes struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

func newPipes() *pipes { return &pipes{conns: make(chan net.Conn), closed: make(chan struct{})} }

func (p *pipes) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

func (p *pipes) Close() error {
	p.once.Do(func() { close(p.closed) })
	return nil
}

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.conns:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *pipes) dial() (net.Conn, error) {
	near, far := net.Pipe()
	p.conns <- far
	return near, nil
}

func TestSlowConnectionsAreClosed(t *testing.T) {
	type text = func(relay) string
	post := func(r relay) string { return r.head(invoke, length(1<<20)) }
	for _, c := range []struct {
		name        string
		start       text
		everySecond string
		status      string
	}{
		{"nothing sent", func(relay) string { return "" }, "", ""},
		{"trickling headers", func(relay) string { return "GET / HTTP/1.1\r\n" }, "X: y\r\n", ""},
		{"stalled body", post, "", "408"},
		{"trickling body", post, " ", "408"},
		{"stalled after a fast start", func(r relay) string { return post(r) + strings.Repeat(" ", 1<<20-1) }, "", "408"},
		{"trickling after a refusal", func(r relay) string { return post(r.bearing("")) }, " ", "401"},
		{"stalled body on an open route", func(r relay) string { return r.head("GET /healthz", length(10)) }, "", ""},
		{"idle", func(r relay) string { return r.head("GET /healthz") }, "", "200"},
	} {
		t.Run(c.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := start(t, server.Capability{}, newPipes())
				conn := r.open(t, c.start(r))
				trickled := background(func() (err error) {
					for c.everySecond != "" && err == nil {
						time.Sleep(time.Second)
						_, err = io.WriteString(conn, c.everySecond)
					}
					return err
				})
				got, err := io.ReadAll(conn)
				<-trickled
				if err != nil || c.status != "" && !strings.HasPrefix(string(got), "HTTP/1.1 "+c.status) {
					t.Errorf("want status %q and then a close, got %v after %q", c.status, err, got)
				}
			})
		})
	}
}

func TestACallerThatNeverReadsIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, server.Capability{}, newPipes())
		conn := r.open(t, r.head("GET /healthz"))
		time.Sleep(patience - time.Second)
		if got, err := io.ReadAll(conn); err != nil || len(got) > 0 {
			t.Errorf("the reply was still on offer: %q, %v", got, err)
		}
	})
}

func TestASteadyUploadMayTakeLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, server.Capability{}, newPipes())
		const seconds, perSecond = 64, 16 << 10
		conn := r.open(t, r.head(invoke, length(seconds*perSecond)))
		for range seconds {
			time.Sleep(time.Second)
			_, err := io.WriteString(conn, strings.Repeat(" ", perSecond))
			must(t, err)
		}
		// Judged on its content, so it was read to the end.
		receive(conn).fails(t, 400, "INVALID_JSON")
	})
}

// A process lives in real time, so this one waits out the 20 seconds that a
// body or a reply may stall.
func TestASilentRunOutlastsTheConnectionsTimeouts(t *testing.T) {
	if testing.Short() {
		t.Skip("takes 22 seconds")
	}
	t.Parallel()
	r := start(t, server.Capability{Command: sh("sleep 22; cat")})
	for _, conn := range []net.Conn{
		r.open(t, r.request(ask("hi"))),
		r.open(t, r.head(invoke, "Transfer-Encoding: chunked")+chunked(ask("hi"))),
	} {
		has(t, receive(conn).ok(t), `{"result":"hi"}`)
	}
}
