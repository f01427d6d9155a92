package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net/url"
	"strings"
	"time"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/wire"
)

// LogIn checks a link and saves it. With no name, it takes the place of that
// relay's dead login, or else a free name after the relay's.
func (f Logins) LogIn(ctx context.Context, name string, link wire.Link, warn func(string, ...any)) (Login, error) {
	login := Login{URL: link.URL.String(), Key: link.Key, Pin: link.Pin}
	config := configOf(login)
	card, grant, err := inspect(ctx, &config)
	if err != nil {
		return login, suspectCut(err, link)
	} else if !card.Has(api.FeatureIdentity) {
		warn("the key was not checked: %v", errUncheckable)
	}
	login.Hub = card.Has(api.FeatureTunnel)
	if found, err := url.Parse(config.Target); err == nil && login.wouldMoveTo(found.Host) {
		login.URL = config.Target
	}
	rememberOffers(login, card, grant)
	if !strings.Contains(link.URL.Path, wire.CapabilityPrefix) {
		card.Name = cmp.Or(card.Relay, card.Name)
	}
	login.Relay = wire.PlainName(cmp.Or(strings.Trim(grant.Room+"-"+grant.Role, "-"), card.Name))
	login.Opens = opensOf(grant)
	login.Durable = isDurable(ctx, config, card)
	if login.Name = name; name != "" {
		return login, f.save(login)
	}
	if login.Name = f.predecessor(ctx, login); login.Name != "" {
		warn("this replaces the login %s, whose link no longer works", login.Name)
		return login, f.save(login)
	}
	login.Name = login.Relay
	login.Name, err = f.add(login)
	return login, err
}

// suspectCut rewords the failures of a link that was cut where it still looks whole.
func suspectCut(err error, link wire.Link) error {
	const base32 = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch failure := wire.AsError(err, api.LocalError); {
	case untrusted:
		return failure.WithHint("no key was sent; the link has no &pin=, so it may have been cut short: %s", wholeLinkHint)
	case failure.Code == api.Unauthorized && len(link.Key) < wire.IssuedKeyLength && strings.Trim(link.Key, base32) == "":
		return failure.WithHint("the link seems to have been cut short: %s", wholeLinkHint)
	}
	return err
}

func isDurable(ctx context.Context, config caller.Config, card caller.Card) bool {
	if len(card.Choices) > 0 { // only a capability's card says
		config.Capability = card.Choices[0].Name
		card, _ = caller.Describe(ctx, config)
	}
	return card.Has(api.FeatureDurable)
}

// probeTimeout leaves time to look for a relay that has moved.
const probeTimeout = 10 * time.Second

// predecessor names a login to the same relay that is refused for good, if there is one.
func (f Logins) predecessor(ctx context.Context, fresh Login) string {
	ctx, release := context.WithTimeout(ctx, probeTimeout)
	defer release()
	for _, old := range f.All(func(string, ...any) {}) {
		if !fresh.succeeds(old) {
			continue
		}
		if _, _, err := inspect(ctx, new(configOf(old))); errors.Is(err, api.Unauthorized) || errors.Is(err, api.PinMismatch) {
			return old.Name
		}
	}
	return ""
}

// succeeds reports whether l is another link to the relay that old was for.
func (l Login) succeeds(old Login) bool {
	// An older relay did not record the relay's name, but named the login after it.
	sameName := old.Relay == l.Relay || old.Relay == "" && (old.Name == l.Relay || strings.TrimRight(old.Name, "0123456789") == l.Relay+"-")
	switch {
	case !sameName || old.Key == l.Key && old.Pin == l.Pin:
		return false
	case old.Pin != "" && old.Pin == l.Pin:
		return true
	case old.Durable && (old.Pin != "" || !l.Durable):
		return false // it would have kept its pin and its state, so another computer has its address
	}
	return old.URL == l.URL
}
