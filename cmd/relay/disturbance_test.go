//go:build unix

package main_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"relay/internal/test/testkit"
)

func TestCommandsThatEndWhileRelayIsSuspendedKeepTheirAnswers(t *testing.T) {
	t.Parallel()
	const callers, timeLimit = 8, 3 * time.Second
	relay, dir := testkit.ServeScript(t, "echo $$ >>pids; until [ -e go ]; do sleep 0.05; done; echo done", "--execution-timeout", timeLimit.String(), "--max-concurrency", "8")
	var asking []*testkit.Process
	for range callers {
		asking = append(asking, testkit.Start(t, relay.Caller(t, "ask", "hello")))
	}
	commands := dir.Pids(t, callers)
	relay.Signal(t, syscall.SIGSTOP)
	defer relay.Signal(t, syscall.SIGCONT)
	if err := os.WriteFile(filepath.Join(string(dir), "go"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	time.Sleep(timeLimit)
	testkit.Gone(t, commands...)
	relay.Signal(t, syscall.SIGCONT)
	for _, ask := range asking {
		if result := ask.Wait(t); result.Code != 0 || result.Stdout != "done\n" {
			t.Errorf("%+v", result)
		}
	}
}

func TestARemovedTemporaryFolderIsMadeAgain(t *testing.T) {
	for _, flag := range []string{"--files", "--sandbox"} {
		t.Run(flag, func(t *testing.T) {
			if flag == "--sandbox" {
				testkit.NeedSandbox(t)
			}
			temp := t.TempDir()
			serve := testkit.Command(t, "serve", "--port", "0", "--dir", t.TempDir(), flag, "--", "cat")
			serve.Env = append(serve.Env, "TMPDIR="+temp)
			relay := testkit.StartRelay(t, serve)
			found, _ := filepath.Glob(filepath.Join(temp, "relay-files-*"))
			if len(found) != 1 || os.RemoveAll(temp) != nil {
				t.Fatalf("cannot remove %v", found)
			}
			if result := relay.Call(t, "ask", "hello"); result.Code != 0 {
				t.Fatalf("%+v", result)
			}
			if info, err := os.Stat(found[0]); err != nil || info.Mode().Perm() != 0o700 {
				t.Fatalf("made again as %v, %v", info, err)
			}

			elsewhere := t.TempDir()
			if os.RemoveAll(found[0]) != nil || os.Symlink(elsewhere, found[0]) != nil {
				t.Fatal("cannot put a link in its place")
			}
			result := relay.Call(t, "ask", "hello")
			if written, _ := os.ReadDir(elsewhere); len(written) > 0 || !strings.Contains(result.Stderr, "taken the place") {
				t.Errorf("through a link: wrote %v, %+v", written, result)
			}
		})
	}
}
