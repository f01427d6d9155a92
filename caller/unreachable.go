package caller

import (
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"strings"
	"syscall"

	"relay/caller/api"
	"relay/internal/wire"
)

// unreachable words a failed connection in which nothing ran.
func (c *Client) unreachable(err error) *Error {
	failure := api.ConnectionError.Errorf("cannot reach %s: %v", c.base, err)
	failure.Retryable = true
	if proxy := c.proxy(); proxy != "" {
		refusal, refused := errors.AsType[tunnelRefusal](err)
		failure.Message = fmt.Sprintf("cannot reach %s through the proxy %s: %v", c.base, proxy, err)
		failure.Hint, failure.Retryable = c.proxyHint(), !refused || !refusal.lasting()
	} else if hint := dialHint(err, c.base.Hostname(), runtime.GOOS); hint != "" {
		failure.Hint = hint
	}
	if os.Getenv(wire.CodexNoNetworkVariable) == "1" {
		failure.Hint, failure.Retryable = wire.CodexNoNetworkHint, false
	}
	return failure
}

// dialHint is empty where nothing more is known than that the host is silent.
func dialHint(err error, host, system string) string {
	ip := net.ParseIP(host)
	_, unknownName := errors.AsType[*net.DNSError](err)
	switch {
	case unknownName:
		return "check the spelling of the address, and that you are on the publisher's network or VPN"
	case isRefused(err) && (ip.IsLoopback() || host == "localhost"):
		return "that address means this computer: start the relay here, or ask the publisher for a link made with relay serve --lan"
	case isRefused(err):
		return "the computer is on, but no relay listens at that port: ask the publisher whether it is running, with --lan or its --via tunnel up, or for a new link"
	case system == "darwin" && errors.Is(err, syscall.EHOSTUNREACH):
		return "macOS may be blocking it: allow your terminal or editor in System Settings > Privacy & Security > Local Network; else the publisher's computer may be asleep"
	}
	return ""
}

// isRefused goes by the words, as Windows has a number of its own for it.
func isRefused(err error) bool { return strings.Contains(err.Error(), "refused") }
