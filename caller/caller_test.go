package caller_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"relay/caller"
	"relay/internal/test/testkit"
	"relay/server"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// peer is a client and the relay that it calls.
type peer struct {
	*caller.Client
	mu       sync.Mutex
	requests []request
}

type request struct {
	*http.Request
	body string
}

// overrides answer in place of the relay, by method: GET is the card, POST a run.
type overrides map[string]http.HandlerFunc

// connect publishes script under a path prefix, and records what reaches it.
func connect(t *testing.T, script string, config caller.Config, instead overrides) *peer {
	t.Helper()
	relay, err := server.New(
		server.Config{AccessKey: testkit.Key, Log: slog.New(slog.DiscardHandler)},
		server.Capability{Name: "echo", Command: []string{testkit.Need(t, "sh"), "-c", script}, MaxRequestBytes: 1000},
	)
	if err != nil {
		t.Fatal(err)
	}
	p := new(peer)
	host := httptest.NewServer(http.StripPrefix("/team", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		p.mu.Lock()
		p.requests = append(p.requests, request{r.Clone(r.Context()), string(body)})
		p.mu.Unlock()
		r.Body = io.NopCloser(bytes.NewReader(body))
		if handle := instead[r.Method]; handle != nil {
			handle(w, r)
		} else {
			relay.ServeHTTP(w, r)
		}
	})))
	t.Cleanup(func() {
		_ = relay.Shutdown(t.Context())
		host.Close()
	})
	config.Target = host.URL + "/team/"
	if config.AccessKey == "" {
		config.AccessKey = testkit.Key
	}
	if p.Client, err = caller.New(config); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func (p *peer) seen() []request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

func (p *peer) ask(t *testing.T, request caller.Request) *caller.Reply {
	t.Helper()
	reply, err := p.Ask(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func answer(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func failure(t *testing.T, err error, code caller.Code, status int) *caller.Error {
	t.Helper()
	wrapped := fmt.Errorf("asking: %w", err)
	got, ok := errors.AsType[*caller.Error](wrapped)
	if !ok || !errors.Is(wrapped, code) || errors.Is(wrapped, caller.Code("OTHER")) || got.Status != status {
		t.Fatalf("want %s with status %d, got %#v", code, status, err)
	}
	return got
}

func TestRefusalsMatchTheirCodes(t *testing.T) {
	for _, c := range []struct {
		code    caller.Code
		status  int
		config  caller.Config
		request caller.Request
		// requests is 1 where the card alone shows that the call is hopeless.
		requests int
	}{
		{"UNAUTHORIZED", 401, caller.Config{AccessKey: "another-key-0123456789"}, caller.Request{}, 2},
		{"CONVERSATION_FORBIDDEN", 403, caller.Config{}, caller.Request{NewConversation: true}, 2},
		{"CONVERSATION_NOT_FOUND", 404, caller.Config{CallerID: "ann"}, caller.Request{ConversationID: "conv_a"}, 2},
		{"EXECUTION_FAILED", 500, caller.Config{ExpectAgent: "echo"}, caller.Request{}, 3},
		{"AGENT_MISMATCH", 409, caller.Config{ExpectAgent: "other"}, caller.Request{}, 1},
		{"REQUEST_TOO_LARGE", 413, caller.Config{}, caller.Request{Input: make([]byte, 1000)}, 1},
		{"INVALID_REQUEST", 400, caller.Config{}, caller.Request{NewConversation: true, ConversationID: "conv_a"}, 1},
	} {
		t.Run(string(c.code), func(t *testing.T) {
			p := connect(t, "exit 3", c.config, nil)
			_, err := p.Ask(t.Context(), c.request)
			if got := failure(t, err, c.code, c.status); got.Hint == "" || got.Retryable || len(p.seen()) != c.requests {
				t.Errorf("got %#v after %d requests", got, len(p.seen()))
			}
		})
	}
}

func TestTheCardIsFetchedOnceAndWithoutSecrets(t *testing.T) {
	p := connect(t, "cat", caller.Config{CallerID: "ann"}, nil)
	id := p.ask(t, caller.Request{Input: []byte("one"), NewConversation: true}).ConversationID
	if got := p.ask(t, caller.Request{Input: []byte("two"), ConversationID: id}); !strings.Contains(got.Result, "User: one") {
		t.Errorf("the follow-up saw %q", got.Result)
	}
	var got []string
	for _, r := range p.seen() {
		got = append(got, r.Method+"|"+r.Header.Get("Authorization")+"|"+r.Header.Get("X-Relay-Caller-Id"))
	}
	post, poll := "POST|Bearer "+testkit.Key+"|ann", "GET|Bearer "+testkit.Key+"|ann"
	if want := []string{"GET||", post, poll, post, poll}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestInputTravelsInItsShortestForm(t *testing.T) {
	for input, want := range map[string]string{
		"":               `{"input":""}`,
		"<é&😀\u2028/\">": "{\"input\":\"<é&😀\u2028/\\\">\"}",
		"a\xff\x00\n":    `{"input_base64":"Yf8ACg=="}`,
	} {
		t.Run(want, func(t *testing.T) {
			p := connect(t, "cat", caller.Config{}, nil)
			reply := p.ask(t, caller.Request{Input: []byte(input)})
			// 0.1 reads a body without a length as empty.
			if sent := p.seen()[1]; sent.body != want || sent.ContentLength != int64(len(want)) {
				t.Errorf("sent %q with length %d", sent.body, sent.ContentLength)
			}
			if reply.Result != input && string(reply.ResultBase64) != input {
				t.Errorf("the echo is %+v", reply)
			}
		})
	}
}

func TestTheLargestAnswerFitsThoughEveryByteIsEscaped(t *testing.T) {
	p := connect(t, `printf '\377'; head -c 1048575 /dev/zero`, caller.Config{}, nil)
	if got := len(p.ask(t, caller.Request{}).ResultBase64); got != 1<<20 {
		t.Errorf("got %d bytes", got)
	}
}

func TestBadReplies(t *testing.T) {
	endless := func(w http.ResponseWriter, _ *http.Request) {
		spaces := bytes.Repeat([]byte(" "), 64<<10)
		for _, err := io.WriteString(w, `{"result":""}`); err == nil; {
			_, err = w.Write(spaces)
		}
	}
	for _, c := range []struct {
		name, method string
		handler      http.HandlerFunc
		code         caller.Code
		status       int
		retryable    bool
	}{
		{"card is a page", "GET", answer(200, "<html>"), "INVALID_AGENT_CARD", 0, false},
		{"card has no name", "GET", answer(200, `{"limits":{"execution_timeout_seconds":1}}`), "INVALID_AGENT_CARD", 0, false},
		{"card has no time limit", "GET", answer(200, `{"name":"a"}`), "INVALID_AGENT_CARD", 0, false},
		{"card never ends", "GET", endless, "INVALID_AGENT_CARD", 0, false},
		{"card is cut short", "GET", answer(200, "{", "Content-Length", "9"), "CONNECTION_ERROR", 0, true},
		{"empty", "POST", answer(200, ""), "INVALID_RESPONSE", 0, false},
		{"no result", "POST", answer(200, `{"capability":"a"}`), "INVALID_RESPONSE", 0, false},
		{"result is a number", "POST", answer(200, `{"result":1}`), "INVALID_RESPONSE", 0, false},
		{"never ends", "POST", endless, "INVALID_RESPONSE", 0, false},
		{"cut short", "POST", answer(200, "{", "Content-Length", "9"), "CONNECTION_ERROR", 0, false},
		{"a proxy's page", "POST", answer(502, "<html>"), "HTTP_ERROR", 502, false},
		{"another API's error", "POST", answer(400, `{"error":"no"}`), "HTTP_ERROR", 400, false},
		{"error without a code", "POST", answer(400, `{"error":{}}`), "HTTP_ERROR", 400, false},
		{"redirect loop", "POST", answer(307, "", "Location", "/team/v1/invoke"), "HTTP_ERROR", 307, false},
		{"a later version's code", "POST", answer(418, `{"error":{"code":"NEW","hint":"h","retryable":true}}`), "NEW", 418, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			// With a card that lists no features, a lost request is not sent again.
			instead := overrides{"GET": answer(200, `{"name":"a","limits":{"execution_timeout_seconds":1}}`)}
			instead[c.method] = c.handler
			_, err := connect(t, "cat", caller.Config{}, instead).Ask(t.Context(), caller.Request{})
			if got := failure(t, err, c.code, c.status); got.Retryable != c.retryable || got.Hint == "" {
				t.Errorf("got %#v", got)
			}
		})
	}
}

func TestARefusalKeepsRetryAfterButNotAnEchoedKey(t *testing.T) {
	busy := answer(429, `{"error":{"code":"BUSY","message":"not now, `+testkit.Key+`"}}`, "Retry-After", "7")
	_, err := connect(t, "cat", caller.Config{}, overrides{"POST": busy}).Ask(t.Context(), caller.Request{})
	if got := failure(t, err, "BUSY", 429); got.RetryAfter != 7 || !got.Retryable || strings.Contains(got.Message, testkit.Key) {
		t.Errorf("got %#v", got)
	}
}

func TestEndingTheContextHangsUp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	p := connect(t, "cat", caller.Config{}, overrides{"POST": func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}})
	_, err := p.Ask(ctx, caller.Request{})
	if failure(t, err, "CANCELLED", 0).Retryable {
		t.Error("retryable, though the command may have run")
	}
}

func TestNewRefusesABadTargetWithoutRepeatingIt(t *testing.T) {
	for _, target := range []string{
		"", "secret", "127.0.0.1:8787/secret", "ftp://127.0.0.1/secret", "http:///secret", "http://127.0.0.1:0", "http://127.0.0.1:65536",
		"http://ann:secret@127.0.0.1", "http://127.0.0.1?secret", "http://127.0.0.1#secret", "http://127.0.0.1:x#secret",
	} {
		t.Run(target, func(t *testing.T) {
			_, err := caller.New(caller.Config{Target: target, AccessKey: testkit.Key})
			if got := failure(t, err, "INVALID_TARGET", 0); strings.Contains(got.Message+got.Hint, "secret") {
				t.Errorf("got %#v", got)
			}
		})
	}
}
