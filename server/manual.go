package server

import (
	_ "embed"
	"io"
	"net/http"
	"strings"

	"relay/internal/guide"
	"relay/internal/version"
	"relay/internal/wire"
)

//go:embed openapi.json
var openAPI string

func (s *Server) showOpenAPI(w http.ResponseWriter, r *http.Request, _ visit) error {
	setPageHeaders(w.Header(), "application/json")
	_, _ = strings.NewReplacer(`"{{url}}"`, string(wire.Marshal(s.dialledURL(r))), "{{version}}", version.Number()).WriteString(w, openAPI)
	return nil
}

func (s *Server) showGuide(w http.ResponseWriter, r *http.Request, v visit) error {
	address := s.dialledURL(r)
	setPageHeaders(w.Header(), "text/plain")
	_, _ = io.WriteString(w, guide.ForCallers(guide.Relay{Flags: guide.Flags(address, s.Pin()), Card: s.cardOf(v.Capability), NeedsKey: true})+guide.OtherDoors(address))
	return nil
}
