package network

import (
	"bytes"
	"encoding/binary"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func describeDevices(interfaces []net.Interface) map[int]device {
	drivers, masters := readLinks()
	devices, indexes := map[int]device{}, map[string]int{}
	for _, each := range interfaces {
		indexes[each.Name] = each.Index
		devices[each.Index] = device{kind: kindOf(each.Name, drivers[each.Index])}
	}
	for member, master := range masters {
		// A container's veth is its way out, but on a bridge it leads to a container.
		if devices[member].kind == lan && drivers[member] != "veth" {
			devices[master] = device{kind: lan}
		}
	}
	routes, _ := os.ReadFile("/proc/net/route")
	for line := range strings.Lines(string(routes)) {
		const name, metric, mask = 0, 6, 7
		if fields := strings.Fields(line); len(fields) > mask && fields[mask] == "00000000" {
			cost, _ := strconv.ParseUint(fields[metric], 10, 32)
			index := indexes[fields[name]]
			devices[index] = devices[index].routed(uint32(cost))
		}
	}
	return devices
}

func kindOf(name, driver string) kind {
	switch driver {
	case "tun", "vxlan", "geneve": // a tap is a tun that looks like Ethernet
		return tunnel
	case "bridge", "dummy":
		return internal
	case "":
		// Hypervisors' host-only adapters name no driver, and have no hardware.
		if _, err := os.Stat("/sys/devices/virtual/net/" + name); err == nil {
			return internal
		}
	}
	return lan
}

// readLinks returns, by index, the driver of each software interface and the bridge of each member.
func readLinks() (drivers map[int]string, masters map[int]int) {
	drivers, masters = map[int]string{}, map[int]int{}
	table, _ := syscall.NetlinkRIB(syscall.RTM_GETLINK, syscall.AF_UNSPEC)
	messages, _ := syscall.ParseNetlinkMessage(table)
	for _, message := range messages {
		if message.Header.Type != syscall.RTM_NEWLINK || len(message.Data) < syscall.SizeofIfInfomsg {
			continue
		}
		index := int(binary.NativeEndian.Uint32(message.Data[4:]))
		attributes, _ := syscall.ParseNetlinkRouteAttr(&message)
		for _, attribute := range attributes {
			if len(attribute.Value) < 4 {
				continue
			}
			switch value := attribute.Value; attribute.Attr.Type &^ unix.NLA_F_NESTED {
			case unix.IFLA_MASTER:
				masters[index] = int(binary.NativeEndian.Uint32(value))
			case unix.IFLA_LINKINFO:
				if binary.NativeEndian.Uint16(value[2:]) == unix.IFLA_INFO_KIND {
					driver, _, _ := bytes.Cut(value[4:], []byte{0})
					drivers[index] = string(driver)
				}
			}
		}
	}
	return drivers, masters
}
