package sandbox

import (
	"fmt"
	"runtime"
	"slices"
	"strconv"

	"github.com/landlock-lsm/go-landlock/landlock"
	landlockcalls "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// The versions of Landlock that can first block each thing.
const (
	tcpABI         = 4
	devicesABI     = 5
	signalsABI     = 6
	unixSocketsABI = 9
	udpABI         = 10
)

// versions starts at tcpABI.
var versions = []landlock.Config{landlock.V4, landlock.V5, landlock.V6, landlock.V7, landlock.V8, landlock.V9, landlock.V10, landlock.V11}

// abiCap lets a test stand in for an older kernel. The linker can set it.
var abiCap string

// usableABI returns the newest version that both the kernel and relay know.
func usableABI() (int, error) {
	if _, known := architectures[runtime.GOARCH]; !known {
		return 0, fmt.Errorf("--sandbox works on amd64 and arm64, and this is %s: leave it out", runtime.GOARCH)
	}
	abi, _ := landlockcalls.LandlockGetABIVersion()
	if limit, err := strconv.Atoi(abiCap); err == nil {
		abi = min(abi, limit)
	}
	if abi < tcpABI {
		return 0, fmt.Errorf("--sandbox needs Landlock version %d to block TCP, and this system has %d: use Linux 6.7 or later with Landlock on, or leave it out", tcpABI, max(abi, 0))
	}
	return min(abi, tcpABI+len(versions)-1), nil
}

// fallbacks are what seccomp blocks in place of a Landlock that is too old.
type fallbacks uint8

const (
	guardSignals fallbacks = 1 << iota
	blockUnixSockets
	blockUDP
)

func (s *sandbox) fallbacks() (f fallbacks) {
	if s.abi < signalsABI && !s.signalsOpen {
		f |= guardSignals
	}
	if s.abi < unixSocketsABI {
		f |= blockUnixSockets
	}
	// Seccomp cannot see a port, so DNS takes all of UDP.
	if s.abi < udpABI && !slices.Contains(s.Connect, dnsPort) {
		f |= blockUDP
	}
	return f
}

// gaps names what a newer kernel would block, and seccomp cannot.
func (s *sandbox) gaps() (gaps []string) {
	add := func(closedFrom int, what string) {
		if s.abi < closedFrom {
			gaps = append(gaps, fmt.Sprintf("this kernel is too old for the sandbox to block %s (it has Landlock version %d, and that takes %d)", what, s.abi, closedFrom))
		}
	}
	if slices.ContainsFunc(slices.Concat(s.Read, s.Write), func(path string) bool { return Holds("/dev", path) }) {
		add(devicesABI, "ioctl on the devices that you granted")
	}
	if s.signalsOpen {
		add(signalsABI, "signals, so the command can stop relay and your other processes")
	}
	if slices.Contains(s.Connect, dnsPort) {
		add(udpABI, "UDP on other ports while --sandbox-connect 53 opens DNS")
	}
	return gaps
}
