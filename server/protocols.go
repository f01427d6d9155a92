package server

import (
	"bytes"
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"relay/caller/api"
	"relay/internal/guide"
	"relay/internal/protocol"
	"relay/internal/protocol/a2a"
	"relay/internal/protocol/mcp"
	"relay/internal/wire"
)

const (
	// envelopeBytes allows for the JSON-RPC around a request.
	envelopeBytes = 16 << 10
	// maxInlineFileBytes bounds the files of an A2A message, which are held in memory.
	maxInlineFileBytes = 16 << 20
)

func (s *Server) serveA2A(w http.ResponseWriter, r *http.Request, v visit) error {
	handler := &a2a.Handler{
		Session: v.session(), URL: s.dialledURL(r), Replies: v.reply, TakesParams: len(v.Params) > 0,
		OnRefusal: func(err error) { s.noteRefusal(v, r.Pattern, err) },
	}
	s.traffic.bodies.fit(v.MaxRequestBytes)
	limit := v.MaxRequestBytes + envelopeBytes
	if v.Files {
		handler.Files, limit = v.Area, limit+base64.StdEncoding.EncodedLen(min(v.MaxFileBytes, maxInlineFileBytes))
	}
	return v.serveRPC(r, limit, a2a.Content(), func(r *http.Request, message *protocol.Message) error {
		handler.Serve(w, r, message)
		return nil
	})
}

// serveRPC puts a library's handler under relay's limits of size and number.
func (v visit) serveRPC(r *http.Request, limit int, content protocol.Content, serve func(*http.Request, *protocol.Message) error) error {
	release, err := v.traffic.places.take(v.caller, placeKind{what: "A2A and MCP calls"}, maxOpenCalls)
	if err != nil {
		return err
	}
	defer release()
	held, envelope := v.traffic.bodies.leaseTo(v.caller), v.traffic.envelopes.leaseTo(v.caller)
	defer held.release()
	defer envelope.release()
	body, err := readBody(r.Context(), r.Body, r.ContentLength, limit, held)
	if err != nil {
		return err
	}
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	// The libraries would alter it silently.
	if !utf8.Valid(body) {
		return api.InvalidJSON.Errorf("the body is not UTF-8").WithHint("send other bytes as a file")
	}
	message, err := protocol.Split(body, content)
	if err != nil {
		return err
	}
	if err := envelope.grow(r.Context(), message.Weight); err != nil {
		return err
	}
	message.OnRelease = held.release
	r = new(*r)
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(message.Envelope)), int64(len(message.Envelope))
	return serve(r, message)
}

// serveMCP offers the capability in the path, or all that the key is for.
func (s *Server) serveMCP(w http.ResponseWriter, r *http.Request, v visit) error {
	if origin := r.Header.Get("Origin"); origin != "" && !strings.HasPrefix(s.dialledURL(r)+"/", origin+"/") {
		return api.Denied.Errorf("a web page from another origin may not call this relay").WithHint("call it from a program, which sends no Origin header")
	}
	offered, err := s.offeredTo(v)
	if err != nil {
		return err
	}
	var capabilities []mcp.Capability
	limit := 0
	for _, e := range offered {
		limit = max(limit, e.MaxRequestBytes)
		s.traffic.bodies.fit(e.MaxRequestBytes)
		s.traffic.replies.fit(e.MaxOutputBytes)
		address := s.dialledURL(r)
		if v.Capability == nil {
			address += wire.CapabilityPrefix + url.PathEscape(e.Name)
		}
		capabilities = append(capabilities, mcp.Capability{
			Card: s.cardOf(e), Runs: mcp.Local{Session: e.Engine.As(v.caller)}, URL: address, Flags: guide.Flags(address, s.Pin()),
		})
	}
	return v.serveRPC(r, limit+envelopeBytes, mcp.Content(), func(r *http.Request, message *protocol.Message) error {
		config := mcp.Config{Patience: s.config.MCPWait, Replies: v.reply, OnRefusal: func(err error) { s.noteRefusal(v, r.Pattern, err) }}
		return s.mcp.Serve(w, r, message, v.caller.ID, config, capabilities)
	})
}
