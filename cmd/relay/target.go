package main

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"path/filepath"
	"strings"

	"relay/caller"
	"relay/internal/logins"
	"relay/internal/wire"
)

func loginFolder() (logins.Folder, error) {
	dir, err := configDir()
	if err != nil {
		return "", wire.LocalError.Errorf("there is nowhere to keep logins: %v", err).WithHint("set HOME or XDG_CONFIG_HOME")
	}
	return logins.Folder(filepath.Join(dir, "logins")), nil
}

// resolveTarget reads an address, a link or a login's name. Given none, it takes the only login.
func resolveTarget(target string) (logins.Login, error) {
	if target != "" && wire.CheckName("login", target) != nil {
		link, err := wire.ParseLink(target)
		if err != nil {
			return logins.Login{}, err
		}
		return logins.Login{URL: link.URL.String(), Key: link.Key, Pin: link.Pin}, nil
	}
	folder, err := loginFolder()
	var names []string
	if err == nil {
		names = folder.Names()
	}
	switch {
	case target == "" && len(names) == 1:
		return folder.Load(names[0])
	case target == "" && len(names) > 1:
		return logins.Login{}, wire.UsageError.Errorf("there are several logins: %s", strings.Join(names, ", ")).WithHint("pick one with --target NAME")
	case target == "":
		return logins.Login{}, wire.UsageError.Errorf("there is no relay to call").WithHint("pass --target URL, set RELAY_TARGET, or save a link with relay login")
	}
	login, err := folder.Load(target)
	if len(names) == 0 || errors.Is(err, fs.ErrNotExist) {
		return login, wire.InvalidTarget.Errorf("the target is neither a URL that starts with http:// or https://, nor a saved login").WithHint("relay logins lists yours")
	}
	return login, err
}

// checkKey starts no run.
func checkKey(ctx context.Context, config caller.Config, card caller.Card) error {
	client, err := caller.New(config)
	if err != nil {
		return err
	}
	defer client.Close()
	if !card.Has(wire.FeatureIdentity) {
		return wire.Unsupported.Errorf("this server is open-agent-relay 0.1, which checks a key only by running its command").WithHint("try relay ask")
	}
	return client.Call(ctx, http.MethodGet, wire.WhoAmIPath, nil, new(wire.Grant))
}
