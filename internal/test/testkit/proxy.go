package testkit

import (
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// Cutter is a TCP proxy that cuts connections at seeded random points.
type Cutter struct {
	URL  string
	Cuts atomic.Int64

	mu     sync.Mutex
	random *rand.Rand
	chance float64
}

// StartCutter forwards to target, cutting in the middle of each piece that
// passes, in either direction, with the given chance.
func StartCutter(t testing.TB, target string, chance float64) *Cutter {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	c := &Cutter{URL: "http://" + listener.Addr().String(), random: rand.New(rand.NewPCG(7, 11)), chance: chance}
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", strings.TrimPrefix(target, "http://"))
			if err != nil {
				_ = near.Close()
				continue
			}
			go c.forward(near, far)
			go c.forward(far, near)
		}
	}()
	return c
}

func (c *Cutter) forward(from, to io.ReadWriteCloser) {
	defer from.Close()
	defer to.Close()
	for piece := make([]byte, 32<<10); ; {
		n, err := from.Read(piece)
		c.mu.Lock()
		cut := n > 0 && c.random.Float64() < c.chance
		if cut {
			// Half the time all of it gets through, and only the reply is lost.
			n = min(n, c.random.IntN(2*n))
			c.Cuts.Add(1)
		}
		c.mu.Unlock()
		if _, writeErr := to.Write(piece[:n]); cut || err != nil || writeErr != nil {
			return
		}
	}
}
