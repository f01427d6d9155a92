package server_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"relay/internal/test/testkit"
	"relay/server"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience only matters when a test fails.
const patience = 2 * time.Minute

// obey echoes its input, whose last word may tell it to wait or to fail first.
const obey = `in=$(cat); case $in in *hold) ` + testkit.Hold + `;; *fail) exit 3;; esac; printf %s "$in"`

func sh(script string) []string { return []string{"sh", "-c", script} }

// relay is a running server as one caller sees it. Copies are other callers.
type relay struct {
	testkit.Workdir
	server                  *server.Server
	log                     *testkit.Buffer
	dial                    func() (net.Conn, error)
	address                 string
	authorization, callerID string
}

// start serves capability (obey by default) on loopback, or on pipes if given.
func start(t *testing.T, capability server.Capability, memory ...*pipes) relay {
	t.Helper()
	capability.Dir = t.TempDir()
	if capability.Command == nil {
		capability.Command = sh(obey)
	}
	testkit.Need(t, capability.Command[0])
	log := new(testkit.Buffer)
	s, err := server.New(server.Config{AccessKey: testkit.Key, Log: slog.New(slog.NewTextHandler(log, nil))}, capability)
	must(t, err)
	r := relay{Workdir: testkit.Workdir(capability.Dir), server: s, log: log, authorization: "Bearer " + testkit.Key, callerID: "ann"}
	var listener net.Listener
	if len(memory) > 0 {
		listener, r.dial = memory[0], memory[0].dial
	} else {
		listener, err = net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		r.dial = func() (net.Conn, error) { return net.Dial("tcp", listener.Addr().String()) }
	}
	r.address = listener.Addr().String()
	served := background(func() error { return s.Serve(listener) })
	t.Cleanup(func() {
		// t.Context has ended by now, so running work is stopped at once.
		must(t, s.Shutdown(t.Context()))
		must(t, <-served)
	})
	return r
}

func (r relay) as(callerID string) relay           { r.callerID = callerID; return r }
func (r relay) bearing(authorization string) relay { r.authorization = authorization; return r }

// elsewhere calls from a second loopback address, which macOS lacks.
func (r relay) elsewhere(t *testing.T) relay {
	t.Helper()
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 2)}}
	r.dial = func() (net.Conn, error) { return dialer.Dial("tcp", r.address) }
	conn, err := r.dial()
	if err != nil {
		testkit.Lacking(t, "cannot dial from 127.0.0.2: "+err.Error())
	}
	conn.Close()
	return r
}

// head is a request up to the blank line.
func (r relay) head(route string, headers ...string) string {
	lines := []string{route + " HTTP/1.1", "Host: " + r.address}
	if r.authorization != "" {
		lines = append(lines, "Authorization: "+r.authorization)
	}
	if r.callerID != "" {
		lines = append(lines, "X-Relay-Caller-Id: "+r.callerID)
	}
	return strings.Join(append(lines, headers...), "\r\n") + "\r\n\r\n"
}

const invoke = "POST /v1/invoke"

func length(n int) string { return "Content-Length: " + strconv.Itoa(n) }

func (r relay) request(body string, headers ...string) string {
	return r.head(invoke, append(headers, length(len(body)))...) + body
}

func chunked(chunks ...string) string {
	var body strings.Builder
	for _, chunk := range append(chunks, "") {
		fmt.Fprintf(&body, "%x\r\n%s\r\n", len(chunk), chunk)
	}
	return body.String()
}

// open sends all of raw on a new connection, and reads nothing yet.
func (r relay) open(t *testing.T, raw string) net.Conn {
	t.Helper()
	conn, err := r.dial()
	must(t, err)
	context.AfterFunc(t.Context(), func() { conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	if raw != "" {
		_, err = io.WriteString(conn, raw)
		must(t, err)
	}
	return conn
}

func (r relay) send(t *testing.T, raw string) reply {
	t.Helper()
	conn := r.open(t, raw)
	defer conn.Close()
	return receive(conn)
}

func (r relay) post(t *testing.T, body string) reply {
	t.Helper()
	return r.send(t, r.request(body))
}

// Bodies, for inputs that Go and JSON quote alike.
func ask(input string) string   { return fmt.Sprintf(`{"input":%q}`, input) }
func first(input string) string { return fmt.Sprintf(`{"input":%q,"new_conversation":true}`, input) }
func next(id, input string) string {
	return fmt.Sprintf(`{"input":%q,"conversation_id":%q}`, input, id)
}

// begin returns the ID of a new conversation.
func (r relay) begin(t *testing.T, input string) string {
	t.Helper()
	return r.post(t, first(input)).ok(t).Text("conversation_id")
}

type reply struct {
	status int
	header http.Header
	body   string
	err    error
}

func receive(conn net.Conn) reply {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return reply{err: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(body), err}
}

func (r reply) object(t *testing.T, status int) testkit.Object {
	t.Helper()
	if r.err != nil || r.status != status || !strings.HasPrefix(r.header.Get("Content-Type"), "application/json") {
		t.Fatalf("want JSON with status %d, got %d (%v): %.500s", status, r.status, r.err, r.body)
	}
	return testkit.Decode(t, r.body)
}

func (r reply) ok(t *testing.T) testkit.Object {
	t.Helper()
	return r.object(t, http.StatusOK)
}

// fails also checks what holds for every error, such as Retry-After on a 429.
func (r reply) fails(t *testing.T, status int, code string) testkit.Object {
	t.Helper()
	failure := r.object(t, status).Object("error")
	if failure.Text("code") != code || failure.Text("message") == "" || failure.Text("hint") == "" || failure["retryable"] == nil {
		t.Fatalf("want %s with message, hint and retryable, got %.500s", code, r.body)
	}
	if seconds, _ := strconv.Atoi(r.header.Get("Retry-After")); status == http.StatusTooManyRequests && seconds < 1 {
		t.Errorf("%s has Retry-After %q", code, r.header.Get("Retry-After"))
	}
	return failure
}

// has insists on the fields of want, a JSON object. Null stands for absent.
func has(t *testing.T, got testkit.Object, want string) {
	t.Helper()
	for field, value := range testkit.Decode(t, want) {
		g, _ := json.Marshal(got[field])
		if w, _ := json.Marshal(value); string(g) != string(w) {
			t.Errorf("%s = %.500s, want %s", field, g, w)
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func background[T any](f func() T) <-chan T {
	result := make(chan T, 1)
	go func() { result <- f() }()
	return result
}
