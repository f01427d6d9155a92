//go:build !linux && !darwin && !windows

package network

import "net"

func describeDevices([]net.Interface) map[int]device { return nil }
