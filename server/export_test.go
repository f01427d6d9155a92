package server

import (
	"net/http"

	"relay/internal/auth"
)

// Patterns lists what the two listeners serve, from the very tables that they are built of.
func (s *Server) Patterns() (public, owner []string) {
	for _, r := range s.routes() {
		public = append(public, r.pattern)
	}
	for _, r := range s.ownerRoutes(auth.OwnerPage{Secret: make([]byte, 32)}, "") {
		owner = append(owner, r.pattern)
	}
	return public, owner
}

func (s *Server) OwnerHandler() http.Handler { return s.owner.Handler }

// Held counts the places of a kind that are taken.
func (s *Server) Held(what string) (n int64) {
	s.traffic.places.mu.Lock()
	defer s.traffic.places.mu.Unlock()
	for kind, shares := range s.traffic.places.shares {
		if kind.what == what {
			n += shares.Total()
		}
	}
	return n
}
