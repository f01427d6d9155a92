package main_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"relay/internal/test/testkit"
)

func TestTheHintOfAnUnfinishedRunCollectsIt(t *testing.T) {
	t.Parallel()
	r, dir := testkit.ServeScript(t, testkit.Hold+"; cat")
	waited := r.Call(t, "ask", "--json", "--caller-id", "ann", "--wait", "0.05", "hello")
	pending := testkit.Decode(t, waited.Stdout)
	if waited.Code != 3 || pending.Text("status") != "running" {
		t.Fatalf("got %+v", waited)
	}
	wantAbsent(t, pending.Text("hint"), testkit.Key)
	dir.Release(t)
	testkit.Eventually(t, "the hint gives the answer", func() bool {
		next := run(t, strings.Fields(pending.Text("hint"))[1:]...)
		return next.Code != 3 && next.Reply(t).Text("result") == "hello"
	})
}

func TestAKilledAskLeavesItsRunToBeFoundAndCancelled(t *testing.T) {
	t.Parallel()
	r, dir := testkit.ServeScript(t, testkit.Hold)
	asking := testkit.Start(t, r.Caller(t, "ask", "lost", "request"))
	pids := dir.Pids(t, 1)
	asking.Signal(t, syscall.SIGTERM)
	asking.Wait(t)
	id := find(t, r.Call(t, "runs").Stdout, `(run_\w+) +running .* lost request`)
	collecting := testkit.Start(t, r.Caller(t, "result", "--json", id))
	wantFields(t, r.Call(t, "cancel", "--json", id).Reply(t), testkit.Object{"status": "cancelled"})
	collecting.Wait(t).Failure(t, 1, "CANCELLED")
	testkit.Gone(t, pids...)
	r.Call(t, "result", "--json", "run_unknown").Failure(t, 1, "RUN_NOT_FOUND")
}

func TestStreamingShowsOutputBeforeTheEndAndEndsWithDone(t *testing.T) {
	t.Parallel()
	r, dir := testkit.ServeScript(t, "echo early; "+testkit.Hold+`; printf late; exit "$(cat)"`)
	text, lines := testkit.Start(t, r.Caller(t, "ask", "--stream", "0")), testkit.Start(t, r.Caller(t, "ask", "--stream", "--json", "4"))
	testkit.Eventually(t, "output has come", func() bool {
		return text.Stdout.String() == "early\n" && strings.Contains(lines.Stdout.String(), "early")
	})
	dir.Release(t)
	wantOutput(t, text.Wait(t), "early\nlate\n")
	for code, result := range map[string]testkit.Result{
		"EXECUTION_FAILED": lines.Wait(t),
		"UNAUTHORIZED":     r.Call(t, "ask", "--stream", "--json", "--access-key", "wrong-0123456789abc", "0"),
	} {
		all := strings.Split(strings.TrimSpace(result.Stdout), "\n")
		done := testkit.Decode(t, all[len(all)-1])
		if result.Code != 1 || done.Text("type") != "done" || done.Text("status") != "failed" || done.Object("error").Text("code") != code {
			t.Errorf("want a done line with %s, got %+v", code, result)
		}
	}
}

func TestRetryOutlastsBusyAndAKeyJoins(t *testing.T) {
	t.Parallel()
	r, dir := testkit.ServeScript(t, testkit.Hold+"; cat", "--max-concurrency", "1")
	id := strings.TrimSpace(r.Call(t, "ask", "--detach", "--idempotency-key", "k", "first").Stdout)
	retrying := testkit.Start(t, r.Caller(t, "ask", "--retry", "1m", "second"))
	r.Call(t, "ask", "--retry", "0.3", "x").Failure(t, 1, "BUSY")
	dir.Release(t)
	wantOutput(t, retrying.Wait(t), "second\n")
	wantFields(t, r.Call(t, "ask", "--json", "--idempotency-key", "k", "first").Reply(t), testkit.Object{"run_id": id, "result": "first"})
}

func TestFlagsThatA01ServerCannotHonourAreRefused(t *testing.T) {
	t.Parallel()
	server := (&testkit.Legacy{Command: func(string) (string, error) {
		t.Error("the command ran")
		return "", nil
	}}).Start(t)
	for _, line := range []string{"ask --stream x", "ask --detach x", "ask --wait 1 x", "ask --idempotency-key k x", "ask --file f x", "runs", "result run_a", "cancel run_a"} {
		wantContains(t, run(t, append(strings.Fields(line), "--target", server.URL)...).Failure(t, 1, "UNSUPPORTED").Text("message"), "0.1")
	}
}

func TestOutputFilesOverwriteNothingUnasked(t *testing.T) {
	t.Parallel()
	r, _ := testkit.ServeScript(t, `cp "$RELAY_INPUT_DIR/file" "$RELAY_OUTPUT_DIR/copy"`, "--files")
	dir, outside := t.TempDir(), tempFile(t, "outside")
	wantFile := func(path, want string) {
		t.Helper()
		if got, _ := os.ReadFile(path); string(got) != want {
			t.Errorf("%s holds %q, want %q", path, got, want)
		}
	}
	if err := os.Symlink(outside, filepath.Join(dir, "copy")); err != nil {
		t.Fatal(err)
	}
	id := r.Call(t, "ask", "--json", "--file", tempFile(t, "sent"), "--output-dir", dir, "x").Failure(t, 1, "LOCAL_ERROR").Text("run_id")
	r.Call(t, "result", "--json", id, "--output-dir", dir, "--overwrite").Reply(t)
	r.Call(t, "result", "--json", id, "--output-dir", dir).Reply(t)
	wantFile(filepath.Join(dir, "copy"), "sent")
	wantFile(outside, "outside")
}

func TestARelayCannotPlaceFilesOutsideTheOutputFolder(t *testing.T) {
	t.Parallel()
	const sumOfNothing = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"
	for _, name := range []string{"../escaped", "link/escaped", "wrong-sum"} {
		outside := t.TempDir()
		dir := filepath.Join(outside, "out")
		if err := errors.Join(os.Mkdir(dir, 0o700), os.Symlink(outside, filepath.Join(dir, "link"))); err != nil {
			t.Fatal(err)
		}
		host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch r.URL.Path {
			case "/.well-known/agent-card.json":
				_, _ = io.WriteString(w, `{"name":"a","features":["runs","files"],"limits":{"execution_timeout_seconds":1}}`)
			case "/v1/runs/run_a":
				fmt.Fprintf(w, `{"run_id":"run_a","status":"succeeded","result":"","files":[{"name":%q,"size":0,"sha256":%q}]}`, name, sumOfNothing)
			case "/v1/runs/run_a/files/wrong-sum":
				_, _ = io.WriteString(w, "x")
			}
		}))
		result := run(t, "result", "run_a", "--target", host.URL, "--output-dir", dir)
		host.Close()
		if _, err := os.Lstat(filepath.Join(dir, name)); result.Code != 1 || err == nil {
			t.Errorf("%s was saved: %+v", name, result)
		}
	}
}

func TestFilesThatAreAlreadyThereCountAsCollected(t *testing.T) {
	relay, _ := testkit.ServeScript(t, `echo hi >"$RELAY_OUTPUT_DIR/a.txt"; : >"$RELAY_OUTPUT_DIR/empty"`, "--files", "--max-kept-runs", "2")
	out := filepath.Join(t.TempDir(), "new", "folder")
	for range 5 {
		id := relay.Call(t, "ask", "--json", "--detach", "x").Reply(t).Text("run_id")
		relay.Call(t, "result", "--json", "--output-dir", out, id).Reply(t)
	}
}

func TestAHardLinkedOutputLeavesTheOriginalAlone(t *testing.T) {
	relay, dir := testkit.ServeScript(t, `echo first >mine; chmod 755 mine; ln mine "$RELAY_OUTPUT_DIR/"`, "--files")
	id := relay.Call(t, "ask", "--json", "x").Reply(t).Text("run_id")
	mine := filepath.Join(string(dir), "mine")
	if info, err := os.Stat(mine); err != nil || info.Mode().Perm() != 0o755 || os.WriteFile(mine, []byte("later"), 0) != nil {
		t.Fatalf("the original changed: %v, %v", info, err)
	}
	relay.Call(t, "result", "--json", "--output-dir", t.TempDir(), id).Reply(t)
}

func TestWaitAlsoBoundsRetry(t *testing.T) {
	relay, _ := testkit.ServeScript(t, testkit.Hold, "--max-concurrency", "1")
	relay.Call(t, "ask", "--json", "--detach", "x").Reply(t)
	relay.Call(t, "ask", "--json", "--wait", "0.2", "--retry", "1h", "x").Failure(t, 1, "BUSY")
}
