package testkit

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"
)

// Legacy stands in for an open-agent-relay 0.1 server named "legacy". Like the
// original, it ignores what it does not know, reads a chunked body as empty,
// and sends no run IDs, hints or Retry-After. It has no page, and enforces
// neither a time limit nor a number of slots. Set its fields, then call Start.
type Legacy struct {
	// Command plays the published command. The default echoes its input.
	Command func(stdin string) (stdout string, err error)
	// Prefix is the path that a reverse proxy would put it under.
	Prefix string
	// Timeout is the card's execution timeout in seconds, 600 by default.
	Timeout float64
	// URL is set by Start, and includes Prefix.
	URL string

	mu            sync.Mutex
	requests      []LegacyRequest
	conversations map[string]*legacyConversation
}

// LegacyRequest is a request as it arrived.
type LegacyRequest struct {
	Method, Path string
	Header       http.Header
	Body         string
}

type legacyConversation struct {
	caller  string
	turn    sync.Mutex
	history string
}

const (
	legacyMaxBytes   = 1 << 20
	legacyMaxHistory = 65536
)

// Start serves on loopback, with Key as the key, until the test ends.
func (l *Legacy) Start(t testing.TB) *Legacy {
	t.Helper()
	l.conversations = map[string]*legacyConversation{}
	server := httptest.NewServer(http.HandlerFunc(l.serve))
	t.Cleanup(server.Close)
	l.URL = server.URL + l.Prefix
	return l
}

// Requests returns everything received so far.
func (l *Legacy) Requests() []LegacyRequest {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.requests)
}

func (l *Legacy) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	l.mu.Lock()
	l.requests = append(l.requests, LegacyRequest{r.Method, r.URL.Path, r.Header.Clone(), string(body)})
	l.mu.Unlock()
	if r.ContentLength < 0 {
		body = nil
	}

	status, reply := legacyError(http.StatusNotFound, "NOT_FOUND")
	switch r.Method + " " + r.URL.Path {
	case "GET " + l.Prefix + "/healthz":
		status, reply = http.StatusOK, Object{"status": "ok"}
	case "GET " + l.Prefix + "/.well-known/agent-card.json":
		status, reply = http.StatusOK, Object{
			"name": "legacy", "description": "",
			"transport": "openagentrelay-direct-v1", "authentication": "bearer", "sessions": "relay-managed",
			"limits": Object{
				"execution_timeout_seconds": cmp.Or(l.Timeout, 600),
				"max_request_bytes":         legacyMaxBytes,
				"max_output_bytes":          legacyMaxBytes,
			},
		}
	case "POST " + l.Prefix + "/v1/invoke":
		status, reply = l.invoke(r.Header, body)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reply)
}

func (l *Legacy) invoke(header http.Header, body []byte) (int, Object) {
	var request struct {
		Input json.RawMessage `json:"input"`
		New   bool            `json:"new_conversation"`
		ID    string          `json:"conversation_id"`
	}
	switch {
	case header.Get("Authorization") != "Bearer "+Key:
		return legacyError(http.StatusUnauthorized, "UNAUTHORIZED")
	case len(body) > legacyMaxBytes:
		return legacyError(http.StatusRequestEntityTooLarge, "REQUEST_TOO_LARGE")
	case !utf8.Valid(body) || !json.Valid(body):
		return legacyError(http.StatusBadRequest, "INVALID_JSON")
	case json.Unmarshal(body, &request) != nil, request.Input == nil, request.New && request.ID != "":
		return legacyError(http.StatusBadRequest, "INVALID_REQUEST")
	}
	// Only a JSON string replaces the JSON text.
	input := string(request.Input)
	_ = json.Unmarshal(request.Input, &input)
	if !request.New && request.ID == "" {
		return l.run(input)
	}
	return l.converse(header.Get("X-Relay-Caller-Id"), request.ID, input)
}

// converse runs one turn; an empty id begins a conversation.
func (l *Legacy) converse(caller, id, input string) (int, Object) {
	l.mu.Lock()
	c := l.conversations[id]
	l.mu.Unlock()
	if id == "" {
		id, c = "conv_"+rand.Text(), &legacyConversation{caller: caller}
	}
	switch {
	case caller == "", utf8.RuneCountInString(caller) > 256, c != nil && c.caller != caller:
		return legacyError(http.StatusForbidden, "CONVERSATION_FORBIDDEN")
	case c == nil:
		return legacyError(http.StatusNotFound, "CONVERSATION_NOT_FOUND")
	}

	c.turn.Lock()
	defer c.turn.Unlock()
	stdin := input
	if c.history != "" {
		stdin = "Continue this conversation.\n\n" + c.history + "User: " + input
	}
	status, reply := l.run(stdin)
	if status == http.StatusOK {
		history := []rune(c.history + "User: " + input + "\n\nAssistant: " + reply.Text("result") + "\n\n")
		c.history = string(history[max(0, len(history)-legacyMaxHistory):])
		l.mu.Lock()
		l.conversations[id] = c
		l.mu.Unlock()
		reply["conversation_id"] = id
	}
	return status, reply
}

func (l *Legacy) run(stdin string) (int, Object) {
	stdout := stdin
	if l.Command != nil {
		var err error
		if stdout, err = l.Command(stdin); err != nil {
			return legacyError(http.StatusInternalServerError, "EXECUTION_FAILED")
		}
	}
	if len(stdout) > legacyMaxBytes {
		return legacyError(http.StatusBadGateway, "OUTPUT_TOO_LARGE")
	}
	return http.StatusOK, Object{"capability": "legacy", "result": strings.TrimSpace(stdout)}
}

func legacyError(status int, code string) (int, Object) {
	return status, Object{"error": Object{"code": code, "message": "legacy server: " + http.StatusText(status)}}
}
