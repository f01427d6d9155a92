package server

import (
	_ "embed"
	"io"
	"net/http"
	"regexp"
	"strings"

	"relay/caller/api"
	"relay/internal/guide"
	"relay/internal/version"
	"relay/internal/wire"
)

//go:embed openapi.json
var openAPI string

func (s *Server) showOpenAPI(w http.ResponseWriter, r *http.Request, v visit) error {
	setPageHeaders(w.Header(), "application/json")
	_, _ = strings.NewReplacer(`"{{url}}"`, string(wire.Marshal(s.dialledURL(r))), "{{version}}", version.Number(), `"{{params}}"`, openAPIParams(s.cardOf(v.Capability))).
		WriteString(w, openAPI)
	return nil
}

func openAPIParams(card api.Card) string {
	if card.Params == nil {
		return `{"type": "object", "description": "The values of a capability's parameters, if its card has any"}`
	}
	// OpenAPI 3.0 writes an exclusive bound as a flag beside the plain one.
	return regexp.MustCompile(`"exclusiveM(inimum|aximum)":([-0-9])`).ReplaceAllString(string(*card.Params), `"exclusiveM$1":true,"m$1":$2`)
}

func (s *Server) showGuide(w http.ResponseWriter, r *http.Request, v visit) error {
	address := s.dialledURL(r)
	setPageHeaders(w.Header(), "text/plain")
	_, _ = io.WriteString(w, guide.ForCallers(guide.Relay{Flags: guide.Flags(address, s.Pin()), Card: s.cardOf(v.Capability), NeedsKey: true})+guide.OtherDoors(address))
	return nil
}
