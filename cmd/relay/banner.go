package main

import (
	"cmp"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"relay/internal/agent"
	"relay/internal/text"
	"relay/server"
)

// banner is what a publisher needs to know once the relay listens.
type banner struct {
	name, host   string
	capabilities []server.Capability
	bound        *net.TCPAddr
	generatedKey string
}

func (b banner) String() string {
	var s strings.Builder
	if b.generatedKey != "" {
		fmt.Fprintf(&s, "Generated access key: %s\n", b.generatedKey)
	} else {
		s.WriteString("Access key: loaded from configuration\n")
	}
	fmt.Fprintf(&s, "Serving %s on %s\n\nOpen it in a browser, or give a caller the key and an address:\n", b.name, b.url(b.host))
	addresses := reachableAddresses(b.bound.IP)
	for _, ip := range addresses {
		note := ""
		if ip.IsLoopback() {
			note = "  (this computer only)"
		}
		fmt.Fprintf(&s, "  %s%s\n", b.url(ip.String()), note)
	}
	s.WriteString("\nWith the key in RELAY_ACCESS_KEY, call it with:\n")
	for _, c := range b.capabilities {
		choice := ""
		if len(b.capabilities) > 1 {
			choice = " --capability " + c.Name
		}
		fmt.Fprintf(&s, "  relay ask --target %s%s \"hello\"\n", text.ShellWord(b.url(addresses[0].String())), choice)
	}
	s.WriteString("\n")
	for _, c := range b.capabilities {
		s.WriteString(agentNote(c))
	}
	if b.bound.IP.IsLoopback() {
		s.WriteString("To open it to the LAN, restart with --host 0.0.0.0\n")
	} else {
		s.WriteString("Warning: this is plain HTTP. Others on the network can read the key, requests and answers.\n")
	}
	return s.String()
}

// agentNote is a line about what an agent may do, or about publishing a command as one.
func agentNote(c server.Capability) string {
	name := cmp.Or(c.Name, c.Agent)
	switch {
	case c.Agent == "":
		program := filepath.Base(c.Command[0])
		if facts, err := agent.Lookup(strings.TrimSuffix(program, filepath.Ext(program))); err == nil {
			return fmt.Sprintf("Tip: --agent %s runs it read-only, with progress, usage and its own threads.\n", facts.Name)
		}
		return ""
	case len(c.AgentArgs) > 0:
		return name + " has arguments of yours, so relay does not claim that it is read-only.\n"
	case c.AllowWrite:
		return name + " may change files in its workspace for anyone with the key.\n"
	}
	return name + " is read-only. Callers can ask it for any file that it can read.\n"
}

func (b banner) url(host string) string {
	return "http://" + net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(b.bound.Port))
}

// reachableAddresses lists where callers can reach a listener, likeliest first.
func reachableAddresses(bound net.IP) []net.IP {
	if !bound.IsUnspecified() {
		return []net.IP{bound}
	}
	var lan, other []net.IP
	interfaces, _ := net.Interfaces()
	for _, device := range interfaces {
		addresses, _ := device.Addrs()
		for _, address := range addresses {
			network, ok := address.(*net.IPNet)
			switch {
			case !ok || device.Flags&net.FlagRunning == 0 || !network.IP.IsGlobalUnicast():
			case network.IP.To4() != nil && !isVirtual(device.Name):
				lan = append(lan, network.IP)
			case network.IP.To4() != nil || bound.To4() == nil:
				other = append(other, network.IP)
			}
		}
	}
	return slices.Concat(lan, other, []net.IP{net.IPv4(127, 0, 0, 1)})
}

// isVirtual spots the bridges of containers and virtual machines, which a
// teammate is unlikely to reach.
func isVirtual(device string) bool {
	return slices.ContainsFunc([]string{"docker", "br-", "virbr", "vmnet", "vboxnet", "bridge", "vEthernet"}, func(prefix string) bool {
		return strings.HasPrefix(device, prefix)
	})
}
