//go:build unix

package capability

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/test/testkit"
)

func TestARemovedCapabilityFinishesItsWorkAndFreesItsName(t *testing.T) {
	r := &Registry{Host: Host{Log: slog.New(slog.DiscardHandler), OnFinish: func(*Capability, engine.Account) {}}}
	defer r.Close()
	defer r.Shutdown(t.Context())
	dir := t.TempDir()
	spec := Spec{Name: "slow", Dir: dir, Command: []string{"sh", "-c", "echo $$ >>pids; until [ -e go ]; do sleep 0.02; done; printf done"}}
	release := func() { _ = os.WriteFile(filepath.Join(dir, "go"), nil, 0o600) }
	defer release()
	r.Start(false)
	if err := errors.Join(r.Add(spec), r.Add(Spec{Command: []string{"cat"}})); err != nil {
		t.Fatal(err)
	}
	if r.Add(Spec{Name: "SLOW", Command: []string{"cat"}}) == nil {
		t.Error("a name was given twice")
	}
	session := r.Lookup("slow").Engine.AsPublisher()
	run, err := session.Start(engine.Request{})
	if err != nil {
		t.Fatal(err)
	}
	testkit.Workdir(dir).Pids(t, 1)

	removed := make(chan error, 1)
	go func() { removed <- r.Remove(context.Background(), "slow") }()
	testkit.Eventually(t, "it is withdrawn", func() bool { return r.Lookup("slow") == nil })
	if err := r.Add(spec); !errors.Is(err, api.Busy) || len(r.All()) != 1 {
		t.Errorf("added while its runs go on: %v, %d published", err, len(r.All()))
	}
	release()
	if err := <-removed; err != nil {
		t.Fatal(err)
	}
	if view, err := run.View(); err != nil || view.Result != "done" {
		t.Errorf("its run ended as %+v, %v", view, err)
	}
	if _, err := session.Start(engine.Request{}); !errors.Is(err, api.ShuttingDown) {
		t.Errorf("a run after its removal: %v", err)
	}
	if err := r.Remove(t.Context(), "slow"); !errors.Is(err, api.NotFound) {
		t.Errorf("removed twice: %v", err)
	}
	if err := r.Add(spec); err != nil {
		t.Errorf("added again: %v", err)
	}
	r.Shutdown(t.Context())
	if err := r.Add(Spec{Command: []string{"true"}}); !errors.Is(err, api.ShuttingDown) {
		t.Errorf("added after shutdown: %v", err)
	}
}
