package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/client"
	"relay/internal/wire"
)

const checkTimeout = 10 * time.Second

// CheckTarget follows the way to a relay. keyErr is why the key could not be read, if so.
func CheckTarget(found *Findings, options client.Options, keyErr error) error {
	config, err := options.Config()
	if errors.Is(err, api.UsageError) {
		return api.UsageError.Errorf("there is nothing to check").WithHint("give serve's arguments, as in relay doctor --agent codex, or --target URL")
	}
	target, _ := url.Parse(config.Target)
	if !found.Judge("target", err, "%s", target) {
		return nil
	}
	if os.Getenv(wire.CodexNoNetworkVariable) == "1" {
		found.Judge("sandbox", api.ConnectionError.Errorf("this runs in Codex's sandbox, with the network off").WithHint(wire.CodexNoNetworkHint), "")
	}
	if !checkConnection(found, checkProxy(found, target)) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), 3*checkTimeout)
	defer cancel()
	card, err := caller.Describe(ctx, config)
	if !found.Judge("card", err, "%s answers", wire.ChoiceNames(card.Offers())) {
		return nil
	}
	if keyErr == nil {
		_, keyErr = client.CheckKey(ctx, config, card)
	}
	if errors.Is(keyErr, api.Unsupported) {
		found.Warn("key", keyErr.Error(), "try relay ask")
	} else {
		found.Judge("key", keyErr, "the key is accepted")
	}
	return nil
}

// checkProxy returns the address that a connection goes to first.
func checkProxy(found *Findings, target *url.URL) *url.URL {
	proxy, err := http.ProxyFromEnvironment(&http.Request{URL: target})
	switch {
	case err != nil:
		found.Judge("proxy", api.LocalError.Errorf("HTTP_PROXY or HTTPS_PROXY is not a URL").WithHint("correct it or unset it"), "")
	case proxy != nil:
		found.Warn("proxy", fmt.Sprintf("HTTP_PROXY or HTTPS_PROXY sends calls through %s, which may not reach your LAN", proxy.Host),
			"to go directly, add "+target.Hostname()+" to NO_PROXY")
		return proxy
	default:
		found.Pass("proxy", "calls go directly")
	}
	return target
}

func checkConnection(found *Findings, to *url.URL) bool {
	ctx, cancel := context.WithTimeout(context.Background(), checkTimeout)
	defer cancel()
	addresses, err := net.DefaultResolver.LookupHost(ctx, to.Hostname())
	if err != nil {
		err = api.ConnectionError.Errorf("%v", err).WithHint("check the spelling, or use the IP address that relay serve printed")
	}
	if !found.Judge("lookup", err, "%s is %v", to.Hostname(), addresses) {
		return false
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(to.Hostname(), cmp.Or(to.Port(), to.Scheme)))
	if err == nil {
		_ = conn.Close()
	} else if errors.Is(err, os.ErrPermission) {
		err = api.ConnectionError.Errorf("%v", err).WithHint("a sandbox or firewall on this computer forbids it. If it is Codex's: %s", wire.CodexNoNetworkHint)
	} else {
		err = api.ConnectionError.Errorf("%v", err).WithHint("check that relay serve runs there with --host 0.0.0.0, on that port, and that its firewall lets you in")
	}
	return found.Judge("connection", err, "%s accepts connections", to.Host)
}
