package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"reflect"
	"strings"

	"relay/caller/api"
	"relay/internal/client"
	"relay/internal/doctor"
	"relay/internal/network/tunnel"
	"relay/internal/service"
	"relay/internal/store"
	"relay/internal/text"
	"relay/internal/wire"
)

type doctorCommand struct {
	Target     string `placeholder:"URL" help:"Check the way to this relay (default, without serve's arguments: RELAY_TARGET)."`
	Capability string `placeholder:"NAME" help:"Which of its capabilities, if it has several."`
	Pin        string `placeholder:"SHA256" help:"Trust only the server with this public key."`
	JSON       bool   `help:"Print the findings as one JSON object."`
	serveCommand
}

func (c *doctorCommand) run(out *output) error {
	out.json = c.JSON
	var found doctor.Findings
	publishing := c.Config != "" || !reflect.ValueOf(c.Spec).IsZero()
	listening := publishing || c.Host != defaultHost || c.Port != defaultPort || c.StateDir != "" || c.Via != ""
	if listening {
		if key := c.checkListening(&found); publishing {
			c.checkCapabilities(&found, key)
		}
	}
	if !listening && c.Target == "" {
		c.checkRunningTunnels(&found)
	}
	// A publisher who has no relay to call has asked only about the tunnels.
	if _, err := (client.Options{}).Config(); c.Target != "" || !listening && (len(found) == 0 || !errors.Is(err, client.ErrNoTarget)) {
		if err := c.checkCalling(&found); err != nil {
			return err
		}
	}
	return showFindings(out, found)
}

func showFindings(out *output, f doctor.Findings) (err error) {
	var failure error
	var lines strings.Builder
	for _, one := range f {
		fmt.Fprintf(&lines, "%-8s %-11s %s\n", one.Status, one.Check, one.Message)
		if one.Fix != "" {
			fmt.Fprintf(&lines, "%20s %s\n", "fix:", one.Fix)
		}
		if one.Status == doctor.Failed && failure == nil {
			failure = api.CheckFailed.Errorf("the %s check failed: %s", one.Check, one.Message).WithHint("%s", one.Fix)
		}
	}
	if out.json {
		err = out.object(struct {
			OK       bool            `json:"ok"`
			Findings doctor.Findings `json:"findings"`
		}{failure == nil, f})
	} else if err = out.write([]byte(text.Printable(lines.String()))); failure != nil {
		return errReported
	}
	return cmp.Or(err, failure)
}

// checkListening returns a usable key for the checks that follow.
func (c *doctorCommand) checkListening(found *doctor.Findings) string {
	key, generated, err := c.accessKey()
	if generated {
		found.Pass("key", "none is set, so serve will generate one")
	} else if !found.Judge("key", err, "the key is usable") {
		key = rand.Text()
	}
	if running := runningTunnel(c.stateDir()); running != nil { // that relay has the ports and the folder
		found.JudgeTunnel(running)
		return key
	}
	localPort := int(c.Port)
	listener, err := c.listen()
	if found.Judge("port", err, "port %d is free on %s", c.Port, c.Host) {
		localPort = listener.Addr().(*net.TCPAddr).Port
		_ = listener.Close()
	}
	if c.Via != "" {
		c.tryTunnel(found, localPort, key)
	}
	if dir := c.stateDir(); dir != "" {
		found.Judge("state", store.Check(dir), "%s can be used", dir)
	}
	return key
}

func (c *doctorCommand) tryTunnel(found *doctor.Findings, localPort int, key string) {
	var state *wire.Tunnel
	options, err := c.tunnelOptions(localPort, key)
	if err == nil {
		state, err = tunnel.Try(options)
	}
	if found.JudgeTunnel(state); err != nil {
		found.Judge("tunnel", err, "")
	}
}

func (c *doctorCommand) checkRunningTunnels(found *doctor.Findings) {
	if dir := c.stateDir(); dir != "" {
		found.JudgeTunnel(runningTunnel(dir))
		return
	}
	for _, relay := range service.All() {
		found.JudgeTunnel(runningTunnel(relay.StateDir))
	}
}

func (c *doctorCommand) checkCapabilities(found *doctor.Findings, key string) {
	capabilities, err := c.capabilities()
	if c.Config != "" || err != nil {
		if !found.Judge("config", err, "%s has %d capabilities", c.Config, len(capabilities)) {
			return
		}
	}
	doctor.Publisher{Config: c.serverConfig(key, nil), ConfigFile: c.Config, OpenToOthers: c.openToOthers()}.Check(found, capabilities)
}

func (c *serveCommand) openToOthers() bool {
	return c.Via != "" || c.PublicURL != "" || len(c.TrustedProxy) > 0 || !isLoopback(c.Host)
}

func (c *doctorCommand) checkCalling(found *doctor.Findings) error {
	options := client.Options{Target: c.Target, Capability: c.Capability, Pin: c.Pin}
	key, generated, keyErr := c.accessKey()
	if !generated && (c.AccessKey != nil || c.AccessKeyFile != "") {
		options.AccessKey = key
	}
	return doctor.CheckTarget(found, options, keyErr)
}
