// Package network has a relay's certificate, and finds this computer's place on its network.
package network

import (
	"cmp"
	"net"
	"slices"
)

// kind says where an interface leads.
type kind int

const (
	// lan is a network card, or what stands on one.
	lan kind = iota
	// tunnel is a VPN or another line to a single peer.
	tunnel
	// internal joins the containers or virtual machines of this computer.
	internal
)

// device is what the system knows of an interface beyond net.Interface.
// Each system's describeDevices reads its tables, and sends nothing.
type device struct {
	kind         kind
	defaultRoute bool
	metric       uint32
}

// routed notes a default route through the device.
func (d device) routed(metric uint32) device {
	if !d.defaultRoute || metric < d.metric {
		d.defaultRoute, d.metric = true, metric
	}
	return d
}

// rank is lower where a teammate is likelier to be. A VPN that has taken
// the default route still comes after the LAN.
func (d device) rank() int {
	return slices.Index([]device{
		{kind: lan, defaultRoute: true},
		{kind: lan},
		{kind: internal, defaultRoute: true}, // so it does lead out, as Hyper-V's external switch does
		{kind: tunnel, defaultRoute: true},
		{kind: tunnel},
		{kind: internal},
	}, device{kind: d.kind, defaultRoute: d.defaultRoute})
}

// Addresses lists where callers can reach a listener, likeliest first.
func Addresses(bound net.IP) []net.IP {
	if !bound.IsUnspecified() {
		return []net.IP{bound}
	}
	type candidate struct {
		device
		ip net.IP
	}
	var candidates []candidate
	interfaces, _ := net.Interfaces()
	devices := describeDevices(interfaces)
	for _, each := range interfaces {
		if each.Flags&net.FlagRunning == 0 {
			continue
		}
		addresses, _ := each.Addrs()
		for _, address := range addresses {
			subnet, ok := address.(*net.IPNet)
			if !ok || !subnet.IP.IsGlobalUnicast() || subnet.IP.To4() == nil && bound.To4() != nil {
				continue
			}
			found := candidate{devices[each.Index], subnet.IP}
			if found.kind == lan && hasNoNeighbours(each, subnet) {
				found.kind = tunnel
			}
			candidates = append(candidates, found)
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int {
		ipv4First := cmp.Compare(len(b.ip.To4()), len(a.ip.To4()))
		return cmp.Or(ipv4First, cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.metric, b.metric))
	})
	var ips []net.IP
	for _, each := range candidates {
		ips = append(ips, each.ip)
	}
	return append(ips, net.IPv4(127, 0, 0, 1))
}

func hasNoNeighbours(device net.Interface, subnet *net.IPNet) bool {
	ones, _ := subnet.Mask.Size()
	return device.Flags&net.FlagPointToPoint != 0 || len(device.HardwareAddr) == 0 || subnet.IP.To4() != nil && ones == 32
}
