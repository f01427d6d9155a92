// Package client is the calling side of the relay command, on top of package
// caller: logins, targets, downloads, rooms and the publisher's routes. It prints nothing.
package client

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/network/discovery"
	"relay/internal/wire"
)

// Options say which relay to call. What is left empty comes from the link or
// login, and then from the environment.
type Options struct {
	Target, Capability, AccessKey, Pin, ExpectAgent, CallerID string
}

func env(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// Config resolves the options.
func (o Options) Config() (caller.Config, error) {
	named, capability := splitTarget(cmp.Or(o.Target, env("RELAY_TARGET")))
	if flag := strings.TrimSpace(o.Capability); capability == "" {
		capability = flag
	} else if flag != "" && flag != capability {
		return caller.Config{}, api.UsageError.Errorf("the target names the capability %.80q, and --capability names %.80q", capability, flag).WithHint("leave one of them out")
	}
	target, err := resolveTarget(named)
	if pin, err := wire.ParsePin(o.Pin); err == nil {
		target.Pin = pin
	}
	config := configOf(target)
	config.AccessKey = cmp.Or(strings.TrimSpace(o.AccessKey), target.Key, env("RELAY_ACCESS_KEY"))
	config.Capability, config.Pin = capability, cmp.Or(o.Pin, target.Pin)
	config.CallerID, config.ExpectAgent = strings.TrimSpace(cmp.Or(o.CallerID, env("RELAY_CALLER_ID"))), o.ExpectAgent
	return config, err
}

// Open returns a client with this user's caller ID, which it may lack unless needsID.
func (o Options) Open(needsID bool) (*caller.Client, error) {
	config, err := o.Config()
	if err != nil {
		return nil, err
	}
	if config.CallerID == "" {
		if config.CallerID, err = savedCallerID(); err != nil && needsID {
			return nil, api.LocalError.Errorf("cannot keep a caller ID: %v", err).
				WithHint("set RELAY_CALLER_ID to a random value, and use the same one each time")
		}
	}
	return caller.New(config)
}

// ErrNoTarget means that no relay was named and none is saved.
var ErrNoTarget error = api.UsageError.Errorf("there is no relay to call").WithHint("pass --target URL, set RELAY_TARGET, or save a link with relay login")

// splitTarget takes LOGIN/CAPABILITY apart, and leaves any other target whole.
func splitTarget(target string) (rest, capability string) {
	target = strings.TrimSpace(target)
	if login, capability, _ := strings.Cut(target, "/"); wire.CheckName("login", login) == nil && capability != "" {
		return login, capability
	}
	return target, ""
}

// resolveTarget reads an address, a link or a login's name. Given none, it takes the only login.
func resolveTarget(target string) (Login, error) {
	if target != "" && wire.CheckName("login", target) != nil {
		link, err := wire.ParseLink(target)
		if err != nil {
			return Login{}, err
		}
		return Login{URL: link.URL.String(), Key: link.Key, Pin: link.Pin}, nil
	}
	folder, err := OpenLogins()
	var names []string
	if err == nil {
		names = folder.Names()
	}
	switch {
	case target == "" && len(names) == 1:
		return folder.load(names[0])
	case target == "" && len(names) > 1:
		return Login{}, api.UsageError.Errorf("there are several logins: %s", strings.Join(names, ", ")).WithHint("pick one with --target NAME")
	case target == "":
		return Login{}, ErrNoTarget
	}
	login, err := folder.load(target)
	if len(names) == 0 || errors.Is(err, fs.ErrNotExist) {
		return login, api.InvalidTarget.Errorf("the target is neither a URL that starts with http:// or https://, nor a saved login").WithHint("relay logins lists yours")
	}
	return login, err
}

// ResolveAll resolves several targets. Given none, it takes RELAY_TARGET, else every login.
func ResolveAll(named []string, warn func(string, ...any)) (targets []Login, err error) {
	if target := env("RELAY_TARGET"); len(named) == 0 && target != "" {
		named = []string{target}
	}
	if folder, err := OpenLogins(); len(named) == 0 && err == nil {
		return folder.All(warn), nil
	}
	for _, name := range named {
		name, capability := splitTarget(name)
		target, err := resolveTarget(name)
		if err != nil {
			return nil, err
		}
		if capability != "" {
			target.URL += wire.CapabilityPrefix + url.PathEscape(capability)
		}
		// Among several, there is no telling whose key it is.
		if len(named) == 1 && target.Key == "" {
			target.Key = env("RELAY_ACCESS_KEY")
		}
		targets = append(targets, target)
	}
	return targets, nil
}

// configOf lets a link or login with a pin follow its relay to a new address.
func configOf(target Login) caller.Config {
	config := caller.Config{Target: target.URL, AccessKey: target.Key, Pin: target.Pin}
	address, err := url.Parse(target.URL)
	if err != nil || target.Pin == "" || !net.ParseIP(address.Hostname()).IsGlobalUnicast() {
		return config
	}
	config.Locate = func(ctx context.Context) iter.Seq[string] { return discovery.Locate(ctx, target.Pin) }
	config.OnMove = func(to string) {
		folder, _ := OpenLogins()
		if saved, err := folder.load(target.Name); err == nil && saved.Pin == target.Pin && saved.wouldMoveTo(to) {
			saved.URL = strings.Replace(saved.URL, address.Host, to, 1)
			_ = folder.save(saved) // at worst it is looked for again
		}
	}
	return config
}

// wouldMoveTo reports whether an address is worth keeping in place of the login's.
// A hub's, or a public one, works from more places than a LAN's.
func (l Login) wouldMoveTo(host string) bool {
	private := func(address *url.URL) bool { return net.ParseIP(address.Hostname()).IsPrivate() }
	from, err := url.Parse(l.URL)
	return err == nil && !l.Hub && (private(from) || !private(&url.URL{Host: host}))
}

// cardTimeout is how long an unreachable relay can hold up the others.
const cardTimeout = 4 * time.Second

// Inspect returns a relay's card and, if it can check the key, what that may do.
func (l Login) Inspect(ctx context.Context) (caller.Card, wire.Grant, error) {
	ctx, release := context.WithTimeout(ctx, cardTimeout)
	defer release()
	return inspect(ctx, new(configOf(l)))
}

// inspect also points config at a relay that has moved.
func inspect(ctx context.Context, config *caller.Config) (card caller.Card, grant wire.Grant, err error) {
	following := *config
	var moved atomic.Pointer[string]
	if save := config.OnMove; save != nil {
		following.OnMove = func(to string) {
			moved.Store(&to)
			save(to)
		}
	}
	card, err = caller.Describe(ctx, following)
	if address, _ := url.Parse(config.Target); moved.Load() != nil {
		config.Target = strings.Replace(config.Target, address.Host, *moved.Load(), 1)
	}
	if err == nil && config.AccessKey != "" && card.Has(api.FeatureIdentity) {
		grant, err = CheckKey(ctx, *config, card)
	}
	return card, grant, err
}

var errUncheckable error = api.Unsupported.Errorf("this server is open-agent-relay 0.1, which checks a key only by running its command").WithHint("try relay ask")

// CheckKey returns what a relay lets a key do, and starts no run.
func CheckKey(ctx context.Context, config caller.Config, card caller.Card) (grant wire.Grant, err error) {
	client, err := caller.New(config)
	if err != nil {
		return grant, err
	}
	defer client.Close()
	if !card.Has(api.FeatureIdentity) {
		return grant, errUncheckable
	}
	err = client.Call(ctx, http.MethodGet, wire.WhoAmIPath, nil, &grant)
	return grant, err
}
