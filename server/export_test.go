package server

import "net/http"

// Patterns lists what the two listeners serve, from the very tables that they are built of.
func (s *Server) Patterns() (public, owner []string) {
	for _, r := range s.routes() {
		public = append(public, r.pattern)
	}
	for _, r := range s.ownerRoutes() {
		owner = append(owner, r.pattern)
	}
	return public, owner
}

func (s *Server) OwnerHandler() http.Handler { return s.owner.Handler }
