package server

import (
	"container/list"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"relay/internal/auth"
	"relay/internal/network/tunnel"
)

// connections closes a new connection that is one too many.
type connections struct {
	config  Config
	warning rate.Sometimes

	mu        sync.Mutex
	addressOf map[net.Conn]string
	from      map[string]int
	// claimed counts, for each address, the connections that count against a key instead.
	claimed map[string]int
	claims  map[claim]int
	// spare has the tunnel's connections on which no key is at work, the longest unused first.
	spare    list.List
	tunneled map[string]*list.Element // by remote address
}

type claim struct{ fairnessKey, address string }

func newConnections(config Config) *connections {
	return &connections{
		config: config, warning: rate.Sometimes{Interval: time.Minute},
		addressOf: map[net.Conn]string{}, from: map[string]int{}, claimed: map[string]int{}, claims: map[claim]int{}, tunneled: map[string]*list.Element{},
	}
}

func (c *connections) track(conn net.Conn, state http.ConnState) {
	if counted, ok := conn.(interface{ enter(state http.ConnState) }); ok {
		counted.enter(state)
	}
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

// limitFor bounds an address's connections that count against no key, and each key's from there.
func (c *connections) limitFor(address string) int {
	if address == tunnel.Address {
		return min(c.config.MaxConnectionsPerAddress, tunnel.MaxShare)
	}
	return c.config.MaxConnectionsPerAddress
}

func (c *connections) add(conn net.Conn, address string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.addressOf) >= c.config.MaxConnections || c.from[address]-c.claimed[address] >= c.limitFor(address) && !c.config.trusts(address) {
		// In a tunnel the newcomer may be anyone, and refusing would let one person keep out all the rest.
		if address != tunnel.Address || c.spare.Len() == 0 {
			return false
		}
		oldest := c.spare.Front().Value.(net.Conn)
		c.forget(oldest)
		go oldest.Close() // TLS may wait to say goodbye
	}
	if address == tunnel.Address {
		c.tunneled[conn.RemoteAddr().String()] = c.spare.PushBack(conn)
	}
	c.addressOf[conn] = address
	c.from[address]++
	return true
}

func (c *connections) remove(conn net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.forget(conn)
}

func (c *connections) forget(conn net.Conn) {
	address, counted := c.addressOf[conn]
	if !counted {
		return
	}
	delete(c.addressOf, conn)
	decrement(c.from, address)
	if address == tunnel.Address {
		remote := conn.RemoteAddr().String()
		c.spare.Remove(c.tunneled[remote])
		delete(c.tunneled, remote)
	}
}

// protect keeps a tunnel's connection from being closed to make room, until release.
func (c *connections) protect(remote string) (release func()) {
	if hostOf(remote) != tunnel.Address {
		return func() {}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if place := c.tunneled[remote]; place != nil {
		c.spare.Remove(place)
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if place := c.tunneled[remote]; place != nil {
			c.tunneled[remote] = c.spare.PushBack(place.Value)
		}
	}
}

// claim counts a connection against its caller while a request is under way. Where
// keys can share an address, it then leaves that address's count, so that one
// key's streams and waits cannot keep another key from connecting.
func (c *connections) claim(caller auth.Caller, all *places) (release func(), err error) {
	// Shares add up to twice their limit.
	limit := max(c.config.MaxConnections/2, min(c.config.MaxConnections, c.config.MaxConnectionsPerAddress))
	leave, err := all.take(caller, placeKind{what: "requests"}, limit)
	if err != nil || c.config.StateDir == "" || c.config.trusts(caller.Address) {
		return leave, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	own := claim{caller.FairnessKey(), caller.Address}
	if c.from[own.address] == 0 { // it came through a proxy, or another server
		return leave, nil
	} else if c.claims[own] >= c.limitFor(own.address) {
		leave()
		return nil, errShareUsed(int64(c.claims[own]), "requests from this address")
	}
	c.claims[own]++
	c.claimed[own.address]++
	return func() {
		leave()
		c.mu.Lock()
		defer c.mu.Unlock()
		decrement(c.claims, own)
		decrement(c.claimed, own.address)
	}, nil
}

func decrement[K comparable](counts map[K]int, key K) {
	if counts[key]--; counts[key] == 0 {
		delete(counts, key)
	}
}

func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return host
}
