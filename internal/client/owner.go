package client

import (
	"context"
	"errors"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/auth"
	"relay/internal/wire"
)

// Owner is the state folder of a running relay, whose publisher's routes it calls.
type Owner string

func (o Owner) load() (auth.Owner, error) {
	if o == "" {
		return auth.Owner{}, api.UsageError.Errorf("there is no state folder").WithHint("start a relay with relay up, pass the --state-dir that relay serve has, or set RELAY_STATE_DIR")
	}
	return auth.LoadOwner(string(o))
}

// Page returns the link to one of the owner's pages, with its key.
func (o Owner) Page(path string) (string, error) {
	owner, err := o.load()
	if err != nil {
		return "", err
	}
	return owner.URL + path + "#key=" + owner.Key, nil
}

// Call calls one of the owner's routes.
func (o Owner) Call(ctx context.Context, method, path string, body, reply any) error {
	owner, err := o.load()
	if err != nil {
		return err
	}
	client, err := caller.New(caller.Config{Target: owner.URL, AccessKey: owner.Key})
	if err != nil {
		return err
	}
	defer client.Close()
	err = client.Call(ctx, method, wire.OwnerPrefix+path, body, reply)
	if errors.Is(err, api.Unauthorized) || errors.Is(err, api.ConnectionError) && wire.AsError(err, "").Retryable {
		return auth.NotRunning(string(o))
	}
	return err
}
