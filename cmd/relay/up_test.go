//go:build unix

package main_test

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

func TestUpAndPurgeLoseNothingUnsaid(t *testing.T) {
	t.Parallel()
	home, first, second := t.TempDir(), t.TempDir(), t.TempDir()
	config := tempFile(t, "[capabilities.a]\ncommand = ['cat']\nfiles = true\n")
	start := func(args ...string) *testkit.Process {
		return testkit.Start(t, withEnv(testkit.Command(t, args...), "HOME="+home))
	}
	up := []string{"up", "--foreground", "--host", "127.0.0.1", "--config", config}
	upAndStop := func(flags ...string) testkit.Result {
		relay := start(append(up, flags...)...)
		testkit.Eventually(t, "it serves", func() bool { return relay.Exited() || strings.Contains(relay.Stdout.String(), "Serving") })
		relay.Signal(t, os.Interrupt)
		return relay.Wait(t)
	}
	upAndStop("--name", "one", "--state-dir", first)
	moved := upAndStop("--name", "one", "--state-dir", second)
	wantContains(t, moved.Stderr, "history stay in", filepath.Base(first))
	wantContains(t, upAndStop("--name", "two").Stderr, "relay down one")

	taken, err := net.Listen("tcp", find(t, moved.Stdout, `https://(\S+)`))
	must(t, err)
	defer taken.Close()
	wantContains(t, start(append(up, "--name", "one")...).Wait(t).Stderr, "--port N")

	must(t, os.WriteFile(filepath.Join(second, "main.c"), nil, 0o600))
	wantContains(t, start("down", "one", "--purge").Wait(t).Stdout, "its state is deleted")
	if left, _ := os.ReadDir(second); len(left) != 1 || left[0].Name() != "main.c" {
		t.Errorf("want only main.c left, got %v", left)
	}
}
