package network

import (
	"net"

	"golang.org/x/net/route"
	"golang.org/x/sys/unix"
)

func describeDevices([]net.Interface) map[int]device {
	devices := map[int]device{}
	for _, message := range readTable(route.RIBTypeInterface) {
		if link, ok := message.(*route.InterfaceMessage); ok {
			for _, fact := range link.Sys() {
				if metrics, ok := fact.(*route.InterfaceMetrics); ok && metrics.Type == unix.IFT_BRIDGE {
					devices[link.Index] = device{kind: internal}
				}
			}
		}
	}
	for _, message := range readTable(route.RIBTypeRoute) {
		entry, ok := message.(*route.RouteMessage)
		if !ok || entry.Flags&unix.RTF_GATEWAY == 0 || len(entry.Addrs) <= unix.RTAX_DST {
			continue
		}
		if to, ok := entry.Addrs[unix.RTAX_DST].(*route.Inet4Addr); ok && to.IP == [4]byte{} {
			// Only the preferred interface's default route has no scope.
			devices[entry.Index] = devices[entry.Index].routed(uint32(entry.Flags & unix.RTF_IFSCOPE))
		}
	}
	return devices
}

func readTable(table route.RIBType) []route.Message {
	raw, _ := route.FetchRIB(unix.AF_INET, table, 0)
	messages, _ := route.ParseRIB(table, raw)
	return messages
}
