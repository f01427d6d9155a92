package server_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"relay/internal/test/testkit"
	"relay/server"
)

func TestTheOpenAPIDocumentFitsTheRoutesAndReplies(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{Files: true, MaxQueue: 1, ShareStderr: true, Command: sh(`echo x >"$RELAY_OUTPUT_DIR/made"; echo note >&2; ` + obey)})
	doc, err := openapi3.NewLoader().LoadFromData([]byte(r.send(t, r.head("GET /openapi.json")).body))
	must(t, err)
	must(t, doc.Validate(t.Context()))
	if doc.Servers[0].URL != "http://"+r.address {
		t.Errorf("the server is %s", doc.Servers[0].URL)
	}
	// Callers must allow for new fields, but the document may not lag behind.
	for _, schema := range doc.Components.Schemas {
		if schema.Value.AdditionalProperties.Has == nil {
			schema.Value.AdditionalProperties.Has = new(false)
		}
	}
	untried := map[string]*openapi3.Operation{}
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			untried[method+" "+path] = operation
		}
	}
	operations := maps.Clone(untried)
	public, _ := r.server.Patterns()
	for _, pattern := range public {
		forBrowsersOrRefused := slices.Contains([]string{"GET /page/{file}", "POST /page/markdown", "GET /mcp", "DELETE /mcp"}, pattern)
		withSlash := strings.HasSuffix(pattern, "/{$}") // the page, or another spelling of a route
		if operations[strings.Replace(pattern, "...", "", 1)] == nil && !forBrowsersOrRefused && !withSlash && !strings.Contains(pattern, "/c/") {
			t.Errorf("the document lacks %s", pattern)
		}
	}

	id := "unknown"
	try := func(route, body string, status int) (object testkit.Object) {
		t.Helper()
		delete(untried, route)
		line := strings.NewReplacer("{id}", id, "{name}", "made", "{action}", "who").Replace(route)
		got := r.send(t, r.head(line, length(len(body)), "Content-Type: application/json", "Accept: */*")+body)
		described := operations[route].Responses.Status(status)
		if status >= 400 {
			described = operations[route].Responses.Default()
		}
		media := described.Value.Content.Get(got.header.Get("Content-Type"))
		if got.status != status || media == nil {
			t.Fatalf("%s: %d %s %s", route, got.status, got.header, got.body)
		}
		if media.Schema.Value.Type.Is("object") {
			object = testkit.Decode(t, got.body)
			if err := media.Schema.Value.VisitJSON(map[string]any(object)); err != nil {
				t.Errorf("%s: %v", route, err)
			}
		}
		return object
	}
	try("GET /v1/runs/{id}", "", 404)
	try("POST /v1/invoke", ask("fail"), 500)
	try("POST /v1/invoke", `{"input_base64":"/w=="}`, 200)
	id = try("POST /v1/invoke", first("hi"), 200).Text("run_id")
	try("POST /a2a", `{"jsonrpc":"2.0","id":1,"method":"ListTasks","params":{}}`, 200)
	try("POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`, 200)
	try("POST /v1/base", `{"commits":[]}`, 400)
	try("POST /v1/room/{action}", "", 404)
	try("GET /download", "", 404) // a program that embeds the server keeps its binary to itself
	try("POST /v1/runs", ask("hi"), 202)
	for route := range operations {
		if route == "GET /v1/conversations/{id}" || route == "GET /download" {
			continue // tried apart
		} else if untried[route] != nil && !strings.HasPrefix(route, "DELETE") || strings.HasPrefix(route, "GET") {
			try(route, "", 200)
		}
	}
	conversation := try("GET /v1/runs/{id}", "", 200).Text("conversation_id")
	try("DELETE /v1/runs/{id}", "", 200)
	id = conversation
	try("GET /v1/conversations/{id}", "", 200)
	try("DELETE /v1/conversations/{id}", "", 200)
}
