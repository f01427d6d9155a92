package durability_test

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"relay/caller"
	"relay/internal/test/testkit"
	"relay/server"
)

// restart kills a relay and starts the same command line on the same port.
func restart(t *testing.T, old *testkit.Relay, flags ...string) *testkit.Relay {
	t.Helper()
	old.Signal(t, os.Kill)
	old.Wait(t)
	args := append([]string{"serve", "--port", old.URL[strings.LastIndex(old.URL, ":")+1:]}, flags...)
	return testkit.StartRelay(t, testkit.Command(t, append(args, old.Cmd.Args[4:]...)...))
}

func TestKillsLoseNoAcknowledgedTurn(t *testing.T) {
	relay, _ := testkit.ServeScript(t, `in=$(cat); case $in in *recite) echo "$in";; *) echo noted;; esac`, "--state-dir", t.TempDir(), "--max-kept-runs", "100000")
	client, err := caller.New(caller.Config{Target: relay.URL, AccessKey: testkit.Key, CallerID: "tester"})
	if err != nil {
		t.Fatal(err)
	}
	id := relay.Call(t, "ask", "--json", "--new-conversation", "start").Reply(t).Text("conversation_id")
	var told, refused []string
	var asking sync.WaitGroup
	var answered atomic.Bool
	finished := make(chan struct{})
	asking.Go(func() {
		for n := range 5000 {
			turn := fmt.Sprintf("turn %d.", n)
			switch _, err := client.Ask(t.Context(), caller.Request{Input: []byte(turn), ConversationID: id}); {
			case err == nil:
				told = append(told, turn)
				answered.Store(true)
			case errors.Is(err, caller.Code("INTERRUPTED")), errors.Is(err, caller.Code("CONNECTION_ERROR")):
				refused = append(refused, turn)
			default:
				t.Errorf("%s %v", turn, err)
			}
			select {
			case <-finished:
				return
			case <-time.After(time.Millisecond):
			}
		}
	})
	random := rand.New(rand.NewPCG(3, 5))
	for i := range 20 {
		if i == 10 { // on a busy machine, no life might be long enough
			testkit.Eventually(t, "a turn is acknowledged", answered.Load)
		}
		time.Sleep(time.Duration(60+random.IntN(120)) * time.Millisecond)
		relay = restart(t, relay)
	}
	close(finished)
	asking.Wait()
	transcript := relay.Call(t, "ask", "--json", "--conversation", id, "recite").Reply(t).Text("result")
	for want, turns := range [][]string{refused, told} {
		for _, turn := range turns {
			if got := strings.Count(transcript, turn); got != want {
				t.Errorf("%q is recorded %d times, want %d", turn, got, want)
			}
		}
	}
	t.Logf("%d turns acknowledged, %d not", len(told), len(refused))
}

func TestAKilledRelayLeavesNoProcessAndRunsNothingAgain(t *testing.T) {
	for code, flags := range map[string][]string{"INTERRUPTED": {"--state-dir", t.TempDir()}, "OUTCOME_UNKNOWN": nil} {
		relay, dir := testkit.ServeScript(t, `trap "" TERM; sleep 300 & echo $! >>pids; `+testkit.Hold, append(flags, "--stop-grace", "300ms")...)
		asking := testkit.Start(t, relay.Caller(t, "ask", "--json", "--idempotency-key", "k", "x"))
		pids := dir.Pids(t, 2)
		relay = restart(t, relay)
		asking.Wait(t).Failure(t, 1, code)
		testkit.Gone(t, pids...)
		if flags != nil {
			relay.Call(t, "ask", "--json", "--idempotency-key", "k", "x").Failure(t, 1, code)
		}
		if noted, _ := os.ReadFile(filepath.Join(string(dir), "pids")); strings.Count(string(noted), "\n") != 2 {
			t.Errorf("it ran again: %q", noted)
		}
	}
}

func TestResultsFilesAndEventsSurviveUntilTheirTimeIsUp(t *testing.T) {
	state, out := t.TempDir(), t.TempDir()
	relay, _ := testkit.ServeScript(t, `echo made >"$RELAY_OUTPUT_DIR/f"; cat`, "--state-dir", state, "--files")
	reply := relay.Call(t, "ask", "--json", "--new-conversation", "bytes \xff").Reply(t)
	collect := []string{"result", reply.Text("run_id"), "--json", "--stream", "--output-dir", out}
	before := relay.Call(t, collect...)
	_ = os.Remove(filepath.Join(out, "f"))
	relay = restart(t, relay)
	if after := relay.Call(t, collect...); after != before || after.Code != 0 {
		t.Errorf("before: %+v\nafter: %+v", before, after)
	}
	if got := relay.Call(t, "ask", "--conversation", reply.Text("conversation_id"), "more").Stdout; !strings.Contains(got, "Assistant: bytes \xff") {
		t.Errorf("the follow-up saw %q", got)
	}
	_ = filepath.WalkDir(state, func(path string, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return nil
	})

	relay = restart(t, relay, "--run-ttl", "1ms", "--conversation-ttl", "1ms")
	relay.Call(t, "result", reply.Text("run_id")).Failure(t, 1, "RUN_NOT_FOUND")
	relay.Call(t, "ask", "--conversation", reply.Text("conversation_id"), "x").Failure(t, 1, "CONVERSATION_NOT_FOUND")
	testkit.Eventually(t, "the files are gone", func() bool {
		left, _ := filepath.Glob(filepath.Join(state, "files", "*", "*"))
		return len(left) == 0
	})
}

func TestAFolderInUseOrOfANewerFormatIsLeftAlone(t *testing.T) {
	state := t.TempDir()
	wantRefusal := func(cause string) {
		t.Helper()
		before, _ := os.ReadFile(filepath.Join(state, "relay.db"))
		_, err := server.New(server.Config{AccessKey: testkit.Key, StateDir: state, Log: slog.New(slog.DiscardHandler)}, server.Capability{Command: []string{"cat"}})
		if after, _ := os.ReadFile(filepath.Join(state, "relay.db")); err == nil || !strings.Contains(err.Error(), cause) || string(after) != string(before) {
			t.Errorf("want an unchanged folder and an error with %q, got %v", cause, err)
		}
	}
	relay := testkit.Serve(t, "--state-dir", state, "cat")
	wantRefusal("in use by another relay")
	relay.Signal(t, os.Interrupt)
	relay.Wait(t)
	db, err := bbolt.Open(filepath.Join(state, "relay.db"), 0o600, nil)
	if err == nil {
		err = errors.Join(db.Update(func(tx *bbolt.Tx) error { return tx.Bucket([]byte("meta")).Put([]byte("format"), []byte("99")) }), db.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	wantRefusal(`format "99"`)
}
