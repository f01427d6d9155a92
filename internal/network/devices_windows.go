package network

import (
	"net"
	"unsafe"

	"golang.org/x/sys/windows"
)

func describeDevices(interfaces []net.Interface) map[int]device {
	const hardwareFlag, virtualType = 1, 53 // HardwareInterface, IF_TYPE_PROP_VIRTUAL
	devices := map[int]device{}
	for _, each := range interfaces {
		row := windows.MibIfRow2{InterfaceIndex: uint32(each.Index)}
		switch {
		case windows.GetIfEntry2Ex(windows.MibIfEntryNormal, &row) != nil:
		case row.Type == virtualType || row.Type == windows.IF_TYPE_PPP || row.Type == windows.IF_TYPE_TUNNEL:
			devices[each.Index] = device{kind: tunnel}
		case row.InterfaceAndOperStatusFlags&hardwareFlag == 0:
			devices[each.Index] = device{kind: internal}
		}
	}
	var routes *windows.MibIpForwardTable2
	if windows.GetIpForwardTable2(windows.AF_INET, &routes) != nil {
		return devices
	}
	defer windows.FreeMibTable(unsafe.Pointer(routes))
	for _, route := range routes.Rows() {
		if index := int(route.InterfaceIndex); route.DestinationPrefix.PrefixLength == 0 {
			devices[index] = devices[index].routed(route.Metric)
		}
	}
	return devices
}
