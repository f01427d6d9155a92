package testkit

import (
	"encoding/json"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

var servingLine = regexp.MustCompile(`(?m)^Serving .* on (https?://\S+)\n`)

// Relay is a running `relay serve`.
type Relay struct {
	*Process
	URL string
}

// Serve runs `relay serve` with args on a free loopback port.
func Serve(t testing.TB, args ...string) *Relay {
	t.Helper()
	return StartRelay(t, Command(t, append([]string{"serve", "--port", "0"}, args...)...))
}

// StartRelay starts a prepared `relay serve` and waits until it listens.
func StartRelay(t testing.TB, cmd *exec.Cmd) *Relay {
	t.Helper()
	r := &Relay{Process: Start(t, cmd)}
	Eventually(t, "relay listens", func() bool {
		exited := r.Exited()
		if match := servingLine.FindStringSubmatch(r.Stdout.String()); match != nil {
			r.URL = match[1]
		} else if exited {
			t.Fatalf("relay serve ended: %s", r.Stderr)
		}
		return r.URL != ""
	})
	t.Cleanup(func() {
		// Two different signals, as two of a kind may arrive as one.
		r.Signal(t, syscall.SIGTERM)
		r.Signal(t, syscall.SIGINT)
		if log := r.Wait(t).Stderr; strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
			t.Errorf("relay serve crashed:\n%s", log)
		}
	})
	return r
}

// Caller prepares a calling command aimed at this relay, as one fixed caller.
func (r *Relay) Caller(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	cmd := Command(t, args...)
	cmd.Env = append(cmd.Env, "RELAY_TARGET="+r.URL, "RELAY_CALLER_ID=tester")
	return cmd
}

// Call runs a calling command, such as "ask", "--json", "hello".
func (r *Relay) Call(t testing.TB, args ...string) Result {
	t.Helper()
	return Run(t, r.Caller(t, args...))
}

// Object is a decoded JSON object.
type Object map[string]any

// Text returns a string field, or "" if there is none.
func (o Object) Text(field string) string {
	text, _ := o[field].(string)
	return text
}

// Object returns a nested object, or nil if there is none.
func (o Object) Object(field string) Object {
	nested, _ := o[field].(map[string]any)
	return nested
}

// List returns an array of objects, or nil if there is none.
func (o Object) List(field string) (objects []Object) {
	items, _ := o[field].([]any)
	for _, item := range items {
		object, _ := item.(map[string]any)
		objects = append(objects, object)
	}
	return objects
}

// Decode insists that text is exactly one JSON object.
func Decode(t testing.TB, text string) Object {
	t.Helper()
	var object Object
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		t.Fatalf("not one JSON object (%v): %.2000s", err, text)
	}
	return object
}

// Reply insists on a success under --json and returns its object.
func (r Result) Reply(t testing.TB) Object {
	t.Helper()
	if r.Code != 0 || r.Stderr != "" {
		t.Fatalf("want exit 0 and no stderr, got exit %d: %.2000s", r.Code, r.Stderr)
	}
	return Decode(t, r.Stdout)
}

// Failure insists on a JSON failure with this exit status and error code, and
// returns its "error" object.
func (r Result) Failure(t testing.TB, exit int, code string) Object {
	t.Helper()
	if r.Code != exit || r.Stdout != "" {
		t.Fatalf("want exit %d and no stdout, got exit %d\nstdout: %.2000s\nstderr: %.2000s", exit, r.Code, r.Stdout, r.Stderr)
	}
	failure := Decode(t, r.Stderr).Object("error")
	if failure.Text("code") != code {
		t.Fatalf("want %s, got %.2000s", code, r.Stderr)
	}
	return failure
}
