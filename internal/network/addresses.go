// Package network has a relay's certificate, and finds this computer's place on its network.
package network

import (
	"net"
	"slices"
	"strings"
)

// Addresses lists where callers can reach a listener, likeliest first.
func Addresses(bound net.IP) []net.IP {
	if !bound.IsUnspecified() {
		return []net.IP{bound}
	}
	var physical, other []net.IP
	interfaces, _ := net.Interfaces()
	for _, device := range interfaces {
		addresses, _ := device.Addrs()
		for _, address := range addresses {
			network, ok := address.(*net.IPNet)
			switch {
			case !ok || device.Flags&net.FlagRunning == 0 || !network.IP.IsGlobalUnicast():
			case network.IP.To4() != nil && !isVirtual(device.Name):
				physical = append(physical, network.IP)
			case network.IP.To4() != nil || bound.To4() == nil:
				other = append(other, network.IP)
			}
		}
	}
	return slices.Concat(physical, other, []net.IP{net.IPv4(127, 0, 0, 1)})
}

// isVirtual spots the bridges of containers and virtual machines, which a
// teammate is unlikely to reach.
func isVirtual(device string) bool {
	return slices.ContainsFunc([]string{"docker", "br-", "virbr", "vmnet", "vboxnet", "bridge", "vEthernet"}, func(prefix string) bool {
		return strings.HasPrefix(device, prefix)
	})
}
