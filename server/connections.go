package server

import (
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// connections closes a new connection that is one too many.
type connections struct {
	config  Config
	warning rate.Sometimes

	mu        sync.Mutex
	addressOf map[net.Conn]string
	from      map[string]int
}

func newConnections(config Config) *connections {
	return &connections{config: config, warning: rate.Sometimes{Interval: time.Minute}, addressOf: map[net.Conn]string{}, from: map[string]int{}}
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		if address := hostOf(conn.RemoteAddr().String()); !c.add(conn, address) {
			_ = conn.Close()
			c.warning.Do(func() {
				c.config.Log.Warn("refusing connections past --max-connections or --max-connections-per-address", "address", address)
			})
		}
	case http.StateClosed, http.StateHijacked:
		c.remove(conn)
	}
}

func (c *connections) add(conn net.Conn, address string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.addressOf) >= c.config.MaxConnections || c.from[address] >= c.config.MaxConnectionsPerAddress && !c.config.trusts(address) {
		return false
	}
	c.addressOf[conn] = address
	c.from[address]++
	return true
}

func (c *connections) remove(conn net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if address, counted := c.addressOf[conn]; counted {
		delete(c.addressOf, conn)
		if c.from[address]--; c.from[address] == 0 {
			delete(c.from, address)
		}
	}
}

func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return host
}
