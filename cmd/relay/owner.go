package main

import (
	"context"

	"relay/internal/client"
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

func (f *ownerFlags) owner() client.Owner {
	return client.Owner(setting(f.StateDir, "RELAY_STATE_DIR"))
}

// manage calls one of the owner's routes.
func (f *ownerFlags) manage(method, path string, body, reply any) error {
	return f.owner().Call(context.Background(), method, path, body, reply)
}
