package server

import (
	"net/http"
	"strings"

	"relay/internal/auth"
	"relay/internal/capability"
	"relay/internal/engine"
	"relay/internal/protocol/a2a"
	"relay/internal/wire"
)

// access is what a route asks of whoever calls it.
type access int

const (
	// anyone may call it, without a key.
	anyone access = iota
	// browsers need no key either, and are served even under the name of a capability that is not there.
	browsers
	// keyHolders need a key that the listener's gate takes.
	keyHolders
	// callers also need a capability that the key is for.
	callers
	// members need the key of a role in a room.
	members
)

func (a access) needsKey() bool { return a != anyone && a != browsers }

// visit is who is calling what.
type visit struct {
	// Capability is nil at the root of a relay with several capabilities.
	*capability.Capability
	caller auth.Caller
	// These are nil on routes that need no key, and on the publisher's.
	traffic *traffic
	reply   *replyWriter
}

func (v visit) session() engine.Session { return v.Engine.As(v.caller) }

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
		{"GET /{$}", browsers, s.showPage},
		{"GET /page/{file}", browsers, serveAsset},
		{"POST /page/markdown", callers, formatMarkdown},
		{"GET /healthz", anyone, showHealth},
		{"GET /readyz", anyone, s.showReadiness},
		{"GET /metrics", keyHolders, s.showMetrics},
		{"GET " + wire.CardPath, anyone, cacheable(s.showCard)},
		{"GET " + wire.WhoAmIPath, keyHolders, s.whoAmI},
		{"GET /download", keyHolders, s.binaryHandler()},
		{"GET /llms.txt", anyone, s.showGuide},
		{"GET /openapi.json", anyone, s.showOpenAPI},
		{"POST " + a2a.Path, callers, s.serveA2A},
		{"POST " + a2a.Path + "/{$}", callers, s.serveA2A},
		{"POST /mcp", keyHolders, s.serveMCP},
		{"POST /mcp/{$}", keyHolders, s.serveMCP},
		{"GET /mcp", keyHolders, s.serveMCP},
		{"GET /mcp/{$}", keyHolders, s.serveMCP},
		{"DELETE /mcp", keyHolders, s.serveMCP},
		{"DELETE /mcp/{$}", keyHolders, s.serveMCP},
		{"POST " + wire.InvokePath, callers, invoke},
		{"POST /v1/runs", callers, startRun},
		{"POST " + wire.BasePath, callers, findBase},
		{"GET /v1/runs", callers, listRuns},
		{"GET /v1/runs/{id}", callers, onRun(showRun)},
		{"DELETE /v1/runs/{id}", callers, forget(engine.Session.Forget)},
		{"GET " + wire.ConversationsPath, callers, listConversations},
		{"GET /v1/conversations/{id}", callers, showConversation},
		{"DELETE /v1/conversations/{id}", callers, forget(engine.Session.ForgetConversation)},
		{"POST /v1/runs/{id}/cancel", callers, onRun(cancelRun)},
		{"GET /v1/runs/{id}/request", callers, onRun(showRequest)},
		{"GET /v1/runs/{id}/events", callers, onRun(streamEvents)},
		{"GET /v1/runs/{id}/files/{name...}", callers, onRun(download)},
	}
}

func (s *Server) routes() []route {
	const prefix = wire.CapabilityPrefix + "{capability}"
	routes := []route{{"GET " + prefix, browsers, addSlash}}
	if s.rooms != nil {
		routes = append(routes, route{"POST " + wire.RoomPath + "{action}", members, s.actInRoom})
	}
	for _, r := range s.capabilityRoutes() {
		routes = append(routes, r, route{strings.Replace(r.pattern, " ", " "+prefix, 1), r.access, r.handle})
	}
	return routes
}

func showHealth(w http.ResponseWriter, _ *http.Request, _ visit) error {
	writeJSON(w, http.StatusOK, map[string]string{"status": "ok"})
	return nil
}

func (s *Server) whoAmI(w http.ResponseWriter, _ *http.Request, v visit) error {
	var grant wire.Grant
	if v.caller.Principal != nil {
		grant = v.caller.Principal.Grant
	}
	writeJSON(w, http.StatusOK, wire.Identity{Grant: grant, Balances: s.balances(v), Paused: s.pause.Current()})
	return nil
}
