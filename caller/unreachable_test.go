package caller

import (
	"net"
	"os"
	"strings"
	"syscall"
	"testing"
)

func TestOnlyAMacIsToldOfItsLocalNetworkPermission(t *testing.T) {
	noRoute := dialError{&net.OpError{Op: "dial", Err: os.NewSyscallError("connect", syscall.EHOSTUNREACH)}}
	for system, want := range map[string]bool{"darwin": true, "linux": false} {
		if hint := dialHint(noRoute, "192.168.1.20", system); strings.Contains(hint, "Local Network") != want {
			t.Errorf("on %s: %q", system, hint)
		}
	}
}
