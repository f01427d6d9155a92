package mcp

import (
	"bytes"
	"context"
	"crypto/rand"
	"net/http"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"relay/caller/api"
	"relay/internal/protocol"
	"relay/internal/wire"
)

const sessionHeader = "Mcp-Session-Id"

const argumentsPointer = "/params/arguments"

// Content is the arguments of a tool.
func Content() protocol.Content {
	return protocol.Content{Depth: 2, Placeholder: func(at jsontext.Pointer, kind jsontext.Kind) string {
		if at == argumentsPointer && kind == '{' {
			return "{}"
		}
		return ""
	}}
}

// HTTP serves MCP's streamable transport, and keeps nothing between calls.
// Its zero value works.
type HTTP struct {
	// underWay holds a context.CancelFunc for each callID.
	underWay sync.Map
}

type callID struct {
	owner, session string
	request        any
}

// Serve answers one request, whose body has been read, of the caller that owner stands for.
func (h *HTTP) Serve(w http.ResponseWriter, r *http.Request, sent *protocol.Message, owner string, config Config, capabilities []Capability) error {
	body := sent.Envelope
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
		return api.InvalidRequest.Errorf("the body is a batch").WithHint("send one message in each request")
	}
	life, end := context.WithCancel(r.Context())
	defer end()

	// Older clients cancel in a request of its own, which the library cannot
	// tie to the call unless it keeps sessions. A session's name is enough.
	message, _ := jsonrpc.DecodeMessage(body)
	request, isRequest := message.(*jsonrpc.Request)
	switch id := (callID{owner: owner, session: r.Header.Get(sessionHeader)}); {
	case !isRequest:
	case request.Method == "initialize":
		w.Header().Set(sessionHeader, rand.Text())
	case id.session == "":
	case request.Method == "tools/call":
		id.request = request.ID
		h.underWay.Store(id, end)
		defer h.underWay.Delete(id)
	case request.Method == "notifications/cancelled":
		var cancelled mcp.CancelledParams
		_ = wire.Unmarshal(request.Params, &cancelled)
		id.request, _ = jsonrpc.MakeID(cancelled.RequestID)
		if cancel, found := h.underWay.Load(id); found {
			cancel.(context.CancelFunc)()
		}
	}

	server := New(life, config)
	server.message = sent
	for _, c := range capabilities {
		server.Add(c)
	}
	// The key and the Origin check stand in for the library's guard, which
	// would refuse a proxy on the same computer.
	options := &mcp.StreamableHTTPOptions{Stateless: true, DisableLocalhostProtection: true, MaxRequestBodyBytes: -1}
	mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server.Server }, options).ServeHTTP(w, r)
	return nil
}
