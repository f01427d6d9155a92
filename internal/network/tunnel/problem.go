package tunnel

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"relay/caller/api"
)

// problem is why callers cannot get through, and what the publisher can do about it.
type problem struct {
	message, fix string
	// longestPause, if set, replaces the usual limit on the back-off, and atOnce skips it.
	longestPause      time.Duration
	atOnce, portTaken bool
}

func problemOf(err error) problem {
	if coded, ok := errors.AsType[*api.Error](err); ok {
		return problem{message: err.Error(), fix: coded.Hint}
	}
	return problem{message: err.Error(), fix: "correct that"}
}

// diagnose explains ssh's last words.
func (o Options) diagnose(said string) problem {
	p := problem{message: strings.TrimSpace(said)}
	switch has := func(words string) bool { return strings.Contains(said, words) }; {
	case has("Host key verification failed"):
		p.fix = "relay never accepts a new or changed host key for you: check it by running once: " + o.Hub.login()
	case has("Permission denied ("), has("Too many authentication failures"):
		p.longestPause = refusedPause
		p.fix = "relay cannot type a password or passphrase: put your public key in the hub's authorized_keys, and the private one in ssh-agent or, without a passphrase, in IdentityFile; then restart relay"
	case has("port forwarding failed"):
		p.message, p.portTaken = fmt.Sprintf("the hub would not open port %d", o.Port), true
		p.fix = "choose a free --via-port above 1023 that permitlisten and AllowTcpForwarding allow; " +
			"if this one worked before, the hub still holds it after a drop (ClientAliveInterval 5 in its sshd_config frees it sooner)"
	default:
		p.fix = "check the network, and that this works: " + o.Hub.login()
	}
	return p
}

// diagnoseProbe explains why a port that the hub has opened does not lead here.
func (o Options) diagnoseProbe(err error) problem {
	p := problem{
		message: fmt.Sprintf("ssh is connected, but %s does not lead here: %v", o.URL, err),
		fix:     fmt.Sprintf("put GatewayPorts clientspecified in the hub's sshd_config and reload sshd, and open port %d in its firewall", o.Port),
	}
	if _, unknown := errors.AsType[*net.DNSError](err); unknown {
		p.fix = "if callers know the hub by another name, pass it in --public-url"
	}
	return p
}
