// Package discovery announces relays by mDNS over IPv4, and finds them.
// Anyone on the network can announce anything, so nothing found is trusted.
package discovery

import (
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"relay/internal/wire"
)

const (
	// recheck is how soon a network that has just been joined hears of the relay.
	recheck = 2 * time.Second
	// A longer gap between checks means that the computer slept, and may have been forgotten.
	longestGap = 15 * time.Second
)

// Service is a relay to announce. None of it is secret.
type Service struct {
	Name    string
	Address *net.TCPAddr
	TLS     bool
	// Pin is that of a self-signed certificate, and Host the name in a real one.
	Pin, Host string
}

// Announce makes the service known on every network, as they come and go, until stop has said goodbye.
func Announce(service Service, log *slog.Logger) (stop func()) {
	a := &announcer{service: service, log: log, label: newLabel(service), responders: map[int]*responder{}}
	stopping := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for {
			a.follow(networks(service.Address.IP))
			select {
			case <-time.After(recheck):
			case <-stopping:
				a.follow(nil)
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		close(stopping)
		running.Wait()
	})
}

// newLabel has a random part, as two computers can have one name.
func newLabel(service Service) string {
	computer, _ := os.Hostname()
	return strings.ToLower(fmt.Sprintf("%.20s-%.20s-%d-%.6s", wire.PlainName(service.Name), wire.PlainName(computer), service.Address.Port, rand.Text()))
}

// link is an interface that can multicast, with its IPv4 addresses.
type link struct {
	net.Interface
	subnets []*net.IPNet
}

// networks returns, by index, the links on which a listener at bound can be reached.
func networks(bound net.IP) map[int]link {
	const needed = net.FlagUp | net.FlagRunning | net.FlagMulticast
	found := map[int]link{}
	all, _ := net.Interfaces()
	for _, device := range all {
		if device.Flags&(needed|net.FlagLoopback) != needed {
			continue
		}
		if subnets := subnetsOf(device, bound); len(subnets) > 0 {
			found[device.Index] = link{device, subnets}
		}
	}
	return found
}

func subnetsOf(device net.Interface, bound net.IP) (subnets []*net.IPNet) {
	addresses, _ := device.Addrs()
	for _, address := range addresses {
		if subnet, ok := address.(*net.IPNet); ok && subnet.IP.To4() != nil && (bound.IsUnspecified() || bound.Equal(subnet.IP)) {
			subnets = append(subnets, subnet)
		}
	}
	return subnets
}

type announcer struct {
	service    Service
	log        *slog.Logger
	label      string
	responders map[int]*responder
	// failed has the links that the log has already named.
	failed  []int
	checked time.Time
}

// follow leaves one responder on each link, and no other.
func (a *announcer) follow(links map[int]link) {
	now := time.Now().Round(0) // the wall clock, which goes on during sleep
	slept := now.Sub(a.checked) > longestGap
	a.checked = now
	for _, r := range a.responders {
		if r.conflict.Load() && r.label == a.label {
			a.label = newLabel(a.service)
		}
	}
	for index, r := range a.responders {
		current, exists := links[index]
		leaving := !exists || r.label != a.label
		// A new address needs no goodbye: announcing it flushes the old one from caches.
		if leaving || slept || r.broken.Load() || fmt.Sprint(current.subnets) != fmt.Sprint(r.subnets) {
			r.stop(leaving)
			delete(a.responders, index)
		}
	}
	var failed []int
	for index, each := range links {
		if a.responders[index] != nil {
			continue
		}
		r, err := respond(newZone(a.service, a.label, each.subnets), each)
		if err == nil {
			a.responders[index] = r
		} else if failed = append(failed, index); !slices.Contains(a.failed, index) {
			a.log.Warn("cannot announce the relay", "interface", each.Name, "error", err)
		}
	}
	a.failed = failed
}
