package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/logins"
	"relay/internal/network/discovery"
	"relay/internal/wire"
)

func loginFolder() (logins.Folder, error) {
	dir, err := configDir()
	if err != nil {
		return "", api.LocalError.Errorf("there is nowhere to keep logins: %v", err).WithHint("set HOME or XDG_CONFIG_HOME")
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
		return logins.Login{}, api.UsageError.Errorf("there are several logins: %s", strings.Join(names, ", ")).WithHint("pick one with --target NAME")
	case target == "":
		return logins.Login{}, errNoTarget()
	}
	login, err := folder.Load(target)
	if len(names) == 0 || errors.Is(err, fs.ErrNotExist) {
		return login, api.InvalidTarget.Errorf("the target is neither a URL that starts with http:// or https://, nor a saved login").WithHint("relay logins lists yours")
	}
	return login, err
}

func errNoTarget() error {
	return api.UsageError.Errorf("there is no relay to call").WithHint("pass --target URL, set RELAY_TARGET, or save a link with relay login")
}

// targetsFlag is for commands that can use several relays.
type targetsFlag struct {
	Target []string `sep:"none" placeholder:"URL" help:"An address, a link or a login. Repeatable (default: RELAY_TARGET, else every login)."`
}

func (f *targetsFlag) resolve() (targets []logins.Login, err error) {
	named := f.Target
	if target := setting("", "RELAY_TARGET"); len(named) == 0 && target != "" {
		named = []string{target}
	}
	if folder, err := loginFolder(); len(named) == 0 && err == nil {
		for _, name := range folder.Names() {
			if login, err := folder.Load(name); err == nil {
				targets = append(targets, login)
			} else {
				fmt.Fprintln(os.Stderr, "relay: warning:", err)
			}
		}
	}
	for _, name := range named {
		target, err := resolveTarget(strings.TrimSpace(name))
		if err != nil {
			return nil, err
		}
		// Among several, there is no telling whose key it is.
		if len(named) == 1 && target.Key == "" {
			target.Key = setting("", "RELAY_ACCESS_KEY")
		}
		targets = append(targets, target)
	}
	return targets, nil
}

// configOf lets a login with a pin follow its relay to a new address.
func configOf(target logins.Login) caller.Config {
	config := caller.Config{Target: target.URL, AccessKey: target.Key, Pin: target.Pin}
	address, err := url.Parse(target.URL)
	if err != nil || target.Name == "" || target.Pin == "" || !net.ParseIP(address.Hostname()).IsGlobalUnicast() {
		return config
	}
	config.Locate = func(ctx context.Context) iter.Seq[string] { return discovery.Locate(ctx, target.Pin) }
	config.OnMove = func(to string) {
		folder, _ := loginFolder()
		if saved, err := folder.Load(target.Name); err == nil && saved.Pin == target.Pin {
			saved.URL = strings.Replace(target.URL, address.Host, to, 1)
			_ = folder.Save(saved) // at worst it is looked for again
		}
	}
	return config
}

// describe is caller.Describe that also points config at a relay that has moved.
func describe(ctx context.Context, config *caller.Config) (caller.Card, error) {
	following := *config
	var moved atomic.Pointer[string]
	if save := config.OnMove; save != nil {
		following.OnMove = func(to string) {
			moved.Store(&to)
			save(to)
		}
	}
	card, err := caller.Describe(ctx, following)
	if address, _ := url.Parse(config.Target); moved.Load() != nil {
		config.Target = strings.Replace(config.Target, address.Host, *moved.Load(), 1)
	}
	return card, err
}

// checkKey returns what a relay lets a key do, and starts no run.
func checkKey(ctx context.Context, config caller.Config, card caller.Card) (grant wire.Grant, err error) {
	client, err := caller.New(config)
	if err != nil {
		return grant, err
	}
	defer client.Close()
	if !card.Has(api.FeatureIdentity) {
		return grant, api.Unsupported.Errorf("this server is open-agent-relay 0.1, which checks a key only by running its command").WithHint("try relay ask")
	}
	err = client.Call(ctx, http.MethodGet, wire.WhoAmIPath, nil, &grant)
	return grant, err
}
