package main

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"relay/internal/capability"
	"relay/internal/exec/agent"
	"relay/internal/network"
	"relay/internal/text"
	"relay/internal/wire"
)

// banner is what a publisher needs to know once the relay listens.
type banner struct {
	serve        *serveCommand
	capabilities []capability.Spec
	bound        *net.TCPAddr
	// best is the address that callers are likeliest to reach.
	name, best, pin, generatedKey string
	// readOnly says what the card of the capability with this name claims.
	readOnly func(name string) bool
}

func (b banner) String() string {
	if len(b.capabilities) == 0 {
		return strings.Join([]string{b.opening(), b.roomCommand(), b.notes()}, "\n")
	}
	if address, err := url.Parse(b.best); err == nil && b.isShared() && !b.serve.NoSharedKey {
		return strings.Join([]string{b.opening(), b.link(address) + b.ownerCommands(), b.notes()}, "\n")
	}
	return strings.Join([]string{b.opening(), b.addresses(), b.commands() + b.ownerCommands(), b.notes()}, "\n")
}

// isShared says that the publisher means to hand the relay to others.
func (b banner) isShared() bool { return b.serve.LAN || b.encrypted() && b.serve.PublicURL != "" }

func (b banner) opening() string {
	opening := "Access key: loaded from configuration\n"
	if b.generatedKey != "" {
		opening = "Generated access key: " + b.generatedKey + "\n"
	} else if b.serve.NoSharedKey {
		opening = "Access key: none is shared; callers need an invitation\n"
	}
	if b.pin != "" {
		opening += "Pin: " + b.pin + "\n"
	}
	return opening + fmt.Sprintf("Serving %s on %s\n", b.name, b.url(b.serve.Host))
}

func (b banner) link(address *url.URL) string {
	lines := "Hand over this link, privately:\n  " + wire.Link{URL: address, Key: b.generatedKey, Pin: b.pin}.String() + "\n"
	lines += b.otherAddresses()
	if b.serve.PublicURL == "" && net.ParseIP(address.Hostname()).IsLoopback() {
		lines += "Warning: this computer is on no network, so the link works only here. Connect, then restart.\n"
	}
	if b.generatedKey == "" {
		lines += "It lacks your configured key, which callers put in RELAY_ACCESS_KEY.\n"
	}
	if b.serve.stateDir() == "" {
		lines += "The link lasts until the relay stops, and ends with it. relay up leaves a relay on; --state-dir DIR also keeps the link.\n"
	}
	return lines + "A caller pastes it into relay login, then runs: relay ask \"hello\"\n"
}

// otherAddresses has none for a real certificate, which is good only for its name.
func (b banner) otherAddresses() string {
	var others []string
	for _, ip := range network.Addresses(b.bound.IP) {
		if address := b.url(ip.String()); address != b.best && !ip.IsLoopback() && b.serve.TLSCert == "" {
			others = append(others, address)
		}
	}
	if len(others) == 0 {
		return ""
	}
	return "For a caller on another network, put one of these before its /#: " + strings.Join(others, " ") + "\n"
}

func (b banner) addresses() string {
	list := "Open it in a browser, or give a caller the key and an address:\n"
	addresses := network.Addresses(b.bound.IP)
	if b.best != b.url(addresses[0].String()) {
		return list + "  " + b.best + "\n"
	}
	for _, ip := range addresses {
		if list += "  " + b.url(ip.String()); ip.IsLoopback() {
			list += "  (this computer only)"
		}
		list += "\n"
	}
	return list
}

func (b banner) commands() (lines string) {
	if !b.serve.NoSharedKey {
		lines = "With the key in RELAY_ACCESS_KEY, call it with:\n"
		for _, c := range b.capabilities {
			if lines += "  relay ask --target " + text.ShellWord(b.best); b.pin != "" {
				lines += " --pin " + b.pin
			}
			if len(b.capabilities) > 1 {
				lines += " --capability " + c.Name
			}
			lines += sampleRequest(c) + "\n"
		}
	}
	return lines
}

// sampleRequest names the parameters without which a request is refused.
func sampleRequest(c capability.Spec) (words string) {
	for _, p := range c.Params {
		if p.Required() {
			words += " -p " + p.Name + "=VALUE"
		}
	}
	return cmp.Or(words, ` "hello"`)
}

func (b banner) ownerCommands() (lines string) {
	if dir := text.ShellWord(b.serve.stateDir()); b.serve.stateDir() != "" {
		lines += "Give a caller a key of their own, or see what is running:\n  relay invite NAME --state-dir " + dir + "\n  relay status --state-dir " + dir + "\n"
	}
	return lines + b.roomCommand()
}

func (b banner) roomCommand() string {
	if !b.serve.Rooms {
		return ""
	}
	return "Open a room, and get a link for each role:\n  relay room create NAME --roles DEV,OPS --task TEXT --state-dir " + text.ShellWord(b.serve.stateDir()) + "\n"
}

func (b banner) encrypted() bool { return b.pin != "" || b.serve.TLSCert != "" }

func (b banner) notes() (notes string) {
	for _, c := range b.capabilities {
		notes += b.agentNote(c)
		if published := c.Published(); published != "" {
			notes += "Each conversation gets a private checkout of " + published + ". Changes go back as a patch.\n"
			if !c.Sandbox {
				notes += "Without --sandbox, a command that can read the whole disk can still find the original folder.\n"
			}
		}
		if c.Sandbox {
			notes += cmp.Or(c.Name, "It") + " runs in a sandbox.\n"
		}
		if c.Approve {
			notes += cmp.Or(c.Name, "It") + " runs nothing until you say relay approve; relay status shows what waits.\n"
		}
		for _, risk := range c.WorkspaceRisks(b.serve.stateDir(), b.serve.Config) {
			notes += "Warning: " + risk + "; " + capability.WorkspaceFix + ".\n"
		}
	}
	if b.pin != "" {
		notes += "The pin protects relay's own caller. Browsers and other clients need a real certificate (--tls-cert, --tls-key).\n"
		if b.serve.stateDir() == "" && !b.isShared() {
			notes += "Without --state-dir, the pin changes when the relay stops.\n"
		}
	}
	switch local := b.bound.IP.IsLoopback(); {
	case b.serve.Via != "":
	case local && b.encrypted() && b.serve.PublicURL != "":
		notes += "It listens only on this computer, so --public-url needs a tunnel or proxy here. Without one, add --host 0.0.0.0\n"
	case local:
		notes += "To open it to the LAN, restart with --lan, or --host 0.0.0.0 for plain HTTP\n"
	case !b.encrypted():
		notes += "Warning: this is plain HTTP. Others on the network can read the key, requests and answers. --tls prevents that.\n"
	}
	return notes
}

// agentNote is a line about what an agent may do, or about publishing a command as one.
func (b banner) agentNote(c capability.Spec) string {
	name := c.WithDefaults().Name
	workspace, _ := filepath.Abs(c.Dir)
	if c.Worktree {
		workspace = "its checkouts"
	}
	switch {
	case c.Agent == "":
		program := filepath.Base(c.Command[0])
		if facts, err := agent.Lookup(strings.TrimSuffix(program, filepath.Ext(program))); err == nil && facts.ReadOnly {
			return fmt.Sprintf("Tip: --agent %s runs it read-only, with progress, usage and its own threads.\n", facts.Name)
		}
		return ""
	case len(c.AgentArgs) > 0:
		return name + " has arguments of yours, so relay does not claim that it is read-only.\n"
	case c.AllowWrite:
		return name + " may change files in " + workspace + " for anyone with the key.\n"
	case !b.readOnly(name):
		return name + " works in " + workspace + ". relay does not claim that it is read-only; the log says why.\n"
	}
	return name + " is read-only, in " + workspace + ". Callers can ask it for any file that it can read.\n"
}

func (b banner) url(host string) string {
	scheme := "http://"
	if b.encrypted() {
		scheme = "https://"
	}
	return scheme + net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(b.bound.Port))
}
