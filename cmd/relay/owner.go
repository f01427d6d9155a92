package main

import (
	"context"
	"errors"

	"relay/caller/api"
	"relay/internal/client"
	"relay/internal/service"
)

// jsonFlag is only declared here: output reads it ahead of parsing.
type jsonFlag struct {
	JSON bool `help:"Print one JSON object: a success on stdout, a failure on stderr."`
}

// relayFlags choose one of the publisher's own relays.
type relayFlags struct {
	Relay    string `xor:"relay" placeholder:"NAME" help:"Act as the publisher of this relay from relay up (default: the only one)."`
	StateDir string `xor:"relay" placeholder:"DIR" help:"Or of the relay with this state folder (default: RELAY_STATE_DIR)."`
}

// ownerFlags are shared by the commands that manage a running relay.
type ownerFlags struct {
	relayFlags
	jsonFlag
}

// owner is empty if no relay is named and there is none to find.
func (f *relayFlags) owner() (client.Owner, error) {
	if dir := setting(f.StateDir, "RELAY_STATE_DIR"); dir != "" && f.Relay == "" {
		return client.Owner(dir), nil
	}
	found, err := service.Find(f.Relay, "--relay NAME")
	if errors.Is(err, service.ErrNone) {
		return "", nil
	}
	return client.Owner(found.StateDir), err
}

// manage calls one of the owner's routes.
func (f *relayFlags) manage(method, path string, body, reply any) error {
	owner, err := f.owner()
	if err != nil {
		return err
	}
	err = owner.Call(context.Background(), method, path, body, reply)
	if errors.Is(err, api.ConnectionError) {
		if found, ok := service.Keeping(string(owner)); ok {
			return found.NotRunning()
		}
	}
	return err
}

// page returns the link to one of the owner's pages.
func (f *relayFlags) page(path string) (string, error) {
	owner, err := f.owner()
	if err != nil {
		return "", err
	}
	return owner.Page(path)
}

// ownerInsteadOf is for commands that callers have too. It is empty unless
// these flags name a relay, or there is one of the publisher's and none to call.
func (f *relayFlags) ownerInsteadOf(call *callFlags) (client.Owner, error) {
	named, calling := *f != relayFlags{}, call.options() != client.Options{}
	if named && calling {
		return "", api.UsageError.Errorf("--relay and --state-dir act as the publisher, so they take none of a caller's flags").WithHint("pass either one of them or --target")
	}
	if !named {
		if _, err := call.options().Config(); calling || !errors.Is(err, client.ErrNoTarget) {
			return "", nil
		}
	}
	return f.owner()
}
