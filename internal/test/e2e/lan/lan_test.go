package lan_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// computer is a network namespace, which a sleeping process keeps alive.
type computer struct {
	t         *testing.T
	pid, home string
}

func boot(t *testing.T, unshare *exec.Cmd) computer {
	p := testkit.Start(t, unshare)
	testkit.Eventually(t, "the namespace exists", func() bool { return p.Stdout.String() != "" || p.Exited() })
	if p.Exited() {
		testkit.Lacking(t, "cannot make a network namespace: "+p.Stderr.String())
	}
	return computer{t, strconv.Itoa(p.Cmd.Process.Pid), t.TempDir()}
}

const idle = "echo ready; exec sleep 600"

// newSwitch has no way out, and nor has anything that is plugged into it.
func newSwitch(t *testing.T) computer {
	testkit.Need(t, "ip")
	hub := boot(t, exec.Command(testkit.Need(t, "unshare"), "--map-root-user", "--net", "sh", "-c", idle))
	hub.sh("ip link add name lan type bridge mcast_snooping 0 && ip link set lan up")
	return hub
}

func (c computer) enter(cmd *exec.Cmd) *exec.Cmd {
	cmd.Path = testkit.Need(c.t, "nsenter")
	cmd.Args = append([]string{"nsenter", "--target", c.pid, "--user", "--net", "--preserve-credentials"}, cmd.Args...)
	return cmd
}

func (c computer) sh(script string) {
	c.t.Helper()
	if result := testkit.Run(c.t, c.enter(exec.Command("sh", "-c", script))); result.Code != 0 {
		c.t.Fatalf("%s: %s", script, result.Stderr)
	}
}

func (c computer) plugIn(address string) computer {
	added := boot(c.t, c.enter(exec.Command("unshare", "--net", "sh", "-c", idle)))
	c.connect(added, address)
	return added
}

func (c computer) connect(added computer, address string) {
	c.sh(fmt.Sprintf("ip link add name p%s type veth peer name eth0 netns %[1]s && ip link set p%[1]s master lan up", added.pid))
	added.sh("ip link set lo up && ip link set eth0 up")
	added.moveTo(address)
}

func (c computer) moveTo(address string) {
	c.sh("ip address flush dev eth0 && ip address add " + address + "/24 dev eth0")
}

func (c computer) relay(args ...string) *exec.Cmd {
	cmd := c.enter(testkit.Command(c.t, args...))
	cmd.Env = append(cmd.Env, "HOME="+c.home, "RELAY_ACCESS_KEY=")
	return cmd
}

var linkLine = regexp.MustCompile(`(?m)^  (https?://\S+)$`)

func (c computer) serve(args ...string) (relay *testkit.Relay, link string) {
	relay = testkit.StartRelay(c.t, c.relay(append([]string{"serve", "--lan"}, args...)...))
	return relay, linkLine.FindStringSubmatch(relay.Stdout.String())[1]
}

func (c computer) discovers(want string) {
	c.t.Helper()
	testkit.Eventually(c.t, "discover lists just "+want, func() bool {
		var got []string
		for _, one := range testkit.Run(c.t, c.relay("discover", "--json")).Reply(c.t).List("relays") {
			got = append(got, fmt.Sprint(one["name"], " ", one["description"], " ", one["url"]))
		}
		return strings.Join(got, ", ") == want
	})
}

func (c computer) login(link string) {
	cmd := c.relay("login", "--json")
	cmd.Stdin = strings.NewReader(link)
	testkit.Run(c.t, cmd).Reply(c.t)
}

func (c computer) asks(want string) {
	c.t.Helper()
	if got := testkit.Run(c.t, c.relay("ask", "--json", "who")).Reply(c.t); got["result"] != want {
		c.t.Errorf("want %s, got %v", want, got)
	}
}

func TestDiscoveryListsWhatAnswers(t *testing.T) {
	t.Parallel()
	lan := newSwitch(t)
	first, second, caller := lan.plugIn("10.7.0.1"), lan.plugIn("10.7.0.2"), lan.plugIn("10.7.0.9")
	caller.discovers("")
	one, _ := first.serve("--description", "one", "--", "cat")
	_, plain := second.serve("--description", "two", "--no-tls", "--", "cat")
	if !strings.HasPrefix(plain, "http://10.7.0.2:8787/#key=") || !strings.Contains(one.Stdout.String(), "lasts until the relay stops") {
		t.Errorf("got %s and %s", plain, one.Stdout)
	}
	caller.discovers("cat two http://10.7.0.2:8787, cat one https://10.7.0.1:8787")
	second.moveTo("10.7.0.3")
	caller.discovers("cat two http://10.7.0.3:8787, cat one https://10.7.0.1:8787")
	// It still announces itself, but its card is out of reach.
	second.sh("ip rule add ipproto tcp blackhole")
	caller.discovers("cat one https://10.7.0.1:8787")
	one.Signal(t, os.Kill)
	one.Wait(t)
	caller.discovers("")
}

func TestALoginFollowsItsRelayAndTrustsNoOther(t *testing.T) {
	t.Parallel()
	lan := newSwitch(t)
	publisher, stranger, caller := lan.plugIn("10.7.0.1"), lan.plugIn("10.7.0.2"), lan.plugIn("10.7.0.9")
	flags := []string{"--state-dir", t.TempDir(), "--", "echo", "mine"}
	relay, link := publisher.serve(flags...)
	caller.login(link)
	caller.asks("mine")

	publisher.moveTo("10.7.0.3")
	if guide := testkit.Run(t, caller.relay("guide")); guide.Stderr != "" {
		t.Errorf("the guide lost the relay: %s", guide.Stderr)
	}
	caller.asks("mine")
	if saved := testkit.Run(t, caller.relay("logins")).Stdout; !strings.Contains(saved, "https://10.7.0.3:8787") {
		t.Errorf("the login is %s", saved)
	}

	relay.Signal(t, os.Interrupt)
	relay.Wait(t)
	publisher.moveTo("10.7.0.4")
	stranger.moveTo("10.7.0.3")
	caller.sh("ip neighbour flush all")
	audit := filepath.Join(t.TempDir(), "audit")
	stranger.serve("--audit-log", audit, "--", "echo", "other")
	testkit.Run(t, caller.relay("ask", "--json", "who")).Failure(t, 1, "PIN_MISMATCH")
	publisher.serve(flags...)
	caller.asks("mine")
	if seen, err := os.ReadFile(audit); err != nil || len(seen) > 0 {
		t.Errorf("the stranger saw %s (%v)", seen, err)
	}
}

func TestLANNeverPrintsAConfiguredKey(t *testing.T) {
	t.Parallel()
	publisher := newSwitch(t).plugIn("10.7.0.1")
	relay, link := publisher.serve("--access-key", testkit.Key, "--", "cat")
	if strings.Contains(relay.Stdout.String(), testkit.Key) || !strings.Contains(link, "#pin=") {
		t.Errorf("it printed %s", relay.Stdout)
	}
	if said := testkit.Run(t, publisher.relay("serve", "--lan", "--host", "127.0.0.1", "--", "cat")); said.Code != 2 {
		t.Errorf("--lan overrode --host: %+v", said)
	}
	testkit.Run(t, publisher.relay("ask", "--json", "--target", link, "--access-key", testkit.Key, "hi")).Reply(t)
}
