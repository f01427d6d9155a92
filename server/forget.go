package server

import (
	"errors"
	"net/http"

	"relay/caller/api"
	"relay/internal/engine"
)

// forgetting is Session.Forget or Session.ForgetConversation.
type forgetting func(session engine.Session, id string) error

type forgotten struct {
	ID string `json:"forgotten"`
}

func forget(remove forgetting) handler {
	return func(w http.ResponseWriter, r *http.Request, v visit) error {
		err := remove(v.session(), r.PathValue("id"))
		if err == nil {
			writeJSON(w, http.StatusOK, forgotten{r.PathValue("id")})
		}
		return err
	}
}

// forgetAny is the publisher's forget, in whichever capability has the ID.
func (s *Server) forgetAny(remove forgetting, notFound api.Code) handler {
	return answer(func(r *http.Request) (forgotten, error) {
		id := r.PathValue("id")
		for _, e := range s.registry.Open() {
			if err := remove(e.Engine.AsPublisher(), id); err == nil {
				s.audit.Owner("forget", id)
				return forgotten{id}, nil
			} else if !errors.Is(err, notFound) {
				return forgotten{}, err
			}
		}
		return forgotten{}, notFound.Errorf("no capability has that ID").WithHint("relay status lists the runs")
	})
}

func (s *Server) forgetCaller(callerID string) {
	for _, e := range s.registry.Open() {
		e.Engine.ForgetCaller(callerID)
	}
}
