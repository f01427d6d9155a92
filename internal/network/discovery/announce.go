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

	"github.com/hashicorp/mdns"
	"github.com/miekg/dns"

	"relay/internal/network"
	"relay/internal/wire"
)

const (
	serviceType = "_relay._tcp"
	// recheck is how soon a network that has just been joined hears of the relay.
	recheck = 2 * time.Second
)

// Service is a relay to announce. None of it is secret.
type Service struct {
	Name    string
	Address *net.TCPAddr
	TLS     bool
	// Pin is that of a self-signed certificate, and Host the name in a real one.
	Pin, Host string
}

// Announce answers queries on every network until stop.
func Announce(service Service, log *slog.Logger) (stop func()) {
	computer, _ := os.Hostname()
	// Two computers can have one name.
	label := fmt.Sprintf("%.20s-%.20s-%d-%.6s", wire.PlainName(service.Name), wire.PlainName(computer), service.Address.Port, rand.Text())
	zone := &zone{Service: service, label: strings.ToLower(label)}
	stopping := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		servers := map[string]*mdns.Server{}
		for {
			zone.serveOn(networks(), servers, log)
			select {
			case <-time.After(recheck):
			case <-stopping:
				zone.serveOn(nil, servers, log)
				return
			}
		}
	})
	return func() {
		close(stopping)
		running.Wait()
	}
}

// networks returns the interfaces that can multicast, by a key that changes with their addresses.
func networks() map[string]net.Interface {
	found := map[string]net.Interface{}
	all, _ := net.Interfaces()
	for _, device := range all {
		if device.Flags&(net.FlagUp|net.FlagMulticast|net.FlagLoopback) == net.FlagUp|net.FlagMulticast {
			if addresses, _ := device.Addrs(); len(addresses) > 0 {
				found[fmt.Sprint(device.Index, addresses)] = device
			}
		}
	}
	return found
}

type zone struct {
	Service
	label string
}

// serveOn leaves servers with one for each network, and no other.
func (z *zone) serveOn(networks map[string]net.Interface, servers map[string]*mdns.Server, log *slog.Logger) {
	for key, server := range servers {
		if _, current := networks[key]; !current {
			if delete(servers, key); server != nil {
				_ = server.Shutdown()
			}
		}
	}
	for key, device := range networks {
		if _, tried := servers[key]; !tried {
			var err error
			// Other programs' packets are not the publisher's concern.
			if servers[key], err = mdns.NewServer(&mdns.Config{Zone: z, Iface: &device, Logger: slog.NewLogLogger(slog.DiscardHandler, slog.LevelDebug)}); err != nil {
				log.Warn("cannot announce the relay", "interface", device.Name, "error", err)
			}
		}
	}
}

// Records implements mdns.Zone, with the addresses of this moment.
func (z *zone) Records(question dns.Question) []dns.RR {
	host := z.label + ".local."
	if question.Name != host && !strings.HasSuffix(question.Name, serviceType+".local.") && !strings.HasPrefix(question.Name, "_services.") {
		return nil
	}
	addresses := slices.DeleteFunc(network.Addresses(z.Address.IP), func(ip net.IP) bool { return ip.IsLoopback() || ip.To4() == nil })
	if len(addresses) == 0 {
		return nil
	}
	facts := []string{fmt.Sprint("tls=", z.TLS), "pin=" + z.Pin, "host=" + z.Host}
	service, err := mdns.NewMDNSService(z.label, serviceType, "", host, z.Address.Port, addresses, facts)
	if err != nil {
		return nil
	}
	return service.Records(question)
}
