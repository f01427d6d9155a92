package server

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"relay/internal/run"
	"relay/internal/wire"
)

// handler is the one way in: no route is reached but through letIn.
func (s *Server) handler(routes []route, gate *gate) http.Handler {
	mux := http.NewServeMux()
	for _, route := range routes {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			v, err := s.letIn(r, route.access, gate)
			if err == nil && v.caller.Named != nil {
				ctx, end := context.WithCancel(r.Context())
				defer end()
				defer context.AfterFunc(v.caller.Named.Life, end)()
				r = r.WithContext(ctx)
			}
			if err == nil {
				err = route.handle(w, r, v)
			}
			if err != nil && route.access != anyone {
				s.noteRefusal(v, route.pattern, err)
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

func (s *Server) letIn(r *http.Request, needs access, gate *gate) (v visit, err error) {
	v.endpoint, err = s.endpointNamed(r.PathValue("capability"))
	if needs == anyone {
		return v, err
	}
	var refusal error
	if v.caller, refusal = gate.identify(r); refusal != nil || err != nil || needs != callers {
		return v, cmp.Or(refusal, err)
	}
	if v.endpoint == nil {
		return v, wire.ChooseOne(s.choices())
	}
	return v, inScope(v.caller, v.Name)
}

func inScope(caller run.Caller, capability string) error {
	if named := caller.Named; named != nil && !named.Allows(capability) {
		return wire.OutOfScope.Errorf("your key is only for %s", strings.Join(named.Capabilities, ", "))
	}
	return nil
}

func (s *Server) noteRefusal(v visit, route string, err error) {
	capability := ""
	if v.endpoint != nil {
		capability = v.Name
	}
	s.audit.Refusal(v.caller, capability, route, wire.AsError(err, wire.ExecutionFailed).Code)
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
