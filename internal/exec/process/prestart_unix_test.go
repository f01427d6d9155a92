//go:build unix

package process

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"relay/internal/test/testkit"
)

func TestWaitingProcessesAreRenewedAndEarlyDeathsBackOff(t *testing.T) {
	for script, logged := range map[string]string{"echo >>starts; cat; touch ended": "", "echo >>starts; printf why >&2; exit 1": "why 400ms"} {
		guardian, err := StartGuardian(0, "", 1)
		if err != nil {
			t.Fatal(err)
		}
		dir, log := t.TempDir(), new(testkit.Buffer)
		command := Command{Path: "/bin/sh", Args: []string{"sh", "-c", script}, Dir: dir, Env: os.Environ(), Guardian: guardian}
		renewal := 200 * time.Millisecond
		if logged != "" {
			renewal = time.Hour
		}
		pool := newPool(command, guardian, func(d Death) { fmt.Fprintln(log, d.Stderr, d.NextTry) }, renewal)
		pool.Fill()
		testkit.Eventually(t, "it has been started three times", func() bool {
			starts, _ := os.ReadFile(filepath.Join(dir, "starts"))
			return len(starts) >= 3 && strings.Contains(log.String(), logged)
		})
		pool.Close()
		guardian.Close()
		if testkit.Workdir(dir).Has("ended") {
			t.Error("a renewed process saw the end of stdin")
		}
	}
}
