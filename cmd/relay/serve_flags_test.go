//go:build unix

package main_test

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"relay/internal/test/testkit"
)

func TestServeFlagsReachTheCard(t *testing.T) {
	t.Parallel()
	r := testkit.Serve(t, "--name", "sales report", "--description", "Totals, by région",
		"--max-request-bytes", "2000", "--max-output-bytes=3000", "--", "cat")
	wantContains(t, r.Stdout.String(), "Serving sales report on ")
	got := card(t, r.URL)
	wantFields(t, got, testkit.Object{"name": "sales report", "description": "Totals, by région"})
	wantFields(t, got.Object("limits"), testkit.Object{"max_request_bytes": 2000.0, "max_output_bytes": 3000.0})
}

func TestDurationsTakeSecondsOrUnits(t *testing.T) {
	t.Parallel()
	for text, seconds := range map[string]float64{"45": 45, "90s": 90, "20m": 1200, "1h30m": 5400} {
		t.Run(text, func(t *testing.T) {
			r := testkit.Serve(t, "--execution-timeout", text, "--conversation-ttl", text,
				"--stop-grace", text, "--drain-timeout", text, "cat")
			wantFields(t, card(t, r.URL).Object("limits"), testkit.Object{"execution_timeout_seconds": seconds})
		})
	}
}

func TestTheCommandGetsItsArgumentsUntouched(t *testing.T) {
	t.Parallel()
	args := []string{"--port", "1", "--help", "--json", "--", "", "two words", "a,b", "$HOME", "- dash", "caf\xe9"}
	for name, separator := range map[string][]string{"after --": {"--"}, "without --": nil} {
		t.Run(name, func(t *testing.T) {
			r := testkit.Serve(t, slices.Concat(separator, []string{"sh", "-c", `printf '<%s>' "$@"`, "sh"}, args)...)
			wantContains(t, r.Call(t, "ask", "go").Stdout, "<"+strings.Join(args, "><")+">")
		})
	}
}

func TestDirIsWhereTheCommandRuns(t *testing.T) {
	t.Parallel()
	startedIn, other := filepath.Dir(tempFile(t, "started here")), filepath.Dir(tempFile(t, "sent here"))
	for want, flags := range map[string][]string{"started here": nil, "sent here": {"--dir", other}} {
		cmd := testkit.Command(t, slices.Concat([]string{"serve", "--port", "0"}, flags, []string{"cat", "file"})...)
		cmd.Dir = startedIn
		wantOutput(t, testkit.StartRelay(t, cmd).Call(t, "ask", "go"), want+"\n")
	}
}

func TestMaxConcurrencyRefusesTheNextCallAtOnce(t *testing.T) {
	t.Parallel()
	for slots, flags := range map[int][]string{4: nil, 1: {"--max-concurrency", "1"}} {
		t.Run(strconv.Itoa(slots), func(t *testing.T) {
			r, dir := testkit.ServeScript(t, testkit.Hold+"; cat", flags...)
			var callers []*testkit.Process
			for i := range slots {
				callers = append(callers, testkit.Start(t, r.Caller(t, "ask", strconv.Itoa(i))))
			}
			dir.Pids(t, slots)
			wantFields(t, r.Call(t, "ask", "more").Failure(t, 1, "BUSY"), testkit.Object{"status": 429.0, "retryable": true})
			dir.Release(t)
			for i, caller := range callers {
				wantOutput(t, caller.Wait(t), strconv.Itoa(i)+"\n")
			}
		})
	}
}

func TestMaxRequestBytes(t *testing.T) {
	t.Parallel()
	r := testkit.Serve(t, "--max-request-bytes", "1000", "cat")
	// 900 bytes as typed, and far over the limit if any of it were escaped.
	fits := strings.Repeat("<é>&\u2028你a", 75)
	wantOutput(t, r.Call(t, "ask", fits), fits+"\n")

	// The larger is still being sent when the refusal arrives.
	for _, size := range []int{1001, 4 << 20} {
		got := testkit.Run(t, withStdin(r.Caller(t, "ask"), strings.Repeat("x", size)))
		failure := got.Failure(t, 1, "REQUEST_TOO_LARGE")
		wantFields(t, failure, testkit.Object{"status": 413.0, "retryable": false})
		wantContains(t, failure.Text("message"), "--max-request-bytes", "1000")
	}
}

func TestRateLimit(t *testing.T) {
	t.Parallel()
	r := testkit.Serve(t, "--rate-limit", "1", "cat")
	wantOutput(t, r.Call(t, "ask", "first"), "first\n")
	// The limit is the address's, so a new caller ID does not escape it.
	failure := r.Call(t, "ask", "--caller-id", "another", "second").Failure(t, 1, "RATE_LIMITED")
	wantFields(t, failure, testkit.Object{"status": 429.0, "retryable": true})
	wantContains(t, failure.Text("message"), "--rate-limit")
}

func TestConversationLimits(t *testing.T) {
	t.Parallel()
	begin := func(t *testing.T, r *testkit.Relay, prompt string) string {
		t.Helper()
		return r.Call(t, "ask", "--json", "--new-conversation", prompt).Reply(t).Text("conversation_id")
	}
	t.Run("--conversation-ttl", func(t *testing.T) {
		r := testkit.Serve(t, "--conversation-ttl", "50ms", "cat")
		id := begin(t, r, "hello")
		time.Sleep(100 * time.Millisecond)
		r.Call(t, "ask", "--conversation", id, "again").Failure(t, 1, "CONVERSATION_NOT_FOUND")
	})
	t.Run("--max-conversations", func(t *testing.T) {
		r := testkit.Serve(t, "--max-conversations", "1", "cat")
		older, newer := begin(t, r, "older"), begin(t, r, "newer")
		r.Call(t, "ask", "--conversation", older, "again").Failure(t, 1, "CONVERSATION_NOT_FOUND")
		wantContains(t, r.Call(t, "ask", "--conversation", newer, "again").Stdout, "User: newer")
	})
	t.Run("--max-history-bytes", func(t *testing.T) {
		r := testkit.Serve(t, "--max-history-bytes", "200", "cat")
		long := strings.Repeat("é", 300)
		reply := r.Call(t, "ask", "--json", "--conversation", begin(t, r, long), "again").Reply(t)
		wantFields(t, reply, testkit.Object{"history_truncated": true})
		wantAbsent(t, reply.Text("result"), long, "\uFFFD")
	})
}
