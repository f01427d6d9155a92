// Package fairness_test checks, on the real binary, that one caller's excess
// falls on that caller, and that a relay keeps no more than it should.
package fairness_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// holder is whoever has a named key. It outlives restarts of the relay.
type holder struct {
	t     *testing.T
	relay *testkit.Relay
	key   string
}

func invite(t *testing.T, relay *testkit.Relay, name string, flags ...string) holder {
	t.Helper()
	return holder{t, relay, testkit.LinkKey(relay.Invite(t, name, flags...).URL)}
}

// call runs a calling command with the holder's link.
func (h holder) call(args ...string) testkit.Result {
	h.t.Helper()
	return h.relay.At(h.relay.URL+"/#key="+h.key).Call(h.t, append(args, "--json")...)
}

// open sends a request, and leaves its response unread.
func (h holder) open(method, path, body string, headers ...string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(h.t.Context(), method, h.relay.URL+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Authorization": {"Bearer " + h.key}}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	return http.DefaultClient.Do(request)
}

func (h holder) send(method, path, body string, headers ...string) string {
	h.t.Helper()
	response, err := h.open(method, path, body, headers...)
	if err != nil {
		h.t.Fatal(err)
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err != nil {
		h.t.Fatal(err)
	}
	return string(reply)
}

// detach starts a run, and returns it or the refusal.
func (h holder) detach(body string) testkit.Object {
	h.t.Helper()
	return testkit.Decode(h.t, h.send("POST", "/v1/runs", body))
}

// awaitAll waits for the holder's runs without collecting any.
func (h holder) awaitAll() {
	h.t.Helper()
	testkit.Eventually(h.t, "every run has finished", func() bool {
		runs := testkit.Decode(h.t, h.send("GET", "/v1/runs", "")).List("runs")
		return !slices.ContainsFunc(runs, func(run testkit.Object) bool { return run["finished_at"] == nil })
	})
}

// untilBusy starts runs until one is refused, and returns their IDs and the refusal.
func untilBusy(t *testing.T, start func() testkit.Object) (ids []string, refusal testkit.Object) {
	t.Helper()
	for range 300 {
		run := start()
		if refusal = run.Object("error"); refusal["code"] == "BUSY" {
			return ids, refusal
		} else if refusal != nil {
			t.Fatalf("want BUSY, got %v", refusal)
		}
		ids = append(ids, run.Text("run_id"))
	}
	t.Fatal("nothing was refused")
	return nil, nil
}

func accepted(t *testing.T, run testkit.Object) string {
	t.Helper()
	if run["error"] != nil {
		t.Fatalf("refused: %v", run)
	}
	return run.Text("run_id")
}

func turn(conversation, input string) string {
	return fmt.Sprintf(`{"input":%q,"conversation_id":%q}`, input, conversation)
}

// restart ends a relay with a signal, and puts a new one with the same command line in its place.
func restart(t *testing.T, relay *testkit.Relay, signal os.Signal) {
	t.Helper()
	relay.Signal(t, signal)
	relay.Wait(t)
	*relay = *testkit.StartRelay(t, testkit.Command(t, relay.Cmd.Args[1:]...))
}
