package main_test

import (
	"fmt"
	"os"
	"strconv"
	"testing"

	"relay/internal/test/testkit"
)

func TestAFloodOfOutputIsNotKept(t *testing.T) {
	t.Parallel()
	// The command ignores SIGTERM, so all of both floods is written.
	const flood = 256 << 20
	script := fmt.Sprintf(`trap "" TERM; head -c %[1]d /dev/zero >&2; head -c %[1]d /dev/zero`, flood)
	r, _ := testkit.ServeScript(t, script, "--stop-grace", "1")
	r.Call(t, "ask", "go").Failure(t, 1, "OUTPUT_TOO_LARGE")

	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", r.Cmd.Process.Pid))
	if err != nil {
		t.Fatal(err)
	}
	// Loose enough for the race detector's own memory.
	if peak, _ := strconv.Atoi(find(t, string(status), `VmHWM:\s+(\d+) kB`)); peak<<10 > flood/2 {
		t.Errorf("relay grew to %d MiB", peak>>10)
	}
}
