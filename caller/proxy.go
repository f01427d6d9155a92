package caller

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// tunnelRefusal is the status with which a proxy would not connect to the relay.
type tunnelRefusal int

func (r tunnelRefusal) Error() string { return "it answered " + statusLine(int(r)) }

// lasting tells a proxy's policy from its failing to reach the relay.
func (r tunnelRefusal) lasting() bool { return r < http.StatusInternalServerError }

func checkTunnel(_ context.Context, _ *url.URL, _ *http.Request, response *http.Response) error {
	if response.StatusCode != http.StatusOK {
		return dialError{tunnelRefusal(response.StatusCode)}
	}
	return nil
}

func statusLine(status int) string {
	return strings.TrimSpace(strconv.Itoa(status) + " " + http.StatusText(status))
}

// proxy returns the host of the proxy that calls go through, if any. The rest of its URL may hold a password.
func (c *Client) proxy() string {
	if c.transport.Proxy != nil {
		if proxy, _ := c.transport.Proxy(&http.Request{URL: c.base}); proxy != nil {
			return proxy.Host
		}
	}
	return ""
}

func (c *Client) proxyHint() string {
	return "to go directly, add " + c.base.Hostname() + " to NO_PROXY; else check the proxy in " + strings.ToUpper(c.base.Scheme) + "_PROXY, and ask the publisher whether the relay is on"
}
