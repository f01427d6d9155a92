//go:build unix

package main_test

import (
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

func TestAFailureReportsTheRunItsExitCodeAndItsOutput(t *testing.T) {
	t.Parallel()
	const script = `yes filler | head -c 200000; echo "last words"; echo "publisher's secret" >&2; exit 7`
	r, _ := testkit.ServeScript(t, script)
	got := r.Call(t, "ask", "--json", "go")
	failure := got.Failure(t, 1, "EXECUTION_FAILED")
	wantFields(t, failure, testkit.Object{"status": 500.0, "exit_code": 7.0, "retryable": false})
	wantContains(t, failure.Text("run_id"), "run_")
	if output := failure.Text("output"); !strings.Contains(output, "last words") || len(output) >= 200000 {
		t.Errorf("want only the end of stdout, got %d bytes: %.200q", len(output), output)
	}
	wantAbsent(t, got.Stderr, "publisher's secret")

	shared, _ := testkit.ServeScript(t, script, "--share-stderr")
	wantContains(t, shared.Call(t, "ask", "go").Failure(t, 1, "EXECUTION_FAILED").Text("stderr"), "publisher's secret")
}

func TestACommandKilledByASignalHasNoExitCode(t *testing.T) {
	t.Parallel()
	r, _ := testkit.ServeScript(t, `kill -KILL $$`)
	if code := r.Call(t, "ask", "go").Failure(t, 1, "EXECUTION_FAILED")["exit_code"]; code != nil {
		t.Errorf("got exit_code %v", code)
	}
}

func TestACommandMayIgnoreItsInput(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"exits without reading":     `echo done`,
		"closes it":                 `exec <&-; sleep 0.05; echo done`,
		"writes much before it":     `yes "" | head -c 300000 >&2; cat >/dev/null; echo done`,
		"leaves a child holding it": `exec 3<&0; sleep 300 <&3 & echo done`,
	} {
		t.Run(name, func(t *testing.T) {
			r, _ := testkit.ServeScript(t, script)
			// Far more than a pipe holds.
			wantOutput(t, testkit.Run(t, withStdin(r.Caller(t, "ask"), strings.Repeat("x", 500_000))), "done\n")
		})
	}
}

func TestStderrDoesNotCountAsOutput(t *testing.T) {
	t.Parallel()
	r, _ := testkit.ServeScript(t, `yes noise | head -c 5000000 >&2; echo "the end" >&2; echo done; [ "$(cat)" = pass ]`)
	wantOutput(t, r.Call(t, "ask", "pass"), "done\n")
	r.Call(t, "ask", "fail").Failure(t, 1, "EXECUTION_FAILED")
	if log := stopped(t, r).Stderr; !strings.Contains(log, "the end") || len(log) > 100_000 {
		t.Errorf("want only the end of stderr in the log, got %d bytes: %.500s", len(log), log)
	}
}

func TestMaxOutputBytesIsExact(t *testing.T) {
	t.Parallel()
	r := testkit.Serve(t, "--max-output-bytes", "1234", "cat")
	fits := strings.Repeat("x", 1234)
	wantOutput(t, r.Call(t, "ask", fits), fits+"\n")
	failure := r.Call(t, "ask", fits+"x").Failure(t, 1, "OUTPUT_TOO_LARGE")
	wantFields(t, failure, testkit.Object{"status": 502.0, "retryable": false})
	wantContains(t, failure.Text("message"), "--max-output-bytes", "1234")
}

func TestATimeoutNamesItsLimitAndKeepsTheOutput(t *testing.T) {
	t.Parallel()
	r, _ := testkit.ServeScript(t, `echo "got this far"; sleep 300`, "--execution-timeout", "1.5")
	failure := r.Call(t, "ask", "go").Failure(t, 1, "EXECUTION_TIMEOUT")
	wantFields(t, failure, testkit.Object{"status": 504.0, "retryable": false})
	wantContains(t, failure.Text("message"), "--execution-timeout", "1.5")
	wantContains(t, failure.Text("output"), "got this far")
	wantContains(t, failure.Text("run_id"), "run_")
}
