package agentlab

import (
	"errors"
	"fmt"
	"net"
	"testing"

	"relay/internal/test/testkit"
)

// errNotIsolated says why this process may not run an agent, or is nil.
var errNotIsolated = errors.New("TestMain did not call agentlab.Main")

// Main stands in for testkit.Main. It runs the package's tests in a network
// namespace of their own, so all that they start shares one private loopback.
func Main(m *testing.M) {
	if errNotIsolated = isolate(); errNotIsolated == nil {
		errNotIsolated = onlyLoopback()
	}
	testkit.Main(m)
}

// onlyLoopback checks the outcome itself, as an environment variable is all
// that tells the re-executed binary where it is.
func onlyLoopback() error {
	interfaces, err := net.Interfaces()
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 {
			return fmt.Errorf("interface %s is up", i.Name)
		}
	}
	return err
}
