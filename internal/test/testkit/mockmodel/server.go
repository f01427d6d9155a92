// Package mockmodel stands in for the model behind a real agent CLI. It gives
// scripted replies and records what it was sent, in one shape for every API.
package mockmodel

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Every successful reply reports this usage.
const (
	InputTokens  = 100
	OutputTokens = 10
)

// Reply is the model's answer to one request.
type Reply struct {
	text   string
	tool   string
	input  map[string]any
	status int
	stalls bool
	cut    bool
	once   bool
	decide func(Request) Reply
}

// Say answers with text, which ends the agent's turn.
func Say(text string) Reply { return Reply{text: text} }

// Call has the agent use a tool. Its next request carries the result.
func Call(tool string, input map[string]any) Reply { return Reply{tool: tool, input: input} }

// Fail answers with an HTTP error, as does every retry until the next Script.
func Fail(status int, message string) Reply { return Reply{status: status, text: message} }

// After has the model say text before it calls its tool.
func (r Reply) After(text string) Reply {
	r.text = text
	return r
}

// Cut has the model stop at its output limit.
func (r Reply) Cut() Reply {
	r.cut = true
	return r
}

// Once has a failure pass, so that the retry gets the next reply.
func (r Reply) Once() Reply {
	r.once = true
	return r
}

// Decide puts off the choice of reply until the request is known.
func Decide(decide func(Request) Reply) Reply { return Reply{decide: decide} }

// Stall never answers.
func Stall() Reply { return Reply{stalls: true} }

// api is one vendor's wire format.
type api interface {
	parse(body []byte) (Request, error)
	// stream sends a successful reply; n is unique to it, for making IDs.
	stream(w io.Writer, n int, reply Reply)
}

// Server is a running mock model.
type Server struct {
	// URL has no path; each API is at its vendor's usual one.
	URL string

	t        testing.TB
	mu       sync.Mutex
	script   []Reply
	failing  *Reply
	requests []Request
}

// Start serves until the test ends. A request beyond the script fails the
// test, and so does a reply that nothing asked for.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/responses", s.handler(responsesAPI{}))
	mux.Handle("POST /v1/chat/completions", s.handler(chatAPI{}))
	mux.Handle("POST /v1/messages", s.handler(messagesAPI{}))
	mux.Handle("POST /v1beta/models/", s.handler(geminiAPI{}))
	server := httptest.NewServer(mux)
	s.URL = server.URL
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
		if len(s.script) > 0 && !t.Failed() && !t.Skipped() {
			t.Errorf("the model was never asked for %+v", s.script)
		}
	})
	return s
}

// Script queues replies, one for each request to come.
func (s *Server) Script(replies ...Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script, s.failing = append(s.script, replies...), nil
}

// Requests returns what the model has been sent, oldest first.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Last returns the newest request, and insists that there is one.
func (s *Server) Last(t testing.TB) Request {
	t.Helper()
	requests := s.Requests()
	if len(requests) == 0 {
		t.Fatal("the model was never called")
	}
	return requests[len(requests)-1]
}

func (s *Server) handler(format api) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // The agent was stopped in mid-request.
		} else if strings.HasSuffix(r.URL.Path, ":countTokens") { // Gemini asks this about an image
			_, _ = io.WriteString(w, encode(object{"totalTokens": InputTokens}))
			return
		}
		request, err := format.parse(body)
		if err != nil {
			s.t.Errorf("unreadable request to %s: %v", r.URL.Path, err)
		}
		request.Body, request.Path, request.Header = string(body), r.URL.Path, r.Header
		if slices.Equal(request.Tools, []string{"session_title"}) { // grok asks at no fixed point of the script
			w.Header().Set("Content-Type", "text/event-stream")
			format.stream(w, 0, Say("A title"))
			return
		}
		n, reply := s.next(request)
		if reply.decide != nil {
			reply = reply.decide(request)
		}
		if reply.stalls {
			<-r.Context().Done()
			return
		}
		if reply.status != 0 {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(reply.status)
			_, _ = io.WriteString(w, encode(object{"type": "error", "error": object{"type": "api_error", "message": reply.text}}))
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		format.stream(w, n, reply)
	}
}

func (s *Server) next(request Request) (int, Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = append(s.requests, request)
	n := len(s.requests)
	if s.failing != nil {
		return n, *s.failing
	}
	if len(s.script) == 0 {
		s.t.Errorf("request %d to the model has no scripted reply: %.500s", n, request.Text(User))
		return n, Fail(http.StatusBadRequest, "no scripted reply")
	}
	reply := s.script[0]
	if s.script = s.script[1:]; reply.status != 0 && !reply.once {
		s.failing = &reply
	}
	return n, reply
}

type object = map[string]any

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// event sends a server-sent event whose data repeats its name as "type".
func event(w io.Writer, name string, data object) {
	data["type"] = name
	_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, encode(data))
}
