package main_test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"relay/internal/network"
	"relay/internal/test/testkit"
)

func TestAPinTrustsExactlyOneKey(t *testing.T) {
	t.Parallel()
	state := t.TempDir()
	relay := testkit.Serve(t, "--tls", "--state-dir", state, "--", "cat")
	pin := find(t, relay.Stdout.String(), `Pin: (\w{64})`)
	wantContains(t, relay.Stdout.String(), "Browsers and other clients need a real certificate")
	wantOutput(t, relay.Call(t, "ask", "--pin", pin, "hi"), "hi\n")
	wantContains(t, relay.Call(t, "ask", "hi").Failure(t, 1, "CONNECTION_ERROR").Text("hint"), "--pin")

	var reached atomic.Bool
	impostor := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	impostor.Config.ErrorLog = log.New(io.Discard, "", 0)
	impostor.StartTLS()
	defer impostor.Close()
	for _, command := range [][]string{{"ask", "hi"}, {"runs"}, {"result", "run_1"}, {"cancel", "run_1"}, {"list"}} {
		relay.At(impostor.URL).Call(t, append(command, "--pin", pin)...).Failure(t, 1, "PIN_MISMATCH")
	}
	if reached.Load() {
		t.Error("a request reached a server with another key")
	}

	relay.Signal(t, os.Interrupt)
	relay.Wait(t)
	wantOutput(t, testkit.Serve(t, "--tls", "--state-dir", state, "--", "cat").Call(t, "ask", "--pin", strings.ToUpper(pin), "again"), "again\n")
}

func TestTheWrongSchemeSaysSo(t *testing.T) {
	t.Parallel()
	encrypted, plain := testkit.Serve(t, "--tls", "--", "cat"), testkit.Serve(t, "--", "cat")
	wantContains(t, run(t, "ask", "--target", strings.Replace(encrypted.URL, "https", "http", 1), "hi").Failure(t, 1, "INVALID_TARGET").Text("message"), "speaks TLS")
	wantContains(t, run(t, "ask", "--target", strings.Replace(plain.URL, "http", "https", 1), "hi").Failure(t, 1, "INVALID_TARGET").Text("message"), "speaks plain HTTP")
	plain.Call(t, "ask", "--pin", strings.Repeat("0", 64), "hi").Failure(t, 1, "INVALID_TARGET")
}

func TestARealCertificateNeedsNoPin(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("SSL_CERT_FILE is Linux's")
	}
	dir := t.TempDir()
	_, err := network.SelfSigned(dir)
	must(t, err)
	pem, err := os.ReadFile(filepath.Join(dir, "tls.pem"))
	must(t, err)
	saved := tempFile(t, "\ufeff"+strings.ReplaceAll(string(pem), "\n", "\r\n"))
	ann := testkit.Serve(t, "--tls-cert", saved, "--tls-key", saved, "--state-dir", t.TempDir(), "--", "cat").Invite(t, "ann")
	wantAbsent(t, ann.URL+ann.Stdout.String(), "pin=", "Pin:")
	wantOutput(t, testkit.Run(t, withEnv(ann.Caller(t, "ask", "hi"), "SSL_CERT_FILE="+filepath.Join(dir, "tls.pem"))), "hi\n")
}
