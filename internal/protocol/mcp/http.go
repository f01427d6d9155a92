package mcp

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"net/http"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"relay/caller/api"
	"relay/internal/protocol"
	"relay/internal/wire"
)

const (
	sessionHeader = "Mcp-Session-Id"
	versionHeader = "Mcp-Protocol-Version"
	// statelessVersion is the first in which closing a request cancels it, and a server sends no requests.
	statelessVersion = "2026-07-28"
	// cancelGrace is how long after dropping a call its client can still cancel it.
	cancelGrace = 30 * time.Second
)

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
	// underWay holds a *context.CancelFunc for each callID.
	underWay sync.Map
}

// callID is a digest, as its parts are the caller's to choose.
func callID(owner, session string, request jsonrpc.ID) [sha256.Size]byte {
	return sha256.Sum256(wire.Marshal([]any{owner, session, request.Raw()}))
}

// Serve answers one request, whose body has been read, of the caller that owner stands for.
func (h *HTTP) Serve(w http.ResponseWriter, r *http.Request, sent *protocol.Message, owner string, config Config, capabilities []Capability) error {
	body := sent.Envelope
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("[")) {
		return api.InvalidRequest.Errorf("the body is a batch").WithHint("send one message in each request")
	}
	life, end := context.WithCancel(r.Context())
	defer end()
	server := New(life, config)
	server.message = sent
	cancelled, cancel := context.WithCancel(context.Background())
	if r.Header.Get(versionHeader) < statelessVersion {
		server.cancelled = cancelled
	}
	stop := context.CancelFunc(func() { cancel(); end() })

	// Older clients cancel in a request of its own, which the library cannot
	// tie to the call unless it keeps sessions. A session's name is enough.
	message, _ := jsonrpc.DecodeMessage(body)
	request, isRequest := message.(*jsonrpc.Request)
	switch session := r.Header.Get(sessionHeader); {
	case !isRequest:
	case request.Method == "initialize":
		w.Header().Set(sessionHeader, rand.Text())
	case session == "":
	case request.Method == "tools/call":
		id := callID(owner, session, request.ID)
		h.underWay.Store(id, &stop)
		defer func() {
			if forget := func() { h.underWay.CompareAndDelete(id, &stop) }; r.Context().Err() != nil && server.startedAt.Len() > 0 {
				time.AfterFunc(cancelGrace, forget)
			} else {
				forget()
			}
		}()
	case request.Method == "notifications/cancelled":
		var notice mcp.CancelledParams
		_ = wire.Unmarshal(request.Params, &notice)
		id, _ := jsonrpc.MakeID(notice.RequestID)
		if stop, found := h.underWay.Load(callID(owner, session, id)); found {
			(*stop.(*context.CancelFunc))()
		}
	}

	for _, c := range capabilities {
		server.Add(c)
	}
	// The key and the Origin check stand in for the library's guard, which
	// would refuse a proxy on the same computer.
	options := &mcp.StreamableHTTPOptions{Stateless: true, DisableLocalhostProtection: true, MaxRequestBodyBytes: -1}
	mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server.Server }, options).ServeHTTP(w, r)
	return nil
}
