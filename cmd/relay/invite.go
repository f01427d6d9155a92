package main

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/alecthomas/kong"

	"relay/caller/api"
	"relay/internal/client"
	"relay/internal/wire"
)

type inviteCommand struct {
	Name           string   `arg:"" help:"Who the key is for."`
	Capability     []string `placeholder:"NAME" help:"Allow only this capability. Repeatable."`
	Expires        lifetime `placeholder:"TIME" help:"How long the key lasts, as in 30d (default: until it is revoked)."`
	RateLimit      count    `placeholder:"N" help:"Runs a minute (default: no limit of its own)."`
	MaxConcurrency count    `placeholder:"N" help:"Unfinished runs at once (default: no limit of its own)."`
	Budget         []string `placeholder:"KIND=N/PERIOD" help:"The most that the key may use, as in runs=50/day, tokens=500k/week or usd=20/month. Repeatable."`
	Update         bool     `help:"Change what is given here of an existing key, and keep the rest. 0, never or an empty value lifts a limit."`
	Renew          bool     `help:"Give an existing key a new link, and end the old one. Its history stays."`
	URL            string   `placeholder:"URL" help:"The address to put in the link (default: the likeliest of the relay's)."`
	ownerFlags

	// given has the names of the flags on the command line.
	given map[string]bool
}

// lifetime is a timeLimit, or zero for "never".
type lifetime timeLimit

func (l *lifetime) UnmarshalText(value []byte) error {
	if string(value) == "never" {
		return nil
	}
	return (*timeLimit)(l).UnmarshalText(value)
}

// AfterApply is kong's hook.
func (c *inviteCommand) AfterApply(ctx *kong.Context) error { //nolint:unparam // kong needs this signature
	c.given = map[string]bool{}
	for _, step := range ctx.Path {
		if step.Flag != nil {
			c.given[step.Flag.Name] = true
		}
	}
	return nil
}

// change sends only the fields that were given.
func (c *inviteCommand) change(grant wire.Grant, key *wire.Key) error {
	var all map[string]any
	_ = wire.Unmarshal(wire.Marshal(grant), &all)
	fields := map[string]any{"renew": c.Renew}
	for flag, field := range map[string]string{"capability": "capabilities", "expires": "expires_at", "rate-limit": "rate_limit", "max-concurrency": "max_concurrency", "budget": "budgets"} {
		if c.given[flag] {
			fields[field] = all[field]
		}
	}
	if len(fields) == 1 && !c.Renew {
		return api.UsageError.Errorf("--update has nothing to change").WithHint("add --capability, --expires, --rate-limit, --max-concurrency or --budget")
	}
	return c.manage(http.MethodPatch, "/keys/"+url.PathEscape(c.Name), fields, key)
}

func (c *inviteCommand) run(out *output) error {
	grant := wire.Grant{Name: c.Name, Capabilities: c.Capability, RateLimit: int(c.RateLimit), MaxConcurrency: int(c.MaxConcurrency), Budgets: c.Budget}
	if c.Expires > 0 {
		grant.ExpiresAt = time.Now().Add(time.Duration(c.Expires)).UTC().Truncate(time.Millisecond)
	}
	var status wire.Status
	if err := c.manage(http.MethodGet, "/status", nil, &status); err != nil {
		return err
	}
	address, err := c.address(status)
	if err != nil {
		return err
	}
	var key wire.Key
	if c.Update || c.Renew {
		err = c.change(grant, &key)
	} else {
		err = c.manage(http.MethodPost, "/keys", grant, &key)
	}
	if err != nil {
		return err
	} else if key.Link == "" {
		return out.show(key, [][]string{{key.Name, "updated; the link stays the same"}})
	}
	link, err := wire.ParseLink(key.Link)
	if err != nil {
		return err
	}
	if address == nil {
		warnOfLoopback(out, key.Link)
	} else {
		known := key.URLs
		if len(known) == 0 { // a relay that has run since before an upgrade
			known = []string{link.URL.String()}
		}
		if !slices.Contains(known, address.String()) {
			out.warn("the link works only if %s leads to this relay, whose own addresses are: %s", address, strings.Join(known, " "))
		}
		link.URL = address
		key.Link = link.String()
		key.URLs = append([]string{address.String()}, slices.DeleteFunc(known, func(other string) bool { return other == address.String() })...)
	}
	if life := time.Duration(c.Expires); life > 0 && life < 10*time.Minute {
		out.warn("the key lasts only %v; write days as in --expires 30d", life)
	}
	return showInvitation(out, key, client.Invitation(status.Name, link, status.Download))
}

// address returns --url, or nil. It is checked first, as a key is shown only once.
func (c *inviteCommand) address(status wire.Status) (address *url.URL, err error) {
	link, err := wire.ParseLink(c.URL)
	switch {
	case !c.given["url"]:
		return address, nil
	case c.Update && !c.Renew:
		return nil, api.UsageError.Errorf("--update makes no link, so --url has nothing to change").WithHint("use --renew for a new link")
	case err != nil || link.Key+link.Pin != "":
		return nil, api.UsageError.Errorf("--url is not a plain address").WithHint("write it as in %s", cmp.Or(status.URL, "https://relay.example.com"))
	case status.Pin != "" && link.URL.Scheme != "https":
		return nil, api.UsageError.Errorf("this relay's links have a pin, which http:// cannot check").WithHint("start --url with https://")
	}
	return link.URL, nil
}

// showInvitation keeps stdout for the link alone, which scripts read. The message
// holds the key, so it goes to no stderr but a terminal.
func showInvitation(out *output, key wire.Key, message string) error {
	err := out.show(struct {
		wire.Key
		Message string `json:"message"`
	}{key, message}, [][]string{{key.Link}})
	if out.person {
		out.note("\nSend this link to %s privately. It is shown only once. Here is a message to go with it:\n\n-----\n%s-----", key.Name, message)
		if len(key.URLs) > 1 {
			out.note("The relay is also at %s. For a link to one of those, add --renew --url URL.", strings.Join(key.URLs[1:], ", "))
		}
	}
	return err
}

func warnOfLoopback(out *output, link string) {
	if parsed, err := wire.ParseLink(link); err == nil && net.ParseIP(parsed.URL.Hostname()).IsLoopback() {
		out.warn("the relay listens only on this computer, so links work only here; for the LAN, serve with --lan")
	}
}

type keysCommand struct {
	ownerFlags
}

func (c *keysCommand) run(out *output) error {
	var list wire.KeyList
	if err := c.manage(http.MethodGet, "/keys", nil, &list); err != nil {
		return err
	}
	limit := func(n int) string { return cmp.Or(fmt.Sprintf("%.0d", n), "-") }
	rows := [][]string{{"NAME", "STATUS", "CAPABILITIES", "EXPIRES", "RUNS A MINUTE", "RUNS AT ONCE", "BUDGETS"}}
	for _, key := range list.Keys {
		expires := "never"
		if !key.ExpiresAt.IsZero() {
			expires = key.ExpiresAt.Local().Format(time.DateTime)
		}
		rows = append(rows, []string{key.Name, key.Status, scopeOf(key.Grant), expires, limit(key.RateLimit), limit(key.MaxConcurrency), cmp.Or(strings.Join(key.Budgets, " "), "-")})
	}
	return out.show(list, rows)
}

func scopeOf(grant wire.Grant) string {
	if grant.Room != "" {
		return "(its room)"
	}
	return cmp.Or(strings.Join(grant.Capabilities, ","), "all")
}

type revokeCommand struct {
	Name string `arg:"" help:"Whose key to end."`
	ownerFlags
}

func (c *revokeCommand) run(out *output) error {
	var key wire.Key
	if err := c.manage(http.MethodDelete, "/keys/"+url.PathEscape(c.Name), nil, &key); err != nil {
		return err
	}
	return out.show(key, [][]string{{key.Name, key.Status}})
}
