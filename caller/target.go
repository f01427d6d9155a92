package caller

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"relay/caller/api"
	"relay/internal/wire"
)

// withCapability leaves a target that already names the capability as it is.
func withCapability(base *url.URL, name string) *url.URL {
	suffix, named := wire.CapabilityPrefix+name, *base
	if !strings.HasSuffix(base.Path, suffix) {
		named.Path, named.RawPath = base.Path+suffix, base.EscapedPath()+wire.CapabilityPrefix+url.PathEscape(name)
	}
	return &named
}

// root is the address that routes are added to.
func (c *Client) root() *url.URL { return cmp.Or(c.chosen.Load(), c.base) }

// hasNamedKey reports a key from an invitation, which is its holder's identity and may have a scope.
func (c *Client) hasNamedKey() bool {
	return strings.HasPrefix(c.config.AccessKey, wire.IssuedKeyPrefix)
}

// choose turns to the one capability that the key is for, and fails if there is no such one.
func (c *Client) choose(ctx context.Context, exchange exchanger, choices []api.Choice) error {
	expected := func(choice api.Choice) bool { return c.config.ExpectAgent == "" || choice.Name == c.config.ExpectAgent }
	if !c.hasNamedKey() || !slices.ContainsFunc(choices, expected) {
		return wire.ChooseOne(choices)
	}
	var grant wire.Grant
	if err := exchange(ctx, call{method: http.MethodGet, path: wire.WhoAmIPath, keyed: true, maxReply: maxCardBytes}, &grant); err != nil {
		return err
	}
	usable := grant.Among(choices)
	switch {
	case grant.Room != "":
		return api.OutOfScope.Errorf("your key is only for the role %s in the room %s", grant.Role, grant.Room).WithHint("use relay room; relay guide says how")
	case len(usable) == 0:
		return api.OutOfScope.Errorf("your key is only for %s, which this relay no longer has", strings.Join(grant.Capabilities, ", "))
	case len(usable) > 1:
		return wire.ChooseOne(usable)
	}
	c.chosen.Store(withCapability(c.base, usable[0].Name))
	return nil
}
