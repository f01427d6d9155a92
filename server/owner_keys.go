package server

import (
	"cmp"
	"net/http"

	"github.com/go-json-experiment/json/jsontext"

	"relay/caller/api"
	"relay/internal/wire"
)

func (s *Server) listKeys(*http.Request) (wire.KeyList, error) {
	return wire.KeyList{Keys: s.keys.List()}, nil
}

func (s *Server) invite(r *http.Request) (key wire.Key, err error) {
	var grant wire.Grant
	if err := readObject(r, maxOwnerBody, &grant); err != nil {
		return key, err
	}
	if err := s.checkGrant(grant); err != nil {
		return key, err
	}
	grant.Room, grant.Role = "", ""
	return s.issue(grant)
}

// checkGrant refuses what no key can be given.
func (s *Server) checkGrant(grant wire.Grant) error {
	if err := wire.CheckName("caller", grant.Name); err != nil {
		return err
	}
	for _, name := range grant.Capabilities {
		if _, err := s.capabilityNamed(cmp.Or(name, "?")); err != nil {
			return err
		}
	}
	if grant.RateLimit < 0 || grant.MaxConcurrency < 0 {
		return api.InvalidRequest.Errorf("a limit is negative").WithHint("leave it out for no limit")
	}
	return s.checkBudgets(grant)
}

func (s *Server) issue(grant wire.Grant) (wire.Key, error) {
	address, err := s.currentURL()
	if err != nil {
		return wire.Key{}, err
	}
	key, secret, err := s.keys.Issue(grant)
	if err == nil {
		key.Link = wire.Link{URL: address, Key: secret, Pin: s.Pin()}.String()
		key.URLs = s.currentURLs()
		s.audit.Owner("invite", grant.Name)
	}
	return key, err
}

// changeKey lays the body's fields over the key's grant; null clears one. With "renew":true it gives a new link.
func (s *Server) changeKey(r *http.Request) (wire.Key, error) {
	var fields jsontext.Value
	var asked struct {
		Renew bool `json:"renew"`
	}
	if err := readObject(r, maxOwnerBody, &fields); err != nil {
		return wire.Key{}, err
	} else if _, err := decodeObject(fields, &asked); err != nil {
		return wire.Key{}, err
	}
	address, err := s.currentURL()
	if err != nil {
		return wire.Key{}, err
	}
	key, secret, err := s.keys.Change(r.PathValue("name"), asked.Renew, func(grant *wire.Grant) error {
		var changed wire.Grant // a copy, as requests still read the old one's lists
		_ = wire.Unmarshal(wire.Marshal(grant), &changed)
		if _, err := decodeObject(fields, &changed); err != nil {
			return err
		} else if grant.Room != "" {
			return api.InvalidRequest.Errorf("that is the key of a role in a room").WithHint("relay room --help shows how to invite a role again")
		}
		changed.Name, changed.Room, changed.Role = grant.Name, "", ""
		*grant = changed
		return s.checkGrant(changed)
	})
	if err == nil && asked.Renew {
		key.Link = wire.Link{URL: address, Key: secret, Pin: s.Pin()}.String()
		key.URLs = s.currentURLs()
		s.audit.Owner("renew", key.Name)
	} else if err == nil {
		s.audit.Owner("update", key.Name)
	}
	return key, err
}

func (s *Server) revoke(r *http.Request) (wire.Key, error) {
	key, err := s.keys.Revoke(r.PathValue("name"))
	if err == nil {
		s.audit.Owner("revoke", key.Name)
	}
	if key.Room != "" && s.rooms != nil {
		s.rooms.KickKeyless()
	}
	return key, err
}
