package browser

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"relay/internal/test/testkit"
)

// Whatever is not for loopback goes to a proxy that refuses it, and no name is looked up.
const firefoxSettings = `user_pref("marionette.port", 0);
user_pref("network.proxy.type", 1);
user_pref("network.proxy.http", "127.0.0.1");
user_pref("network.proxy.ssl", "127.0.0.1");
user_pref("network.proxy.http_port", %[1]d);
user_pref("network.proxy.ssl_port", %[1]d);
user_pref("network.proxy.failover_direct", false);
user_pref("network.proxy.allow_bypass", false);
user_pref("network.dns.disabled", true);
user_pref("network.trr.mode", 5);
`

// Firefox is Debian's, driven through Marionette, which is WebDriver as JSON on a socket.
type Firefox struct {
	t       testing.TB
	conn    net.Conn
	replies *bufio.Reader
}

// OpenInFirefox loads url, and accepts its certificate as a person would.
func OpenInFirefox(t testing.TB, url string) *Firefox {
	t.Helper()
	program, profile := testkit.Need(t, "firefox-esr"), t.TempDir()
	refuser := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(refuser.Close)
	if err := os.WriteFile(filepath.Join(profile, "user.js"), fmt.Appendf(nil, firefoxSettings, refuser.Listener.Addr().(*net.TCPAddr).Port), 0o600); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(program, "--headless", "--marionette", "--no-remote", "--profile", profile)
	cmd.Env = []string{"HOME=" + t.TempDir(), "PATH=" + os.Getenv("PATH")}
	process, f := testkit.Start(t, cmd), &Firefox{t: t}
	for deadline := time.Now().Add(patience); f.conn == nil; time.Sleep(50 * time.Millisecond) {
		if port, _ := os.ReadFile(filepath.Join(profile, "MarionetteActivePort")); len(port) > 0 {
			f.conn, _ = net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
		} else if process.Exited() || time.Now().After(deadline) {
			t.Fatalf("Firefox did not start: %s", process.Stderr)
		}
	}
	_ = f.conn.SetDeadline(time.Now().Add(patience))
	f.replies = bufio.NewReader(f.conn)
	f.read(new(any)) // its greeting
	f.call("WebDriver:NewSession", map[string]any{"acceptInsecureCerts": true, "timeouts": map[string]int{"implicit": 30_000}})
	t.Cleanup(func() {
		f.call("Marionette:Quit", map[string]any{})
		process.Wait(t)
		_ = f.conn.Close()
	})
	f.call("WebDriver:Navigate", map[string]any{"url": url})
	return f
}

func (f *Firefox) read(into any) {
	f.t.Helper()
	var size int64
	if _, err := fmt.Fscanf(f.replies, "%d:", &size); err != nil {
		f.t.Fatal(err)
	} else if message, _ := io.ReadAll(io.LimitReader(f.replies, size)); json.Unmarshal(message, into) != nil {
		f.t.Fatalf("Firefox sent %q", message)
	}
}

func (f *Firefox) call(command string, arguments map[string]any) any {
	f.t.Helper()
	message, _ := json.Marshal([]any{0, 1, command, arguments})
	fmt.Fprintf(f.conn, "%d:%s", len(message), message)
	var reply [4]any
	if f.read(&reply); reply[2] != nil {
		f.t.Fatalf("%s %v: %v", command, arguments, reply[2])
	}
	result, _ := reply[3].(map[string]any)
	return result["value"]
}

// find waits for an element.
func (f *Firefox) find(selector string) any {
	f.t.Helper()
	found, _ := f.call("WebDriver:FindElement", map[string]any{"using": "css selector", "value": selector}).(map[string]any)
	return found["element-6066-11e4-a52e-4f735466cecf"]
}

// Type presses keys in a field, or picks the file with that path.
func (f *Firefox) Type(selector, text string) {
	f.t.Helper()
	f.call("WebDriver:ElementSendKeys", map[string]any{"id": f.find(selector), "text": text})
}

// Click clicks an element.
func (f *Firefox) Click(selector string) {
	f.t.Helper()
	f.call("WebDriver:ElementClick", map[string]any{"id": f.find(selector)})
}

// Text waits for an element, and returns the text that it shows.
func (f *Firefox) Text(selector string) string {
	f.t.Helper()
	text, _ := f.call("WebDriver:GetElementText", map[string]any{"id": f.find(selector)}).(string)
	return text
}

// Reload returns once the page has loaded again.
func (f *Firefox) Reload() {
	f.t.Helper()
	f.call("WebDriver:Refresh", map[string]any{})
}
