package server

import (
	"context"
	"net/http"

	"relay/internal/run"
	"relay/internal/wire"
)

// keyedHandler serves a caller whose key has been checked. An error that it
// returns becomes the reply.
type keyedHandler func(http.ResponseWriter, *http.Request, run.Caller) error

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", pageHandler(s.capability.Name, s.capability.Description))
	mux.HandleFunc("GET /page/{file}", serveAsset)
	mux.Handle("GET /healthz", fixedJSON(map[string]string{"status": "ok"}))
	mux.Handle("GET "+wire.CardPath, fixedJSON(s.capability.card()))
	mux.Handle("POST "+wire.InvokePath, s.keyed(s.invoke))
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

func (s *Server) invoke(w http.ResponseWriter, r *http.Request, caller run.Caller) error {
	body, err := readBody(r, s.capability.MaxRequestBytes)
	if err != nil {
		return err
	}
	request, err := wire.DecodeRequest(body)
	if err != nil {
		return err
	}
	started, err := s.engine.Submit(run.Request{Request: request, Caller: caller})
	if err != nil {
		return err
	}
	defer context.AfterFunc(r.Context(), func() { started.Stop(wire.Cancelled.Errorf("the caller disconnected")) })()
	reply, err := started.Wait()
	if err == nil {
		writeJSON(w, http.StatusOK, reply)
	}
	return err
}
