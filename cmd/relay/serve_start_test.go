//go:build unix

package main_test

import (
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

// stopped ends a relay, so that all it has to print is there to check.
func stopped(t *testing.T, r *testkit.Relay) testkit.Result {
	t.Helper()
	// An answer proves that start-up is over and signals are handled.
	card(t, strings.Replace(r.URL, "0.0.0.0", "127.0.0.1", 1))
	r.Signal(t, os.Interrupt)
	got := r.Wait(t)
	if got.Code != 0 {
		t.Errorf("relay serve exited %d: %s", got.Code, got.Stderr)
	}
	return got
}

func TestServeDefaults(t *testing.T) {
	t.Parallel()
	r := testkit.Serve(t, testkit.Need(t, "cat"))
	find(t, r.Stdout.String(), `^Access key: loaded from configuration\nServing cat on http://127\.0\.0\.1:([1-9]\d*)\n`)
	got := card(t, r.URL)
	wantFields(t, got, testkit.Object{"name": "cat", "description": ""})
	wantFields(t, got.Object("limits"), testkit.Object{
		"execution_timeout_seconds": 600.0, "max_request_bytes": 1048576.0, "max_output_bytes": 1048576.0,
	})
}

func TestServeDefaultPort(t *testing.T) {
	t.Parallel()
	// The tester may be using the port; the refusal then names it.
	p := testkit.Start(t, testkit.Command(t, "serve", "cat"))
	testkit.Eventually(t, "relay listens or gives up", func() bool {
		return p.Exited() || strings.Contains(p.Stdout.String(), "Serving")
	})
	wantContains(t, p.Stdout.String()+p.Stderr.String(), "8787")
}

func TestServeGeneratesAKeyAndPrintsItOnce(t *testing.T) {
	t.Parallel()
	var keys [2]string
	for i := range keys {
		r := testkit.StartRelay(t, withEnv(testkit.Command(t, "serve", "--port", "0", "cat"), "RELAY_ACCESS_KEY"))
		keys[i] = find(t, r.Stdout.String(), `^Generated access key: (\S{16,})\nServing `)
		wantOutput(t, r.Call(t, "ask", "--access-key", keys[i], "hello"), "hello\n")
		if got := stopped(t, r); strings.Count(got.Stdout+got.Stderr, keys[i]) != 1 {
			t.Errorf("want the key once in:\n%s%s", got.Stdout, got.Stderr)
		}
	}
	if keys[0] == keys[1] {
		t.Errorf("two relays generated the same key %s", keys[0])
	}
}

func TestServeUsesAConfiguredKeyAndNeverPrintsIt(t *testing.T) {
	t.Parallel()
	const key = "sixteen-chars-ok"
	// Except in the first case the environment holds another key, which loses.
	for name, c := range map[string]struct{ env, flags []string }{
		"environment":  {env: []string{"RELAY_ACCESS_KEY=" + key}},
		"flag":         {flags: []string{"--access-key", key}},
		"file":         {flags: []string{"--access-key-file", tempFile(t, key+"\n")}},
		"Notepad file": {flags: []string{"--access-key-file", tempFile(t, "\uFEFF"+key+"\r\n")}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := testkit.Command(t, slices.Concat([]string{"serve", "--port", "0"}, c.flags, []string{"cat"})...)
			r := testkit.StartRelay(t, withEnv(cmd, c.env...))
			wantOutput(t, r.Call(t, "ask", "--access-key", key, "hello"), "hello\n")
			r.Call(t, "ask", "hello").Failure(t, 1, "UNAUTHORIZED")
			got := stopped(t, r)
			wantContains(t, got.Stdout, "Access key: loaded from configuration\n")
			wantAbsent(t, got.Stdout+got.Stderr, key, testkit.Key)
		})
	}
}

func TestServeFailsAtStartNamingTheCause(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { taken.Close() })
	_, port, _ := net.SplitHostPort(taken.Addr().String())
	const shortKey = "only-15-letters"
	dir, plain := t.TempDir(), tempFile(t, "#!/bin/sh\n")
	missing := filepath.Join(dir, "missing")

	for name, c := range map[string]struct{ args, cause []string }{
		"command not on PATH":    {[]string{"no-such-command"}, []string{"no-such-command"}},
		"command path missing":   {[]string{missing}, []string{missing}},
		"command not executable": {[]string{plain}, []string{plain}},
		"command is a directory": {[]string{dir}, []string{dir}},
		"port in use":            {[]string{"--port", port, "cat"}, []string{port, "in use"}},
		"short key":              {[]string{"--access-key", shortKey, "cat"}, []string{"16"}},
		"short key in a file":    {[]string{"--access-key-file", tempFile(t, shortKey+"\n"), "cat"}, []string{"16"}},
		"empty key file":         {[]string{"--access-key-file", tempFile(t, ""), "cat"}, []string{"key"}},
		"missing key file":       {[]string{"--access-key-file", missing, "cat"}, []string{missing}},
		"missing directory":      {[]string{"--dir", missing, "cat"}, []string{missing}},
		"directory is a file":    {[]string{"--dir", plain, "cat"}, []string{plain}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			args := []string{"serve", "--port", "0"}
			if c.args[0] == "--port" {
				args = args[:1]
			}
			got := run(t, append(args, c.args...)...)
			if got.Code != 1 {
				t.Errorf("want exit 1, got %d: %s", got.Code, got.Stderr)
			}
			wantContains(t, got.Stderr, c.cause...)
			wantAbsent(t, got.Stdout+got.Stderr, "Serving", shortKey)
		})
	}
}

func TestServePrintsTheHostAsGiven(t *testing.T) {
	t.Parallel()
	for host, want := range map[string]string{"localhost": "http://localhost:", "::1": "http://[::1]:"} {
		t.Run(host, func(t *testing.T) {
			probe, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
			if err != nil {
				t.Skipf("this machine cannot listen there: %v", err)
			}
			probe.Close()
			r := testkit.Serve(t, "--host", host, "cat")
			wantContains(t, r.URL, want)
			wantOutput(t, r.Call(t, "ask", "hello"), "hello\n")
		})
	}
}

func TestServeOnLoopbackSaysHowToOpenUp(t *testing.T) {
	t.Parallel()
	got := stopped(t, testkit.Serve(t, "cat"))
	wantContains(t, got.Stdout, "--host 0.0.0.0")
	wantAbsent(t, strings.ToLower(got.Stdout+got.Stderr), "warning")
}

func TestServeOnEveryInterfaceListsRealAddressesAndWarns(t *testing.T) {
	t.Parallel()
	r := testkit.Serve(t, "--host", "0.0.0.0", "cat")
	port := find(t, r.URL, `^http://0\.0\.0\.0:(\d+)$`)
	got := stopped(t, r)
	wantContains(t, strings.ToLower(got.Stdout+got.Stderr), "warning", "plain http")

	own, err := net.InterfaceAddrs()
	if err != nil {
		t.Fatal(err)
	}
	_, advice, _ := strings.Cut(got.Stdout, r.URL+"\n")
	offered := regexp.MustCompile(`http://\S+:`+port).FindAllString(advice, -1)
	if len(offered) == 0 {
		t.Fatalf("no address to call in:\n%s", got.Stdout)
	}
	// Compared with the interfaces, never dialled: tests stay on loopback.
	for _, address := range offered {
		parsed, err := url.Parse(address)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.ContainsFunc(own, func(a net.Addr) bool { return strings.HasPrefix(a.String(), parsed.Hostname()+"/") }) {
			t.Errorf("%s is on none of the interfaces %v", address, own)
		}
	}
}

func TestServePrintsAnAskLineThatWorksWhenPasted(t *testing.T) {
	t.Parallel()
	r := testkit.Serve(t, "--name", `Ann's "big" $report`, "sh", "-c", "echo answered")
	const askLine = `(?m)^\s*(relay ask .*)\n`
	testkit.Eventually(t, "the ask line is printed", func() bool {
		return regexp.MustCompile(askLine).MatchString(r.Stdout.String())
	})
	shell := exec.Command("sh", "-c", find(t, r.Stdout.String(), askLine))
	shell.Env = testkit.Command(t).Env
	wantOutput(t, testkit.Run(t, withEnv(shell, "PATH="+filepath.Dir(testkit.Binary(t)))), "answered\n")
}
