package caller_test

import (
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/test/testkit"
	"relay/server"
)

func TestRetryForWaitsForARelayThatIsAway(t *testing.T) {
	t.Parallel()
	relay, err := server.New(server.Config{AccessKey: testkit.Key, Log: slog.New(slog.DiscardHandler)}, server.Capability{Name: "cat", Command: []string{testkit.Need(t, "cat")}})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = relay.Shutdown(t.Context()) }()
	host := httptest.NewServer(relay)
	host.Close()
	client, err := caller.New(caller.Config{Target: host.URL, AccessKey: testkit.Key})
	if err != nil {
		t.Fatal(err)
	}
	// The first round lacks the card, and the second has it.
	for range 2 {
		if _, err := client.Ask(t.Context(), caller.Request{Input: []byte("x"), RetryFor: 10 * time.Millisecond}); !errors.Is(err, api.ConnectionError) {
			t.Fatalf("got %v", err)
		}
		back := &http.Server{Handler: relay}
		time.AfterFunc(100*time.Millisecond, func() {
			if listener, err := net.Listen("tcp", host.Listener.Addr().String()); err == nil {
				_ = back.Serve(listener)
			}
		})
		if reply, err := client.Ask(t.Context(), caller.Request{Input: []byte("x"), RetryFor: 20 * time.Second}); err != nil || reply.Result != "x" {
			t.Errorf("got %v, %v", reply, err)
		}
		client.Close()
		_ = back.Close()
	}
}
