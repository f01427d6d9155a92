package tunnel

import (
	"net/netip"
	"strconv"
	"strings"
	"unicode"

	"relay/caller/api"
)

// Hub is the machine that the publisher can ssh to. User and Port are empty where ssh's configuration decides.
type Hub struct{ User, Host, Port string }

// ParseHub reads [USER@]HOST[:SSHPORT]. No part of it can pass for an option,
// or mean anything to the shell that runs a ProxyCommand.
func ParseHub(written string) (Hub, error) {
	hub := Hub{Host: strings.TrimSpace(written)}
	valid := true
	if at := strings.LastIndex(hub.Host, "@"); at >= 0 {
		hub.User, hub.Host = hub.Host[:at], hub.Host[at+1:]
		valid = isWord(hub.User, "@")
	}
	if colon := strings.LastIndex(hub.Host, ":"); colon >= 0 && !isIPv6(hub.Host) {
		hub.Host, hub.Port = hub.Host[:colon], hub.Host[colon+1:]
		number, err := strconv.ParseUint(hub.Port, 10, 16)
		valid = valid && err == nil && number > 0
	}
	if isIPv6(hub.Host) {
		hub.Host = strings.Trim(hub.Host, "[]")
	} else if !isWord(hub.Host, "") {
		valid = false
	}
	if !valid {
		return Hub{}, api.UsageError.Errorf("--via takes [USER@]HOST[:SSHPORT], and %q is not that", written).
			WithHint("write it as in --via me@hub.example.com; ssh's other options go in ~/.ssh/config")
	}
	return hub, nil
}

func isIPv6(host string) bool {
	ip, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return err == nil && ip.Is6() && ip.Zone() == ""
}

func isWord(word, alsoAllowed string) bool {
	return word != "" && word[0] != '-' && !strings.ContainsFunc(word, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-+"+alsoAllowed, r)
	})
}

func (h Hub) destination() string {
	if h.User == "" {
		return h.Host
	}
	return h.User + "@" + h.Host
}

// args end ssh's command line.
func (h Hub) args() []string {
	if h.Port == "" {
		return []string{"--", h.destination()}
	}
	return []string{"-p", h.Port, "--", h.destination()}
}

// login is the command with which the publisher would log in by hand.
func (h Hub) login() string {
	return "ssh " + strings.Replace(strings.Join(h.args(), " "), "-- ", "", 1)
}
