package server

import (
	"net/http"

	"relay/internal/run"
	"relay/internal/wire"
)

// keyedHandler serves a caller whose key has been checked. An error that it
// returns becomes the reply.
type keyedHandler func(http.ResponseWriter, *http.Request, run.Caller) error

func (s *Server) routes() http.Handler {
	mux, e := http.NewServeMux(), s.endpoint
	mux.Handle("GET /{$}", pageHandler(e.Name, e.Description))
	mux.HandleFunc("GET /page/{file}", serveAsset)
	mux.Handle("GET /healthz", fixedJSON(map[string]string{"status": "ok"}))
	mux.Handle("GET "+wire.CardPath, fixedJSON(e.card(s.store != nil)))
	mux.Handle("POST "+wire.InvokePath, s.keyed(e.invoke))
	mux.Handle("POST /v1/runs", s.keyed(e.startRun))
	mux.Handle("GET /v1/runs", s.keyed(e.listRuns))
	mux.Handle("GET /v1/runs/{id}", s.keyed(e.onRun(showRun)))
	mux.Handle("POST /v1/runs/{id}/cancel", s.keyed(e.onRun(cancelRun)))
	mux.Handle("GET /v1/runs/{id}/events", s.keyed(e.onRun(e.streamEvents)))
	mux.Handle("GET /v1/runs/{id}/files/{name...}", s.keyed(e.onRun(download)))
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		refuse(w, r, wire.NotFound.Errorf("there is no such route"))
	})
	return withDeadlines(mux)
}

func (s *Server) keyed(handle keyedHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		caller, err := s.gate.identify(r)
		if err == nil {
			err = handle(w, r, caller)
		}
		if err != nil {
			refuse(w, r, err)
		}
	}
}
