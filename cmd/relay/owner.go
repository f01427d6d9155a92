package main

import (
	"context"
	"errors"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/auth"
	"relay/internal/wire"
)

// jsonFlag is only declared here: output reads it ahead of parsing.
type jsonFlag struct {
	JSON bool `help:"Print one JSON object: a success on stdout, a failure on stderr."`
}

// ownerFlags are shared by the commands that manage a running relay.
type ownerFlags struct {
	StateDir string `placeholder:"DIR" help:"The running relay's state folder (default: RELAY_STATE_DIR)."`
	jsonFlag
}

func (f *ownerFlags) stateDir() string { return setting(f.StateDir, "RELAY_STATE_DIR") }

func (f *ownerFlags) owner() (auth.Owner, error) {
	if f.stateDir() == "" {
		return auth.Owner{}, api.UsageError.Errorf("there is no state folder").WithHint("pass the --state-dir that relay serve has, or set RELAY_STATE_DIR")
	}
	return auth.LoadOwner(f.stateDir())
}

// manage calls one of the owner's routes.
func (f *ownerFlags) manage(method, path string, body, reply any) error {
	owner, err := f.owner()
	if err != nil {
		return err
	}
	client, err := caller.New(caller.Config{Target: owner.URL, AccessKey: owner.Key})
	if err != nil {
		return err
	}
	defer client.Close()
	err = client.Call(context.Background(), method, wire.OwnerPrefix+path, body, reply)
	if errors.Is(err, api.Unauthorized) || errors.Is(err, api.ConnectionError) && wire.AsError(err, "").Retryable {
		return auth.NotRunning(f.stateDir())
	}
	return err
}
