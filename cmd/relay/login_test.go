package main_test

import (
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"relay/internal/test/testkit"
)

// teammate runs commands with one folder of logins.
type teammate struct {
	t    *testing.T
	home string
}

func (m teammate) command(args ...string) *exec.Cmd {
	return withEnv(testkit.Command(m.t, args...), "HOME="+m.home, "RELAY_ACCESS_KEY=")
}

func (m teammate) run(args ...string) testkit.Result { return testkit.Run(m.t, m.command(args...)) }

func (m teammate) paste(text string, args ...string) testkit.Result {
	return testkit.Run(m.t, withStdin(m.command(append([]string{"login", "--json"}, args...)...), text))
}

func (m teammate) savesAs(name, link string) {
	m.t.Helper()
	wantFields(m.t, m.paste(link).Reply(m.t), testkit.Object{"name": name})
}

func TestLoginReadsAMessageAndNamesTheRelay(t *testing.T) {
	t.Parallel()
	relay := testkit.Serve(t, "--tls", "--state-dir", t.TempDir(), "--config", tempFile(t, "[relay]\nname = \"ann\"\n[capabilities.cat]\ncommand = [\"cat\"]\n"))
	link, bob := relay.Invite(t, "bob").URL, teammate{t, t.TempDir()}
	bob.savesAs("ann", "> Try <"+link[:70]+"\r\n> "+link[70:]+">.\r\n")
	wantOutput(t, bob.run("ask", "--target", "ann/cat", "hi"), "hi\n")
	bob.run("ask", "--json", "--target", "ann/cat", "--capability", "dog", "hi").Failure(t, 2, "USAGE_ERROR")
	wantContains(t, bob.paste(link[:strings.Index(link, "&")]).Failure(t, 1, "CONNECTION_ERROR").Text("hint"), "cut short")
	wantContains(t, bob.paste(strings.Repeat("x", 256<<10+1)).Failure(t, 2, "USAGE_ERROR").Text("message"), "256 KiB")

	open, feed, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer open.Close()
	defer feed.Close()
	_, _ = io.WriteString(feed, link+"\n")
	login := bob.command("login", "--json")
	login.Stdin = open
	testkit.Run(t, login).Reply(t)

	bob.savesAs("ann-2", relay.Invite(t, "cy").URL)
	bob.savesAs("ann", relay.Own(t, "invite", "bob", "--renew").Reply(t).Text("link"))
}

func TestANewLinkReplacesOnlyThatRelaysDeadLogin(t *testing.T) {
	t.Parallel()
	bob, port := teammate{t, t.TempDir()}, "0"
	var relay *testkit.Relay
	restart := func(args ...string) (link string) {
		if relay != nil {
			relay.Signal(t, os.Interrupt)
			relay.Wait(t)
		}
		key := rand.Text()
		relay = testkit.StartRelay(t, withEnv(testkit.Command(t, append([]string{"serve", "--tls", "--port", port}, args...)...), "RELAY_ACCESS_KEY="+key))
		address, _ := url.Parse(relay.URL)
		_, pin, _ := strings.Cut(relay.Stdout.String(), "Pin: ")
		port = address.Port()
		return relay.URL + "/#key=" + key + "&pin=" + pin[:64]
	}
	bob.paste(restart("cat"), "mine").Reply(t)
	bob.savesAs("mine", restart("cat"))
	wantOutput(t, bob.run("ask", "hi"), "hi\n")
	// A relay with a state folder keeps its pin, so the one that has its address next is somebody else's.
	bob.savesAs("codex", restart("--name", "codex", "--state-dir", t.TempDir(), "cat"))
	bob.savesAs("codex-2", restart("--name", "codex", "cat"))
	port = "0"
	bob.savesAs("codex-3", restart("--name", "codex", "cat"))
}

func TestANamedKeyUsesItsOwnCapabilityAndGetsHintsThatWork(t *testing.T) {
	t.Parallel()
	var config string
	for _, name := range []string{"one", "two", "three"} {
		config += "[capabilities." + name + "]\ncommand = [\"sh\", \"-c\", \"grep -q hold && exec sleep 60; echo " + name + "\"]\n"
	}
	relay := testkit.Serve(t, "--state-dir", t.TempDir(), "--config", tempFile(t, config))
	ann, bob := relay.Invite(t, "ann", "--capability", "two"), relay.Invite(t, "bob", "--capability", "one,two")
	wantOutput(t, ann.Call(t, "ask", "hi"), "two\n")
	ann.Call(t, "ask", "--json", "--expect-agent", "one", "hi").Failure(t, 1, "AGENT_MISMATCH")
	if status, body := fetch(t, "POST", relay.URL+"/v1/invoke", testkit.LinkKey(ann.URL), `{"input":"hi"}`); status != http.StatusOK {
		t.Errorf("got %d: %s", status, body)
	}
	for _, said := range []string{bob.Call(t, "ask", "--json", "hi").Failure(t, 1, "CAPABILITY_REQUIRED").Text("message"), bob.Call(t, "list").Stdout} {
		wantContains(t, said, "one", "two")
		wantAbsent(t, said, "three")
	}

	m := teammate{t, t.TempDir()}
	m.paste(bob.URL, "team").Reply(t)
	hint := m.run("result", "--json", "--target", "team/one", "run_X").Failure(t, 1, "RUN_NOT_FOUND").Text("hint")
	wantContains(t, hint, "relay runs --target team/one")
	wantAbsent(t, hint, "caller ID")
	id := m.run("ask", "--json", "--target", "team/one", "--detach", "hold").Reply(t).Text("run_id")
	wantContains(t, m.run("ask", "--json", "--target", "team/one", "--continue", "x").Failure(t, 1, "BUSY").Text("hint"), "relay result "+id+" --target team/one,")
	wantContains(t, m.run("forget", "--target", "team/one", id).Stderr, "relay cancel "+id+" --target team/one")
}

func TestAProxyThatRefusesIsNamed(t *testing.T) {
	t.Parallel()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	defer proxy.Close()
	host := proxy.Listener.Addr().String()
	for scheme, code := range map[string]string{"https": "CONNECTION_ERROR", "http": "HTTP_ERROR"} {
		said := testkit.Run(t, withEnv(testkit.Command(t, "ask", "--json", "--retry", "10m", "--target", scheme+"://relay.test:8787", "hi"), scheme+"_proxy=http://ann:hunter2@"+host))
		wantFields(t, said.Failure(t, 1, code), testkit.Object{"retryable": false})
		wantContains(t, said.Stderr, "proxy "+host, "403", "relay.test to NO_PROXY")
		wantAbsent(t, said.Stderr, "hunter2")
	}
}

func TestLoginTakesTheWholeInvitation(t *testing.T) {
	t.Parallel()
	relay := testkit.Serve(t, "--tls", "--state-dir", t.TempDir(), "cat")
	message, bob := relay.Own(t, "invite", "bob").Reply(t).Text("message"), teammate{t, t.TempDir()}
	bob.paste(message, "ann").Reply(t)
	bob.paste(regexp.MustCompile(`.{1,76}`).ReplaceAllString(message, "> $0\r\n"), "ann").Reply(t)
	wantOutput(t, bob.run("ask", "hi"), "hi\n")
	cut := regexp.MustCompile(`(&pin=.{9}).*`).ReplaceAllString(message, "$1")
	wantContains(t, bob.paste(cut).Failure(t, 1, "INVALID_TARGET").Text("message"), "cut short")
	wantContains(t, bob.paste("https://127.0.0.1:1/").Failure(t, 2, "USAGE_ERROR").Text("message"), "has no key, so")
	both := message + relay.Own(t, "invite", "cy").Reply(t).Text("message")
	wantContains(t, bob.paste(both).Failure(t, 2, "USAGE_ERROR").Text("message"), "2 different links")
}

func TestRetryWaitsForARelayThatIsAway(t *testing.T) {
	t.Parallel()
	behind, _ := url.Parse(testkit.Serve(t, "cat").URL)
	for prompt, stdin := range map[string]string{"hi": "", "-": "hi"} {
		var away atomic.Int32
		away.Store(4)
		front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if away.Add(-1) >= 0 {
				panic(http.ErrAbortHandler)
			}
			httputil.NewSingleHostReverseProxy(behind).ServeHTTP(w, r)
		}))
		t.Cleanup(front.Close)
		wantOutput(t, testkit.Run(t, withStdin(testkit.Command(t, "ask", "--target", front.URL, "--retry", "30s", prompt), stdin)), "hi\n")
	}
}
