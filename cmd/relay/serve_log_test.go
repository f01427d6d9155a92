//go:build unix

package main_test

import (
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

const failOnRequest = `echo "diagnostic one" >&2; echo "diagnostic two" >&2; [ "$(cat)" != fail ] && printf answer`

// runLine returns the only log line that mentions a run.
func runLine(t *testing.T, log, id string) string {
	t.Helper()
	if n := strings.Count(log, id); id == "" || n != 1 {
		t.Fatalf("want run %q once, got it %d times in:\n%.2000s", id, n, log)
	}
	return find(t, log, `(?m)^(.*`+id+`.*)$`)
}

func TestJSONLogHasOneLineForEachRun(t *testing.T) {
	t.Parallel()
	r, _ := testkit.ServeScript(t, failOnRequest, "--log-format", "json")
	okID := r.Call(t, "ask", "--json", "--caller-id", "caller-one", "private prompt").Reply(t).Text("run_id")
	failedID := r.Call(t, "ask", "--caller-id", "caller-two", "fail").Failure(t, 1, "EXECUTION_FAILED").Text("run_id")
	log := stopped(t, r).Stderr
	for line := range strings.Lines(log) {
		testkit.Decode(t, line)
	}
	wantAbsent(t, log, testkit.Key, "caller-one", "caller-two", "private prompt")

	ok, failed := testkit.Decode(t, runLine(t, log, okID)), testkit.Decode(t, runLine(t, log, failedID))
	wantFields(t, ok, testkit.Object{"msg": "run", "run_id": okID, "outcome": "ok", "input_bytes": 14.0, "output_bytes": 6.0})
	wantFields(t, failed, testkit.Object{"msg": "run", "run_id": failedID, "outcome": "EXECUTION_FAILED"})
	wantContains(t, ok.Text("address"), "127.0.0.1")
	if _, isNumber := ok["duration_ms"].(float64); !isNumber {
		t.Errorf("want a duration_ms in %v", ok)
	}
	if ok.Text("caller") == "" || ok.Text("caller") == failed.Text("caller") {
		t.Errorf("want the callers told apart, got %q and %q", ok["caller"], failed["caller"])
	}
	wantAbsent(t, ok.Text("stderr"), "diagnostic")
	wantContains(t, failed.Text("stderr"), "diagnostic one\ndiagnostic two")
}

func TestTextLogKeepsAFailedRunOnOneLine(t *testing.T) {
	t.Parallel()
	r, _ := testkit.ServeScript(t, failOnRequest)
	id := r.Call(t, "ask", "fail").Failure(t, 1, "EXECUTION_FAILED").Text("run_id")
	wantContains(t, runLine(t, stopped(t, r).Stderr, id),
		"msg=run", "run_id="+id, "outcome=EXECUTION_FAILED", "duration_ms=", "input_bytes=4", "diagnostic one", "diagnostic two")
}
