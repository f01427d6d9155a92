//go:build unix

package main_test

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"relay/internal/test/testkit"
)

// sleeper notes its ID only once it runs, and so after setsid has moved it.
const sleeper = `sh -c 'echo $$ >>pids; exec sleep 300'`

// tree returns a script that answers "ping" at once, and otherwise grows
// treeSize processes that are each hard to stop in their own way. Once
// released, it writes without end.
func tree(t *testing.T) string {
	t.Helper()
	testkit.Need(t, "setsid")
	return strings.Join([]string{
		`[ "$(cat)" = ping ] && { echo pong; exit; }`,
		sleeper + ` &`,
		`( ` + sleeper + ` & )`,
		`setsid ` + sleeper + ` &`,
		`(trap "" TERM; exec ` + sleeper + `) &`,
		`(trap "" TERM; exec setsid ` + sleeper + `) &`,
		`(setsid ` + sleeper + ` & wait) &`,
		testkit.Hold,
		`yes`,
	}, "\n")
}

const treeSize = 7

// wantFreeSlot insists that a relay with one slot takes work again.
func wantFreeSlot(t *testing.T, r *testkit.Relay) {
	t.Helper()
	testkit.Eventually(t, "the slot is free", func() bool { return r.Call(t, "ask", "ping").Stdout == "pong\n" })
}

func TestEveryWayOfStoppingARunEndsItsWholeTree(t *testing.T) {
	t.Parallel()
	start := func(t *testing.T, flags ...string) (*testkit.Relay, testkit.Workdir, *testkit.Process, []testkit.Pid) {
		t.Helper()
		r, dir := testkit.ServeScript(t, tree(t), append(flags, "--max-concurrency", "1", "--stop-grace", "100ms")...)
		caller := testkit.Start(t, r.Caller(t, "ask", "grow"))
		return r, dir, caller, dir.Pids(t, treeSize)
	}
	t.Run("timeout", func(t *testing.T) {
		t.Parallel()
		r, _, caller, pids := start(t, "--execution-timeout", "3")
		caller.Wait(t).Failure(t, 1, "EXECUTION_TIMEOUT")
		testkit.Gone(t, pids...)
		wantOutput(t, r.Call(t, "ask", "ping"), "pong\n")
	})
	t.Run("too much output", func(t *testing.T) {
		t.Parallel()
		r, dir, caller, pids := start(t)
		dir.Release(t)
		caller.Wait(t).Failure(t, 1, "OUTPUT_TOO_LARGE")
		testkit.Gone(t, pids...)
		wantOutput(t, r.Call(t, "ask", "ping"), "pong\n")
	})
	t.Run("caller interrupted", func(t *testing.T) {
		t.Parallel()
		r, _, caller, pids := start(t)
		caller.Signal(t, os.Interrupt)
		caller.Wait(t).Failure(t, 130, "CANCELLED")
		testkit.Gone(t, pids...)
		wantFreeSlot(t, r)
	})
	t.Run("caller of invoke disconnected", func(t *testing.T) {
		t.Parallel()
		r, dir := testkit.ServeScript(t, tree(t), "--max-concurrency", "1", "--stop-grace", "100ms")
		curl := testkit.Start(t, exec.Command(testkit.Need(t, "curl"), "-H", "Authorization: Bearer "+testkit.Key, "-d", `{"input":""}`, r.URL+"/v1/invoke"))
		pids := dir.Pids(t, treeSize)
		curl.Signal(t, os.Kill)
		testkit.Gone(t, pids...)
		wantFreeSlot(t, r)
	})
	t.Run("shutdown", func(t *testing.T) {
		t.Parallel()
		r, _, caller, pids := start(t, "--drain-timeout", "50ms")
		r.Signal(t, syscall.SIGTERM)
		wantFields(t, caller.Wait(t).Failure(t, 1, "SHUTTING_DOWN"), testkit.Object{"status": 503.0, "retryable": false})
		wantCleanExit(t, r)
		testkit.Gone(t, pids...)
	})
	t.Run("shutdown after the caller left", func(t *testing.T) {
		t.Parallel()
		r, _, caller, pids := start(t, "--drain-timeout", "50ms")
		caller.Signal(t, os.Kill)
		r.Signal(t, syscall.SIGTERM)
		wantCleanExit(t, r)
		testkit.Gone(t, pids...)
	})
}

func TestStoppingOneRunSparesAnother(t *testing.T) {
	t.Parallel()
	r, dir := testkit.ServeScript(t, testkit.Hold+"; cat")
	spared := testkit.Start(t, r.Caller(t, "ask", "spared"))
	dir.Pids(t, 1)
	doomed := testkit.Start(t, r.Caller(t, "ask", "doomed"))
	pids := dir.Pids(t, 2)
	doomed.Signal(t, os.Interrupt)
	testkit.Gone(t, pids[1])
	dir.Release(t)
	wantOutput(t, spared.Wait(t), "spared\n")
}

func TestAProcessThatTrapsSIGTERMGetsItsGrace(t *testing.T) {
	t.Parallel()
	const tidy = `trap "sleep 0.3; touch tidied; exit" TERM; echo $$ >>pids; sleep 300 & wait`
	for name, script := range map[string]string{
		"the command":                tidy,
		"a child that outlives it":   `sh -c '` + tidy + `' & wait`,
		"a child in a session apart": `setsid sh -c '` + tidy + `' & wait`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if strings.Contains(script, "setsid") {
				testkit.Need(t, "setsid")
			}
			r, dir := testkit.ServeScript(t, script, "--stop-grace", "30")
			caller := testkit.Start(t, r.Caller(t, "ask", "go"))
			pids := dir.Pids(t, 1)
			caller.Signal(t, os.Interrupt)
			testkit.Gone(t, pids...)
			if !dir.Has("tidied") {
				t.Error("it was killed before it could tidy up")
			}
		})
	}
}

func TestAFinishedCommandIsAnsweredThoughAChildHoldsStdout(t *testing.T) {
	t.Parallel()
	// Waiting for the child, or for the grace, would outlast the test.
	r, dir := testkit.ServeScript(t, `trap "" TERM; sleep 300 & echo $! >>pids; echo hi`, "--stop-grace", "300")
	caller := testkit.Start(t, r.Caller(t, "ask", "go"))
	pids := dir.Pids(t, 1)
	wantOutput(t, caller.Wait(t), "hi\n")
	testkit.Gone(t, pids...)
}

func TestAFinishedCommandMayLeaveADaemon(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "setsid")
	r, dir := testkit.ServeScript(t, `setsid `+sleeper+` & until [ -s pids ]; do sleep 0.02; done; echo hi`)
	caller := testkit.Start(t, r.Caller(t, "ask", "go"))
	daemon := dir.Pids(t, 1)[0]
	wantOutput(t, caller.Wait(t), "hi\n")
	stopped(t, r)
	if !daemon.Alive() {
		t.Error("the daemon was killed")
	}
}
