package main_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

func TestTheInvitationInstallsTheRunningBinary(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "curl")
	binary, err := os.ReadFile(testkit.Binary(t))
	must(t, err)
	state := t.TempDir()
	serve := testkit.Command(t, "serve", "--port", "0", "--tls", "--state-dir", state, "--", "cat")
	serve.Path = filepath.Join(t.TempDir(), "relay")
	must(t, os.Link(testkit.Binary(t), serve.Path))
	testkit.StartRelay(t, serve)
	must(t, os.Remove(serve.Path))
	must(t, os.WriteFile(serve.Path, []byte("an upgrade"), 0o600))

	invited := run(t, "invite", "ann", "--json", "--state-dir", state).Reply(t)
	wantContains(t, invited.Text("message"), invited.Text("link"), "docs/operating.md")
	line := find(t, invited.Text("message"), `(?m)^(.*curl .*)$`)
	address := find(t, line, `(https://\S+)/download`)
	// install returns what the line leaves in ~/.local/bin, where an earlier relay was.
	install := func(line string, succeeds bool) []byte {
		t.Helper()
		home := t.TempDir()
		bin := filepath.Join(home, ".local", "bin")
		must(t, os.MkdirAll(bin, 0o700))
		must(t, os.WriteFile(filepath.Join(bin, "relay"), []byte("earlier"), 0o600))
		shell := exec.Command("sh", "-c", line)
		shell.Env = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}
		got := testkit.Run(t, shell)
		if left, _ := os.ReadDir(bin); got.Code == 0 != succeeds || len(left) != 1 || strings.Contains(got.Stdout, "the page ran") {
			t.Errorf("%s\ngave %v, and left %v", line, got, left)
		}
		installed, err := os.ReadFile(filepath.Join(bin, "relay"))
		must(t, err)
		return installed
	}
	if !bytes.Equal(install(line, true), binary) {
		t.Error("what was installed is not the running binary")
	}

	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/cut/download" {
			w.Header().Set("Content-Type", "application/octet-stream")
			w.Header().Set("Content-Length", "1000")
		}
		_, _ = io.WriteString(w, "echo the page ran\n")
	}))
	defer other.Close()
	unlike := t.TempDir()
	must(t, os.Symlink(testkit.Need(t, "echo"), filepath.Join(unlike, "uname")))
	for _, bad := range []string{
		strings.Replace(line, find(t, line, `sha256//(\S+)`), strings.Repeat("A", 43)+"=", 1),
		strings.Replace(line, "Bearer ", "Bearer wrong", 1),
		strings.Replace(line, address, other.URL, 1),
		strings.Replace(line, address, other.URL+"/cut", 1),
		"PATH=" + unlike + ":$PATH; " + line,
	} {
		if string(install(bad, false)) != "earlier" {
			t.Errorf("relay was replaced by: %s", bad)
		}
	}

	// Scripts get the link alone, and no key in their logs.
	plain := run(t, "invite", "bob", "--state-dir", state, "--url", "https://relay.test:1/")
	key := find(t, plain.Stdout, `^https://relay\.test:1/#key=([\w-]+)&pin=\w+\n$`)
	wantContains(t, plain.Stderr, address)
	wantAbsent(t, plain.Stderr, key)
	for _, bad := range []string{"", "relay.test", "http://relay.test", "https://relay.test/#key=k"} {
		run(t, "invite", "cy", "--json", "--state-dir", state, "--url", bad).Failure(t, 2, "USAGE_ERROR")
	}
	wantAbsent(t, run(t, "keys", "--state-dir", state).Stdout, "cy")
}

func TestDownloadsHaveAShareForEachCaller(t *testing.T) {
	t.Parallel()
	relay, _ := serveOwned(t)
	stalled := func(key string) *http.Response {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, relay.URL+"/download", nil)
		must(t, err)
		request.Header.Set("Authorization", "Bearer "+key)
		response, err := http.DefaultClient.Do(request)
		must(t, err)
		t.Cleanup(func() { _ = response.Body.Close() })
		return response
	}
	for range 4 {
		wantContains(t, stalled(testkit.Key).Header.Get("Content-Disposition"), `filename="relay-`+runtime.GOOS+"-"+runtime.GOARCH) //nolint:bodyclose // at the end
	}
	greedy, other := stalled(testkit.Key), stalled(testkit.LinkKey(relay.Invite(t, "ann").URL)) //nolint:bodyclose // at the end
	if greedy.StatusCode != http.StatusTooManyRequests || other.StatusCode != http.StatusOK {
		t.Errorf("the greedy caller got %s, and the other %s", greedy.Status, other.Status)
	}
}
