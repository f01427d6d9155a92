package server

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/wire"
)

// listAllRuns filters by the query's status, capability and caller, and by q in the start of the request or the ID.
func (s *Server) listAllRuns(r *http.Request) (list wire.OwnedRunList, err error) {
	page, err := pageParameters(r)
	if err != nil {
		return list, err
	}
	query := r.URL.Query()
	is := func(name, value string) bool { return cmp.Or(query.Get(name), value) == value }
	place := func(run wire.OwnedRun) string { return fmt.Sprintf("%015d-%s", run.CreatedAt.UnixMilli(), run.RunID) }
	words := strings.ToLower(strings.TrimSpace(query.Get("q")))
	for _, e := range s.registry.Open() {
		for _, found := range e.Engine.AsPublisher().List() {
			run := found.Owned()
			if is("status", run.Status) && is("capability", run.Capability) && is("caller", run.Caller) &&
				strings.Contains(strings.ToLower(run.Preview+" "+run.RunID+" "+run.Caller), words) && (page.Cursor == "" || place(run) <= page.Cursor) {
				list.Runs = append(list.Runs, run)
			}
		}
	}
	slices.SortFunc(list.Runs, func(a, b wire.OwnedRun) int {
		return cmp.Or(b.CreatedAt.Compare(a.CreatedAt), cmp.Compare(b.RunID, a.RunID))
	})
	if len(list.Runs) > page.Limit {
		list.Runs, list.Next = list.Runs[:page.Limit], place(list.Runs[page.Limit])
	}
	return list, nil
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

func (s *Server) sendAttached(w http.ResponseWriter, r *http.Request, _ visit) error {
	found, err := s.anyRun(r)
	if err != nil {
		return err
	}
	file, listed, err := found.OpenAttached(r.PathValue("name"))
	if err != nil {
		return err
	}
	defer file.Close()
	sendFile(w, r, file, listed)
	return nil
}

func (s *Server) sendReturned(w http.ResponseWriter, r *http.Request, _ visit) error {
	found, err := s.anyRun(r)
	if err != nil {
		return err
	}
	return found.DeliverFile(r.PathValue("name"), func(file *os.File, listed api.File) bool { return sendFile(w, r, file, listed) })
}
