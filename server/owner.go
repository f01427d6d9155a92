package server

import (
	"net/http"
	"slices"
	"time"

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
func (s *Server) ownerRoutes(page auth.OwnerPage, key string) []route {
	const at = " " + wire.OwnerPrefix
	return []route{
		{"GET /{$}", anyone, staticPage("owner.html")},
		{"GET /room", anyone, staticPage("room.html")},
		{"POST" + at + wire.RoomsPath + "{action}", keyHolders, answer(s.manageRooms)},
		{"GET /page/{file}", anyone, serveAsset},
		{"GET" + at + "/page-secret", keyHolders, always(map[string][]byte{"secret": page.Secret})},
		{"GET" + at + "/sealed-key", anyone, always(map[string][]byte{"sealed": page.Seal(key)})},
		{"GET" + at + "/budgets", keyHolders, answer(s.allBalances)},
		{"GET" + at + "/runs", keyHolders, answer(s.listAllRuns)},
		{"GET" + at + "/runs/{id}/attached/{name}", keyHolders, s.sendAttached},
		{"GET" + at + "/runs/{id}/files/{name...}", keyHolders, s.sendReturned},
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
	listener, page, err := auth.ListenForOwner(s.store.Dir)
	if err != nil {
		return err
	}
	key := wire.NewKey()
	if err := auth.SaveOwner(s.store.Dir, "http://"+listener.Addr().String(), key); err != nil {
		// A relay whose keys cannot be revoked must not serve.
		_ = listener.Close()
		return err
	}
	gate := newGate(key, nil)
	gate.owners = true
	s.owner = s.newHTTPServer(s.ownerRoutes(page, key), gate)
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

func always(value any) handler {
	return answer(func(*http.Request) (any, error) { return value, nil })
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
