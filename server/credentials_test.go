package server_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"relay/caller"
	"relay/internal/auth"
	"relay/internal/room"
	"relay/internal/test/testkit"
	"relay/internal/wire"
	"relay/server"
)

// Who gets past a route's guard. Everyone else must get 401, or 403 if their key is for something else.
const (
	everyone = "none wrong shared named outside expired revoked role owner"
	anyKey   = "shared named outside role"
	inScope  = "shared named"
	theOwner = "owner"
	inRoom   = "role"
)

// letIn is written apart from the server's own tables. A route that is missing here fails the test.
var letIn = map[string]string{
	"GET ":                              everyone,
	"GET /{$}":                          everyone,
	"GET /page/{file}":                  everyone,
	"GET /healthz":                      everyone,
	"GET /.well-known/agent-card.json":  everyone,
	"GET /llms.txt":                     everyone,
	"GET /openapi.json":                 everyone,
	"POST /a2a":                         inScope,
	"POST /mcp":                         inScope,
	"GET /mcp":                          inScope,
	"DELETE /mcp":                       inScope,
	"POST /a2a/{$}":                     inScope,
	"POST /mcp/{$}":                     inScope,
	"GET /mcp/{$}":                      inScope,
	"DELETE /mcp/{$}":                   inScope,
	"GET /readyz":                       everyone,
	"GET /metrics":                      inScope,
	"GET /room":                         everyone,
	"POST /v1/room/{action}":            inRoom,
	"POST /owner/v1/rooms/{action}":     theOwner,
	"GET /download":                     anyKey,
	"GET /v1/whoami":                    anyKey,
	"POST /v1/invoke":                   inScope,
	"POST /v1/runs":                     inScope,
	"POST /v1/base":                     inScope,
	"GET /v1/runs":                      inScope,
	"GET /v1/runs/{id}":                 inScope,
	"DELETE /v1/runs/{id}":              inScope,
	"GET /v1/conversations":             inScope,
	"GET /v1/conversations/{id}":        inScope,
	"DELETE /v1/conversations/{id}":     inScope,
	"POST /page/markdown":               inScope,
	"GET /v1/runs/{id}/request":         inScope,
	"POST /v1/runs/{id}/cancel":         inScope,
	"GET /v1/runs/{id}/events":          inScope,
	"GET /v1/runs/{id}/files/{name...}": inScope,

	"GET /owner/v1/status":                    theOwner,
	"GET /owner/v1/sealed-key":                everyone,
	"GET /owner/v1/page-secret":               theOwner,
	"GET /owner/v1/budgets":                   theOwner,
	"GET /owner/v1/runs":                      theOwner,
	"GET /owner/v1/runs/{id}/attached/{name}": theOwner,
	"GET /owner/v1/runs/{id}/files/{name...}": theOwner,
	"GET /owner/v1/usage":                     theOwner,
	"DELETE /owner/v1/runs/{id}":              theOwner,
	"DELETE /owner/v1/conversations/{id}":     theOwner,
	"POST /owner/v1/pause":                    theOwner,
	"POST /owner/v1/resume":                   theOwner,
	"PATCH /owner/v1/keys/{name}":             theOwner,
	"POST /owner/v1/reload":                   theOwner,
	"GET /owner/v1/keys":                      theOwner,
	"POST /owner/v1/keys":                     theOwner,
	"DELETE /owner/v1/keys/{name}":            theOwner,
	"GET /owner/v1/runs/{id}":                 theOwner,
	"POST /owner/v1/runs/{id}/approve":        theOwner,
	"POST /owner/v1/runs/{id}/deny":           theOwner,
	"POST /owner/v1/runs/{id}/cancel":         theOwner,
}

func TestEveryRouteAgainstEveryCredential(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	config := server.Config{AccessKey: testkit.Key, StateDir: dir, Rooms: true, PublicURL: "http://relay.test", Log: slog.New(slog.DiscardHandler)}
	s, err := server.NewGroup(config, server.Capability{Name: "a", Command: []string{"cat"}}, server.Capability{Name: "b", Command: []string{"cat"}})
	must(t, err)
	t.Cleanup(func() { must(t, s.Shutdown(t.Context())) })
	owner, err := auth.LoadOwner(dir)
	must(t, err)
	manager, err := caller.New(caller.Config{Target: owner.URL, AccessKey: owner.Key})
	must(t, err)
	defer manager.Close()
	invite := func(grant wire.Grant) string {
		var key wire.Key
		must(t, manager.Call(t.Context(), "POST", "/owner/v1/keys", grant, &key))
		return testkit.LinkKey(key.Link)
	}
	var opened room.Invitation
	must(t, manager.Call(t.Context(), "POST", "/owner/v1/rooms/create", room.Request{Room: "r", Text: "task", Setup: &room.Setup{Roles: []string{"DEV"}}}, &opened))
	credentials := map[string]string{
		"role": testkit.LinkKey(opened.Links["DEV"]),
		"none": "", "wrong": wire.NewKey(), "shared": testkit.Key, "owner": owner.Key,
		"named":   invite(wire.Grant{Name: "named", Capabilities: []string{"a"}}),
		"outside": invite(wire.Grant{Name: "outside", Capabilities: []string{"b"}}),
		"expired": invite(wire.Grant{Name: "expired", ExpiresAt: time.Now()}),
		"revoked": invite(wire.Grant{Name: "revoked"}),
	}
	must(t, manager.Call(t.Context(), "DELETE", "/owner/v1/keys/revoked", nil, new(wire.Key)))

	requests := 0
	status := func(handler http.Handler, pattern, key string) int {
		method, path, _ := strings.Cut(strings.NewReplacer("{capability}", "a", "{$}", "", "{", "", "...}", "", "}", "").Replace(pattern), " ")
		request := httptest.NewRequest(method, path, strings.NewReader("{}"))
		request.Header.Set("Authorization", "Bearer "+key)
		requests++ // each from an address of its own, or wrong keys would lock the rest out
		request.RemoteAddr = fmt.Sprintf("127.1.%d.%d:1", requests/256, requests%256)
		recorder := httptest.NewRecorder()
		handler.ServeHTTP(recorder, request)
		return recorder.Code
	}
	check := func(handler http.Handler, pattern string) {
		general := strings.Replace(pattern, "/c/{capability}", "", 1)
		allowed, listed := letIn[general]
		if !listed {
			t.Errorf("add %s to the table", general)
		}
		for kind, key := range credentials {
			want := 0
			switch {
			case strings.Contains(allowed, kind):
			case kind == "outside" && allowed == inScope && general == pattern: // no capability is named yet
			case allowed != theOwner && strings.Contains(anyKey, kind):
				want = http.StatusForbidden
			default:
				want = http.StatusUnauthorized
			}
			if got := status(handler, pattern, key); got != want && (want != 0 || got == http.StatusUnauthorized || got == http.StatusForbidden || got >= 429) {
				t.Errorf("%s with the %s key: status %d, want %d (0 is no refusal)", pattern, kind, got, want)
			}
		}
	}
	public, owned := s.Patterns()
	for _, pattern := range public {
		check(s, pattern)
	}
	for _, pattern := range owned {
		check(s.OwnerHandler(), pattern)
		if got := status(s, pattern, owner.Key); letIn[pattern] == theOwner && got != http.StatusNotFound {
			t.Errorf("%s on the public listener: status %d", pattern, got)
		}
	}
	if !strings.HasPrefix(owner.URL, "http://127.0.0.1:") {
		t.Errorf("the owner's listener is at %s", owner.URL)
	}
}
