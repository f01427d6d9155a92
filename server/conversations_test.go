package server_test

import (
	"strings"
	"testing"

	"relay/internal/test/testkit"
	"relay/server"
)

func TestConversationsComeInPages(t *testing.T) {
	t.Parallel()
	r := start(t, server.Capability{})
	r.begin(t, "a")
	gone := r.begin(t, "b")
	r.begin(t, "c")
	r.begin(t, "d")
	var titles []string
	page := func(query string) string {
		reply := testkit.Decode(t, r.send(t, r.head("GET /v1/conversations?"+query)).body)
		for _, one := range reply.List("conversations") {
			titles = append(titles, one.Text("title"))
		}
		return reply.Text("next_cursor")
	}
	cursor := page("limit=2")
	r.begin(t, "e")
	r.send(t, r.head("DELETE /v1/conversations/"+gone))
	if last := page("cursor=" + cursor); last != "" || strings.Join(titles, "") != "dca" {
		t.Errorf("got %v, and then the cursor %q", titles, last)
	}
	for _, bad := range []string{"?limit=0", "?limit=x", "?cursor=x", "/" + gone + "?cursor=x"} {
		r.send(t, r.head("GET /v1/conversations"+bad)).fails(t, 400, "INVALID_REQUEST")
	}
}
