package server

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"relay/caller/api"
	"relay/internal/auth"
	"relay/internal/capability"
	"relay/internal/wire"
)

// handler is the one way in: no route is reached but through letIn.
func (s *Server) handler(routes []route, gate *gate, open *connections) http.Handler {
	mux := http.NewServeMux()
	for _, route := range routes {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) {
			v, err := s.letIn(r, route.access, gate)
			if err == nil && v.caller.Principal != nil {
				ctx, end := context.WithCancel(r.Context())
				defer end()
				defer context.AfterFunc(v.caller.Principal.Context, end)()
				r = r.WithContext(ctx)
			}
			if err == nil && route.access.needsKey() && !gate.owners {
				err = s.withinShares(w, r, v, open, route.handle)
			} else if err == nil {
				err = route.handle(w, r, v)
			}
			if err != nil && route.access.needsKey() {
				s.noteRefusal(v, route.pattern, err)
			}
			if err != nil {
				refuse(w, r, err)
			}
		})
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if !s.underPublicPath(w, r, mux) {
			refuse(w, r, api.NotFound.Errorf("there is no such route"))
		}
	})
	return withDeadlines(s.behindProxies(mux))
}

// withinShares serves a request if its caller has a connection and memory for replies to spare.
func (s *Server) withinShares(w http.ResponseWriter, r *http.Request, v visit, open *connections, handle handler) error {
	release, err := open.claim(v.caller, &s.traffic.places)
	if err != nil {
		w.Header().Set("Connection", "close")
		return err
	}
	defer release()
	defer open.protect(r.RemoteAddr)()
	if v.Capability != nil {
		s.traffic.replies.fit(v.MaxOutputBytes)
	}
	// Once a run has started, it is too late to refuse its reply.
	if err := s.traffic.replies.take(r.Context(), v.caller.FairnessKey(), 0, "replies"); err != nil {
		return err
	}
	v.traffic, v.reply = &s.traffic, &replyWriter{ResponseWriter: w, cache: &s.traffic.replies, key: v.caller.FairnessKey()}
	defer v.reply.close()
	return handle(v.reply, r, v)
}

func (s *Server) letIn(r *http.Request, needs access, gate *gate) (v visit, err error) {
	v.Capability, err = s.capabilityFor(r)
	if needs == browsers && (r.PathValue("file") != "" || strings.Contains(r.Header.Get("Accept"), "text/html")) {
		return v, nil
	} else if !needs.needsKey() {
		return v, err
	}
	var refusal error
	if v.caller, refusal = gate.identify(r); refusal == nil && needs == callers {
		v.Capability = cmp.Or(s.holderOfRun(r, v.caller), v.Capability)
	}
	switch {
	case refusal != nil || err != nil || needs == keyHolders:
		return v, cmp.Or(refusal, err)
	case needs == members && !inRoom(v.caller):
		return v, api.OutOfScope.Errorf("your key is not that of a role in a room").WithHint("use a link that relay room create printed")
	case needs == members:
		return v, nil
	case v.Capability == nil && !inRoom(v.caller):
		v.Capability, err = s.onlyCapabilityOf(v.caller)
		return v, err
	}
	return v, inScope(v.caller, v.Capability)
}

// onlyCapabilityOf serves a request that names none of several, if its key is for just one.
func (s *Server) onlyCapabilityOf(caller auth.Caller) (*capability.Capability, error) {
	choices := s.choices()
	if caller.Principal != nil {
		if usable := caller.Principal.Among(choices); len(usable) == 1 {
			return s.capabilityNamed(usable[0].Name)
		} else if len(usable) > 1 {
			choices = usable
		}
	}
	return nil, wire.ChooseOne(choices)
}

func inRoom(caller auth.Caller) bool { return caller.Principal != nil && caller.Principal.Room != "" }

// inScope takes nil for whichever capabilities the key is for.
func inScope(caller auth.Caller, e *capability.Capability) error {
	switch named := caller.Principal; {
	case inRoom(caller):
		return api.OutOfScope.Errorf("your key is only for the role %s in the room %s", named.Role, named.Room).WithHint("use relay room; relay guide says how")
	case named != nil && e != nil && !named.Allows(e.Name):
		return api.OutOfScope.Errorf("your key is only for %s", strings.Join(named.Capabilities, ", "))
	}
	return nil
}

// offeredTo returns the capability of a visit, or else all that its key is for.
func (s *Server) offeredTo(v visit) ([]*capability.Capability, error) {
	offered := []*capability.Capability{v.Capability}
	if v.Capability == nil {
		offered = slices.Clone(s.registry.All())
	}
	offered = slices.DeleteFunc(offered, func(e *capability.Capability) bool { return inScope(v.caller, e) != nil })
	return offered, inScope(v.caller, v.Capability)
}

func (s *Server) noteRefusal(v visit, route string, err error) {
	name, code := "", wire.AsError(err, api.ExecutionFailed).Code
	if v.Capability != nil {
		name = v.Name
		s.countRefusal(v.Capability, code)
	}
	s.audit.Refusal(v.caller, name, route, code)
}

// capabilityNamed takes "" for the only one, and returns nil if there are several.
func (s *Server) capabilityNamed(name string) (*capability.Capability, error) {
	switch found, all := s.registry.Lookup(name), s.registry.All(); {
	case found != nil:
		return found, nil
	case name != "":
		return nil, api.NotFound.Errorf("there is no such capability; this relay has: %s", wire.ChoiceNames(s.choices())).WithHint("pick one of those")
	case len(all) == 1:
		return all[0], nil
	}
	return nil, nil
}
