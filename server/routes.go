package server

import (
	"net/http"
	"slices"
	"strings"

	"relay/internal/run"
	"relay/internal/wire"
)

// access is what a route asks of whoever calls it.
type access int

const (
	// anyone may call it, without a key.
	anyone access = iota
	// callers need a key, and a capability to use it on.
	callers
)

// visit is who is calling what.
type visit struct {
	// endpoint is nil at the root of a relay with several capabilities.
	*endpoint
	caller run.Caller
}

// handler serves a visit that has been let in. An error becomes the reply.
type handler func(http.ResponseWriter, *http.Request, visit) error

type route struct {
	pattern string
	access  access
	handle  handler
}

// capabilityRoutes are served at the root, and under each capability's prefix.
func (s *Server) capabilityRoutes() []route {
	return []route{
		{"GET /{$}", anyone, s.showPage},
		{"GET /page/{file}", anyone, serveAsset},
		{"GET /healthz", anyone, showHealth},
		{"GET " + wire.CardPath, anyone, s.showCard},
		{"POST " + wire.InvokePath, callers, invoke},
		{"POST /v1/runs", callers, startRun},
		{"GET /v1/runs", callers, listRuns},
		{"GET /v1/runs/{id}", callers, onRun(showRun)},
		{"POST /v1/runs/{id}/cancel", callers, onRun(cancelRun)},
		{"GET /v1/runs/{id}/events", callers, onRun(streamEvents)},
		{"GET /v1/runs/{id}/files/{name...}", callers, onRun(download)},
	}
}

func (s *Server) routes() []route {
	const prefix = wire.CapabilityPrefix + "{capability}"
	routes := []route{{"GET " + prefix, anyone, addSlash}}
	for _, r := range s.capabilityRoutes() {
		routes = append(routes, r, route{strings.Replace(r.pattern, " ", " "+prefix, 1), r.access, r.handle})
	}
	return routes
}

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	for _, route := range s.routes() {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			v, err := s.letIn(r, route.access)
			if err == nil {
				err = route.handle(w, r, v)
			}
			if err != nil {
				refuse(w, r, err)
			}
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		refuse(w, r, wire.NotFound.Errorf("there is no such route"))
	})
	return withDeadlines(mux)
}

func (s *Server) letIn(r *http.Request, needs access) (v visit, err error) {
	if needs != anyone {
		if v.caller, err = s.gate.identify(r); err != nil {
			return v, err
		}
	}
	if v.endpoint, err = s.endpointNamed(r.PathValue("capability")); err == nil && v.endpoint == nil && needs == callers {
		err = wire.ChooseOne(s.choices())
	}
	return v, err
}

// endpointNamed takes "" for the only one, and returns nil if there are several.
func (s *Server) endpointNamed(name string) (*endpoint, error) {
	switch i := slices.IndexFunc(s.endpoints, func(e *endpoint) bool { return e.Name == name }); {
	case i >= 0:
		return s.endpoints[i], nil
	case name != "":
		return nil, wire.NotFound.Errorf("there is no such capability; this relay has: %s", wire.ChoiceNames(s.choices())).WithHint("pick one of those")
	case len(s.endpoints) == 1:
		return s.endpoints[0], nil
	}
	return nil, nil
}

func showHealth(w http.ResponseWriter, _ *http.Request, _ visit) error {
	writeJSON(w, http.StatusOK, map[string]string{"status": "ok"})
	return nil
}
