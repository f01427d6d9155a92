package server

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"relay/caller/api"
	"relay/internal/auth"
	"relay/internal/engine"
	"relay/internal/wire"
)

const (
	maxOwnerBody = 1 << 20
	// recentRuns is how many finished runs the owner's status has.
	recentRuns = 50
)

// ownerRoutes are served only on the owner's listener, whose gate takes only the owner key.
func (s *Server) ownerRoutes() []route {
	const at = " " + wire.OwnerPrefix
	return []route{
		{"GET /{$}", anyone, staticPage("owner.html")},
		{"GET /room", anyone, staticPage("room.html")},
		{"POST" + at + wire.RoomsPath + "{action}", keyHolders, answer(s.manageRooms)},
		{"GET /page/{file}", anyone, serveAsset},
		{"GET" + at + "/status", keyHolders, answer(s.status)},
		{"POST" + at + "/reload", keyHolders, answer(s.reload)},
		{"GET" + at + "/usage", keyHolders, answer(s.usage)},
		{"GET" + at + "/keys", keyHolders, answer(s.listKeys)},
		{"POST" + at + "/keys", keyHolders, answer(s.invite)},
		{"POST" + at + "/pause", keyHolders, answer(s.startPause)},
		{"POST" + at + "/resume", keyHolders, answer(s.endPause)},
		{"PATCH" + at + "/keys/{name}", keyHolders, answer(s.changeKey)},
		{"DELETE" + at + "/keys/{name}", keyHolders, answer(s.revoke)},
		{"GET" + at + "/runs/{id}", keyHolders, answer(s.inspect)},
		{"DELETE" + at + "/runs/{id}", keyHolders, s.forgetAny(engine.Session.Forget, api.RunNotFound)},
		{"DELETE" + at + "/conversations/{id}", keyHolders, s.forgetAny(engine.Session.ForgetConversation, api.ConversationNotFound)},
		{"POST" + at + "/runs/{id}/approve", keyHolders, s.act("approve", func(r *engine.Run) error { return r.Decide(nil) })},
		{"POST" + at + "/runs/{id}/deny", keyHolders, s.act("deny", func(r *engine.Run) error { return r.Decide(api.Denied.Errorf("the publisher denied the run")) })},
		{"POST" + at + "/runs/{id}/cancel", keyHolders, s.act("cancel", func(r *engine.Run) error {
			r.Cancel("the publisher cancelled the run")
			return nil
		})},
	}
}

func (s *Server) serveOwner() error {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("cannot listen for the owner's commands: %w", err)
	}
	key := wire.NewKey()
	if err := auth.SaveOwner(s.store.Dir, "http://"+listener.Addr().String(), key); err != nil {
		// A relay whose keys cannot be revoked must not serve.
		_ = listener.Close()
		return fmt.Errorf("cannot write in the state folder %s: %w; it needs a writable disk with free space", s.store.Dir, err)
	}
	gate := newGate(key, nil)
	gate.owners = true
	s.owner = s.newHTTPServer(s.ownerRoutes(), gate)
	go func() { _ = s.owner.Serve(listener) }()
	return nil
}

// answer makes a handler of a function whose value is the reply.
func answer[T any](produce func(*http.Request) (T, error)) handler {
	return func(w http.ResponseWriter, r *http.Request, _ visit) error {
		value, err := produce(r)
		if err == nil {
			writeJSON(w, http.StatusOK, value)
		}
		return err
	}
}

func (s *Server) status(*http.Request) (wire.Status, error) {
	status := wire.Status{
		Name: s.Name(), Pin: s.Pin(), StartedAt: s.started.UTC().Truncate(time.Second), SharedKey: !s.config.NoSharedKey,
		Capabilities: s.choices(), Usage: s.ledger.Summary(), Rooms: s.rooms != nil, Paused: s.pause.Current(), Tunnel: s.tunnel.Load().Status(), Download: s.binarySystem(),
	}
	if address, err := s.currentURL(); err == nil {
		status.URL = address.String()
	}
	var finished []wire.OwnedRun
	for _, e := range s.registry.Open() {
		for _, r := range e.Engine.AsPublisher().List() {
			if owned := r.Owned(); owned.Finished() {
				finished = append(finished, owned)
			} else {
				status.Runs = append(status.Runs, owned)
			}
		}
	}
	slices.SortFunc(finished, func(a, b wire.OwnedRun) int { return b.FinishedAt.Compare(a.FinishedAt) })
	status.Runs = append(status.Runs, finished[:min(len(finished), recentRuns)]...)
	return status, nil
}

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

func (s *Server) anyRun(r *http.Request) (*engine.Run, error) {
	for _, e := range s.registry.Open() {
		if found, err := e.Engine.AsPublisher().Get(r.PathValue("id")); err == nil {
			return found, nil
		}
	}
	return nil, api.RunNotFound.Errorf("there is no such run").WithHint("relay status lists them")
}

func (s *Server) inspect(r *http.Request) (wire.OwnedRun, error) {
	found, err := s.anyRun(r)
	if err != nil {
		return wire.OwnedRun{}, err
	}
	return found.Inspect(), nil
}

func (s *Server) act(action string, do func(*engine.Run) error) handler {
	return answer(func(r *http.Request) (wire.OwnedRun, error) {
		found, err := s.anyRun(r)
		if err == nil {
			err = do(found)
		}
		if err != nil {
			return wire.OwnedRun{}, err
		}
		s.audit.Owner(action, found.ID())
		if action != "approve" {
			awaitRun(r.Context(), found, 10*time.Second)
		}
		return found.Owned(), nil
	})
}
