package server

import (
	"bytes"
	"encoding/base64"
	"io"
	"net/http"
	"strings"
	"unicode/utf8"

	"relay/caller/api"
	"relay/internal/protocol/a2a"
	"relay/internal/protocol/mcp"
)

const (
	// envelopeBytes allows for the JSON-RPC around a request.
	envelopeBytes = 16 << 10
	// maxInlineFileBytes bounds the files of an A2A message, which are held in memory.
	maxInlineFileBytes = 16 << 20
)

func (s *Server) serveA2A(w http.ResponseWriter, r *http.Request, v visit) error {
	door := &a2a.Handler{
		Session: v.session(), URL: s.dialledURL(r),
		OnRefusal: func(err error) { s.noteRefusal(v, r.Pattern, err) },
	}
	limit := v.MaxRequestBytes + envelopeBytes
	if v.Files {
		if r.ContentLength < 0 || r.ContentLength > int64(limit) {
			release, err := occupy(v.uploads, "uploads")
			if err != nil {
				return err
			}
			defer release()
		}
		door.Files, limit = v.area, limit+base64.StdEncoding.EncodedLen(min(v.MaxFileBytes, maxInlineFileBytes))
	}
	return s.throughDoor(w, r, limit, func(w http.ResponseWriter, r *http.Request, body []byte) error {
		door.Serve(w, r, body)
		return nil
	})
}

// throughDoor puts a library's handler under relay's limits of size, number and time.
func (s *Server) throughDoor(w http.ResponseWriter, r *http.Request, limit int, serve func(http.ResponseWriter, *http.Request, []byte) error) error {
	release, err := occupy(s.doorCalls, "A2A and MCP calls")
	if err != nil {
		return err
	}
	defer release()
	body, err := readBody(r.Body, r.ContentLength, limit)
	if err != nil {
		return err
	}
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	// The libraries would alter it silently.
	if !utf8.Valid(body) {
		return api.InvalidJSON.Errorf("the body is not UTF-8").WithHint("send other bytes as a file")
	}
	r = new(*r)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return serve(pacedWriter{w}, r, body)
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
		capabilities = append(capabilities, mcp.Capability{Card: s.cardOf(e), Runs: mcp.Local{Session: e.engine.As(v.caller)}})
	}
	return s.throughDoor(w, r, limit+envelopeBytes, func(w http.ResponseWriter, r *http.Request, body []byte) error {
		config := mcp.Config{Patience: s.config.MCPWait, OnRefusal: func(err error) { s.noteRefusal(v, r.Pattern, err) }}
		return s.mcp.Serve(w, r, body, v.caller.ID, config, capabilities)
	})
}
