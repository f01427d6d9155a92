package server_test

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"relay/internal/test/testkit"
	"relay/server"
)

func (r relay) get(t *testing.T, path string, headers ...string) reply {
	t.Helper()
	return r.send(t, r.head("GET "+path, headers...))
}

func (r relay) submit(t *testing.T, body string, headers ...string) reply {
	t.Helper()
	return r.send(t, r.head("POST /v1/runs", append(headers, length(len(body)))...)+body)
}

// detach starts a run and returns its path.
func (r relay) detach(t *testing.T, body string, headers ...string) string {
	t.Helper()
	return "/v1/runs/" + r.submit(t, body, headers...).object(t, 202).Text("run_id")
}

func (r relay) outcome(t *testing.T, run string) testkit.Object {
	t.Helper()
	return r.get(t, run+"?wait=100").ok(t)
}

func (r relay) cancel(t *testing.T, run string) reply {
	t.Helper()
	return r.send(t, r.head("POST "+run+"/cancel"))
}

// settle waits for the caller's runs to finish without taking their results.
func (r relay) settle(t *testing.T) {
	t.Helper()
	testkit.Eventually(t, "every run has finished", func() bool {
		list := r.get(t, "/v1/runs").body
		return !strings.Contains(list, `"running"`) && !strings.Contains(list, `"queued"`)
	})
}

func TestARunOutlivesItsConnectionAndBelongsToItsCaller(t *testing.T) {
	r := start(t, server.Capability{})
	run := r.detach(t, ask("hold"))
	has(t, r.get(t, run+"?wait=0.01").ok(t), `{"status":"running","result":null,"finished_at":null,"preview":"hold"}`)
	for _, stranger := range []relay{r.as("bob"), r.as("")} {
		for _, got := range []reply{stranger.get(t, run), stranger.get(t, run+"/events"), stranger.get(t, run+"/files/a"), stranger.cancel(t, run)} {
			got.fails(t, 404, "RUN_NOT_FOUND")
		}
		has(t, stranger.get(t, "/v1/runs").ok(t), `{"runs":[]}`)
	}
	r.get(t, run+"?wait=soon").fails(t, 400, "INVALID_REQUEST")
	r.Release(t)
	has(t, r.outcome(t, run), `{"status":"succeeded","result":"hold","capability":"sh"}`)
	has(t, r.cancel(t, run).ok(t), `{"status":"succeeded"}`)
	has(t, r.outcome(t, r.detach(t, ask("fail"))).Object("error"), `{"code":"EXECUTION_FAILED","exit_code":3}`)

	curl := r.as("")
	has(t, curl.outcome(t, curl.detach(t, ask("by ID"))), `{"result":"by ID"}`)
	has(t, curl.get(t, "/v1/runs").ok(t), `{"runs":[]}`)
}

func TestEventsReplayExactlyAndNeverSplitACharacter(t *testing.T) {
	script := `printf 'a\303'; echo note >&2; ` + testkit.Hold + `; printf '\251'; yes € | head -n 30000; printf '\377'`
	for _, shared := range []bool{true, false} {
		r := start(t, server.Capability{Command: sh(script), ShareStderr: shared})
		run := r.detach(t, ask(""))
		r.Pids(t, 1)
		watcher := r.open(t, r.head("GET "+run+"/events"))
		live := background(func() reply { return receive(watcher) })
		r.Release(t)
		whole := (<-live).body
		events := strings.SplitAfter(whole, "\n\n")
		var output string
		for i, text := range events[:len(events)-1] {
			_, data, _ := strings.Cut(text, "data: ")
			event := testkit.Decode(t, data)
			raw, _ := base64.StdEncoding.DecodeString(event.Text("base64"))
			if !strings.HasPrefix(text, fmt.Sprintf("id: %d\nevent: %s\n", i+1, event.Text("type"))) || len(raw) > 0 && (utf8.Valid(raw) || raw[len(raw)-1] != 0xff) {
				t.Fatalf("event %d: %.200s", i+1, text)
			}
			if event.Text("type") == "output" {
				output += event.Text("text") + string(raw)
			}
			if replay := r.get(t, run+"/events", "Last-Event-ID: "+strconv.Itoa(i+1)).body; replay != strings.Join(events[i+1:], "") {
				t.Errorf("the replay after %d differs", i+1)
			}
		}
		if output != "aé"+strings.Repeat("€\n", 30000)+"\xff" || strings.Contains(whole, "event: progress") != shared || strings.Count(whole, "event: done") != 1 {
			t.Errorf("shared %v: %d bytes of output in %.300s", shared, len(output), whole)
		}
	}
}

func TestAWatcherThatReadsNothingHoldsUpNoRun(t *testing.T) {
	r := start(t, server.Capability{Command: sh(testkit.Hold + "; head -c 4000000 /dev/zero"), MaxOutputBytes: 4 << 20})
	run := r.detach(t, ask(""))
	stalled := r.open(t, r.head("GET "+run+"/events"))
	defer stalled.Close()
	r.Release(t)
	r.settle(t)
	if list := r.get(t, "/v1/runs").body; !strings.Contains(list, "succeeded") {
		t.Error(list)
	}
}

func TestIdempotencyKeys(t *testing.T) {
	r, key := start(t, server.Capability{MaxKeptRuns: 2}), "Idempotency-Key: k"
	leaving := r.open(t, r.request(ask("hold"), key))
	r.Pids(t, 1)
	leaving.Close()
	run := r.detach(t, ask("hold"), key)
	r.submit(t, ask("other"), key).fails(t, 409, "IDEMPOTENCY_CONFLICT")
	r.submit(t, first("hold"), key).fails(t, 409, "IDEMPOTENCY_CONFLICT")
	has(t, r.as("bob").send(t, r.as("bob").request(ask("bob's own"), key)).ok(t), `{"result":"bob's own"}`)
	r.Release(t)
	if got := r.send(t, r.request(ask("hold"), key)).ok(t); "/v1/runs/"+got.Text("run_id") != run {
		t.Errorf("%v is not %s", got, run)
	}
	r.submit(t, ask("x"), "Idempotency-Key: older than the relay", "X-Relay-Resend-Age: 3600").fails(t, 409, "OUTCOME_UNKNOWN")

	sent := time.Now()
	r.send(t, r.request(ask("x"), "Idempotency-Key: evicted", "X-Relay-Resend-Age: 0")).ok(t)
	for range 3 {
		r.post(t, ask("x")).ok(t)
	}
	r.submit(t, ask("x"), "Idempotency-Key: evicted", fmt.Sprintf("X-Relay-Resend-Age: %f", time.Since(sent).Seconds())).fails(t, 409, "OUTCOME_UNKNOWN")
}

func TestCallersTakeTurnsInTheQueue(t *testing.T) {
	ann := start(t, server.Capability{MaxConcurrency: 1, MaxQueue: 4})
	bob := ann.elsewhere(t).as("bob")
	ann.detach(t, ask("hold"))
	second, third, fourth := ann.detach(t, ask("2")), ann.detach(t, ask("3")), ann.detach(t, ask("4"))
	has(t, bob.submit(t, ask("b")).object(t, 202), `{"status":"queued","position":2}`)
	has(t, ann.get(t, fourth).ok(t), `{"position":4,"started_at":null}`)
	ann.detach(t, ask("5"))
	ann.submit(t, ask("no room")).fails(t, 429, "BUSY")
	has(t, ann.cancel(t, second).ok(t), `{"status":"cancelled"}`)
	has(t, ann.get(t, third).ok(t), `{"position":2}`)
	ann.Release(t)
	has(t, ann.outcome(t, fourth), `{"result":"4"}`)
}

func TestWaitingHasItsOwnLimitAndFreesTheKey(t *testing.T) {
	r := start(t, server.Capability{MaxConcurrency: 1, MaxQueue: 1, QueueTimeout: 50 * time.Millisecond})
	holder := r.detach(t, ask("hold"))
	has(t, r.send(t, r.request(ask("x"), "Idempotency-Key: k")).fails(t, 503, "QUEUE_TIMEOUT"), `{"retryable":true}`)
	r.Release(t)
	has(t, r.outcome(t, holder), `{"status":"succeeded"}`)
	has(t, r.send(t, r.request(ask("x"), "Idempotency-Key: k")).ok(t), `{"result":"x"}`)
}

func TestUndeliveredResultsAreNeverDroppedEarly(t *testing.T) {
	for name, capability := range map[string]server.Capability{"count": {MaxKeptRuns: 2}, "bytes": {MaxKeptBytes: 1500}} {
		t.Run(name, func(t *testing.T) {
			r, body := start(t, capability), ask(strings.Repeat("x", 1000))
			older, newer := r.detach(t, body), r.detach(t, body)
			r.settle(t)
			r.submit(t, body).fails(t, 429, "BUSY")
			r.outcome(t, newer)
			testkit.Eventually(t, "there is room", func() bool { return r.submit(t, body).status == 202 })
			r.get(t, newer).fails(t, 404, "RUN_NOT_FOUND")
			has(t, r.outcome(t, older), `{"status":"succeeded"}`)
		})
	}
}
