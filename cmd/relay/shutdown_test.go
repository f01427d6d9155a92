//go:build unix

package main_test

import (
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"relay/internal/test/testkit"
)

const holdUnlessPing = `[ "$(cat)" = ping ] && exit; ` + testkit.Hold + `; echo finished`

func wantCleanExit(t *testing.T, r *testkit.Relay) {
	t.Helper()
	if got := r.Wait(t); got.Code != 0 {
		t.Errorf("relay serve exited %d: %s", got.Code, got.Stderr)
	}
}

// wantRefusal waits for a signal to take effect, which new work then shows.
func wantRefusal(t *testing.T, r *testkit.Relay) {
	t.Helper()
	var got testkit.Result
	testkit.Eventually(t, "new work is refused", func() bool {
		got = r.Call(t, "ask", "ping")
		return got.Code != 0
	})
	wantFields(t, got.Failure(t, 1, "SHUTTING_DOWN"), testkit.Object{"status": 503.0, "retryable": true})
}

func TestShutdownLetsRunningWorkFinish(t *testing.T) {
	t.Parallel()
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(sig.String(), func(t *testing.T) {
			r, dir := testkit.ServeScript(t, holdUnlessPing, "--drain-timeout", "10m")
			caller := testkit.Start(t, r.Caller(t, "ask", "hold"))
			dir.Pids(t, 1)
			r.Signal(t, sig)
			wantRefusal(t, r)
			dir.Release(t)
			wantOutput(t, caller.Wait(t), "finished\n")
			wantCleanExit(t, r)
		})
	}
}

func TestASecondSignalSkipsTheWait(t *testing.T) {
	t.Parallel()
	r, dir := testkit.ServeScript(t, holdUnlessPing, "--drain-timeout", "10m")
	caller := testkit.Start(t, r.Caller(t, "ask", "hold"))
	pids := dir.Pids(t, 1)
	r.Signal(t, syscall.SIGINT)
	wantRefusal(t, r)
	r.Signal(t, syscall.SIGINT)
	wantContains(t, caller.Wait(t).Failure(t, 1, "SHUTTING_DOWN").Text("run_id"), "run_")
	wantCleanExit(t, r)
	testkit.Gone(t, pids...)
}

func TestShutdownDoesNotWaitForAnIdleConnection(t *testing.T) {
	t.Parallel()
	r := testkit.Serve(t, "--drain-timeout", "10m", "cat")
	// Browsers open connections that they may never use.
	conn, err := net.Dial("tcp", strings.TrimPrefix(r.URL, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	stopped(t, r)
}

func TestASignalRightAfterTheServingLineIsAShutdown(t *testing.T) {
	t.Parallel()
	r := testkit.Serve(t, "cat")
	r.Signal(t, syscall.SIGTERM)
	wantCleanExit(t, r)
}
