package via_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"relay/internal/test/testkit"
)

const (
	openHub = "GatewayPorts clientspecified\nAllowTcpForwarding remote\n"
	hubURL  = "https://" + hubAddress + ":8787"
)

func TestTheAnswerArrivesOnceThoughTheTunnelIsCut(t *testing.T) {
	t.Parallel()
	s := newSite(t, openHub, "")
	relay := s.serve("--", "sh", "-c", "echo run >>runs; until [ -e go ]; do sleep 0.05; done; cat")
	s.awaitTunnel(relay, "up", "")
	link := s.own("invite", "bob").Text("link")
	wantContains(t, link, hubURL+"/#key=", "pin=")
	s.caller.sh("! ip route get 10.1.0.2")

	asking := testkit.Start(t, s.caller.relay("ask", "--json", "--target", link, "hello"))
	testkit.Eventually(t, "the run starts", func() bool { return s.read("runs") != "" })
	ssh := s.publisher.sshProcesses()[0]
	if env, err := os.ReadFile("/proc/" + ssh + "/environ"); err != nil || strings.Contains(string(env), testkit.Key) {
		t.Errorf("ssh's environment: %q, %v", env, err)
	}
	s.hub.sh("kill -9 " + ssh)
	testkit.Eventually(t, "the cut is noticed", func() bool { return strings.Contains(relay.Stderr.String(), "the tunnel is down") })
	s.write("go", "")
	if got := asking.Wait(t); got.Code != 0 || testkit.Decode(t, got.Stdout)["result"] != "hello" || s.read("runs") != "run\n" {
		t.Errorf("got %+v after %q", got, s.read("runs"))
	}
	s.awaitTunnel(relay, "up", "")
	wantContains(t, s.publisher.run("doctor", "--state-dir", "state").Stdout, hubURL+" leads here")

	relay.Signal(t, syscall.SIGTERM)
	if relay.Wait(t); len(s.publisher.sshProcesses()) > 0 {
		t.Error("ssh outlived the relay")
	}
}

func TestACallerOutlastsAHubThatRefusesConnections(t *testing.T) {
	t.Parallel()
	s := newSite(t, openHub, "")
	relay := s.serve("--", "sh", "-c", "echo run >>runs; until [ -e go ]; do sleep 0.05; done; cat")
	s.awaitTunnel(relay, "up", "")
	asking := testkit.Start(t, s.caller.relay("ask", "--target", s.own("invite", "bob").Text("link"), "hello"))
	testkit.Eventually(t, "the run starts", func() bool { return s.read("runs") != "" })
	// Longer than a caller waits for a relay's own closed port.
	s.hub.sh("mv .ssh/known_hosts known; kill -9 " + s.publisher.sshProcesses()[0] + "; sleep 18; mv known .ssh/known_hosts; touch go")
	if got := asking.Wait(t); got.Code != 0 || got.Stdout != "hello\n" {
		t.Errorf("got %+v", got)
	}
}

func TestTheUsersOwnSettingsForwardNothingMore(t *testing.T) {
	t.Parallel()
	s := newSite(t, "GatewayPorts yes\n", "ControlMaster auto\nControlPath ~/master\nControlPersist yes\nForkAfterAuthentication yes\nRequestTTY force\nRemoteCommand top\n"+
		"LocalForward 7001 127.0.0.1:1\nRemoteForward 7002 127.0.0.1:1\nDynamicForward 7003\nForwardAgent yes\nForwardX11 yes\nLogLevel QUIET\nPermitLocalCommand yes\nLocalCommand touch ran\n")
	s.write("authorized_keys", s.read(".ssh/id_ed25519.pub"))
	s.write("relay.toml", "[relay]\nvia = 'hub'\nvia_port = 9000\n[capabilities.echo]\ncommand = ['cat']\n")
	relay := testkit.StartRelay(t, s.publisher.relay("up", "--foreground", "--lan=false", "--state-dir", "state", "--config", "relay.toml"))
	s.awaitTunnel(relay, "up", "")
	link := s.own("invite", "bob").Text("link")
	wantContains(t, link, hubAddress+":9000/")
	s.caller.run("ask", "--json", "--target", link, "hello").Reply(t)
	if listening := s.hub.sh("ss -ltn; test ! -e master -a ! -e ran") + s.publisher.sh("ss -ltn"); regexp.MustCompile(`:700\d `).MatchString(listening) {
		t.Errorf("more is forwarded:\n%s", listening)
	}
	relay.Signal(t, os.Kill)
	testkit.Eventually(t, "ssh is gone", func() bool { return len(s.publisher.sshProcesses()) == 0 })
}

func TestNoSshIsLeftForJumpHosts(t *testing.T) {
	t.Parallel()
	s := newSite(t, "GatewayPorts yes\n", "ProxyJump first,tunnel@second:2222\nHost first second\nHostName "+hubAddress+"\nPort 2222\nUser tunnel\n"+
		"Host *\nControlMaster auto\nControlPath ~/master-%n\nControlPersist 30\n")
	s.write("authorized_keys", s.read(".ssh/id_ed25519.pub"))
	relay := s.serve("--", "cat")
	s.awaitTunnel(relay, "up", "")
	if running, files := s.publisher.sshProcesses(), s.hub.sh("ls"); len(running) != 3 || strings.Contains(files, "master") {
		t.Errorf("want an ssh for each hop and no shared connection, got %v and %s", running, files)
	}
	relay.Signal(t, os.Kill)
	testkit.Eventually(t, "ssh is gone", func() bool { return len(s.publisher.sshProcesses()) == 0 })
}

func TestAPortStillHeldByADeadSessionIsWonBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, openHub, "")
	relay := s.serve("--", "cat")
	s.awaitTunnel(relay, "up", "")
	// The hub never hears that the first connection has ended.
	port := regexp.MustCompile(`10\.1\.0\.2:(\d+)`).FindStringSubmatch(s.publisher.sh("ss -tn dport = 2222"))[1]
	s.publisher.sh("ip rule add sport " + port + " blackhole && kill -9 " + s.publisher.sshProcesses()[0])
	s.awaitTunnel(relay, "down", "ClientAliveInterval")
	s.publisher.sh("ip rule del sport " + port + " blackhole")
	s.awaitTunnel(relay, "up", "")
	s.caller.run("ask", "--json", "--target", s.own("invite", "bob").Text("link"), "hello").Reply(t)
}

func TestStatusAndDoctorNameTheFix(t *testing.T) {
	t.Parallel()
	s := newSite(t, "", "")
	doctor := func(want string, flags ...string) {
		t.Helper()
		if got := s.publisher.run(append([]string{"doctor", "--via", "hub"}, flags...)...); got.Code != 1 || !strings.Contains(got.Stdout, want) {
			t.Errorf("want %s, got %+v", want, got)
		}
	}
	doctor("GatewayPorts")
	doctor("permitlisten", "--via-port", "9000")
	s.hub.sh("mv authorized_keys keys")
	doctor("authorized_keys")
	s.hub.sh("mv keys authorized_keys; mv .ssh/known_hosts known")
	relay := s.serve("--", "cat")
	s.awaitTunnel(relay, "down", "host key")
	s.hub.sh("mv known .ssh/known_hosts")
	s.awaitTunnel(relay, "unreachable", "GatewayPorts")
	wantContains(t, s.publisher.run("status", "--state-dir", "state").Stdout, "unreachable since", "GatewayPorts")
}

const holdConnections = `import socket, sys, time
held = []
for _ in range(int(sys.argv[1])):
    held.append(socket.create_connection(("` + hubAddress + `", 8787)))
    time.sleep(0.001)
print("holding", flush=True)
time.sleep(600)`

func (s *site) hold(connections string) {
	holder := testkit.Start(s.t, s.caller.enter(exec.Command("python3", "-c", holdConnections, connections)))
	testkit.Eventually(s.t, "the connections are open", func() bool { return holder.Stdout.String() != "" || holder.Exited() })
	wantContains(s.t, holder.Stdout.String()+holder.Stderr.String(), "holding")
}

// statusesAfterWrongKeys tries key straight after each of 30 wrong ones, and returns the statuses.
func (s *site) statusesAfterWrongKeys(key string) (wrong, right string) {
	args := []string{"curl"}
	for range 30 {
		for _, try := range [][2]string{{"wrong", "%{stderr}"}, {key, ""}} {
			args = append(args, "-sk", "-o", os.DevNull, "-w", try[1]+"%{http_code} ", "-H", "X-Forwarded-For: 10.5.5.5", "-H", "Authorization: Bearer "+try[0], hubURL+"/v1/runs", "--next")
		}
	}
	got := testkit.Run(s.t, s.caller.enter(exec.Command(args[0], args[1:len(args)-1]...)))
	return got.Stderr, got.Stdout
}

func TestOneCallerCannotLockOutTheRest(t *testing.T) {
	t.Parallel()
	s := newSite(t, openHub, "")
	relay := s.serve("--max-connections-per-address", "8", "--trusted-proxy", "0.0.0.0/0", "--", "sh", "-c", "echo run >>runs; until [ -e go ]; do sleep 0.05; done; cat")
	s.awaitTunnel(relay, "up", "")
	link := s.own("invite", "bob").Text("link")
	if wrong, invited := s.statusesAfterWrongKeys(testkit.LinkKey(link)); !strings.Contains(wrong, "429") || invited != strings.Repeat("200 ", 30) {
		t.Errorf("wrong keys got %s, and the invitation %s", wrong, invited)
	}
	_, chosen := s.statusesAfterWrongKeys(testkit.Key)
	wantContains(t, chosen, "429")

	// curl would not reconnect, were its connection closed to make room.
	waiting := testkit.Start(t, s.caller.enter(exec.Command("curl", "-sk", "-H", "Authorization: Bearer "+testkit.LinkKey(link), "--json", `{"input":"early"}`, hubURL+"/v1/invoke")))
	testkit.Eventually(t, "the run starts", func() bool { return s.read("runs") != "" || waiting.Exited() })
	s.hold("40")
	s.write("go", "")
	wantContains(t, waiting.Wait(t).Stdout, `"result":"early"`)
	s.caller.run("ask", "--json", "--target", link, "late").Reply(t)
	if address := s.own("status").List("runs")[0].Text("address"); address != "tunnel" {
		t.Errorf("the caller's address is %s", address)
	}

	s.hold("450")
	testkit.Eventually(t, "the hub is rid of them", func() bool { return strings.Contains(relay.Stderr.String(), "dead connections") })
	s.awaitTunnel(relay, "up", "")
	s.caller.run("ask", "--json", "--target", link, "after").Reply(t)
}

func TestIdleConnectionsLeaveTheHubSomeDescriptors(t *testing.T) {
	t.Parallel()
	s := newSite(t, openHub, "")
	s.awaitTunnel(s.serve("--", "cat"), "up", "")
	s.hold("300")
	testkit.Eventually(t, "only those past 256 are closed", func() bool {
		return strings.Count(s.caller.sh("sleep 0.1; ss -Htn state close-wait"), "\n") == 300-256
	})
}

func TestAGeneratedKeyPassesOthersWrongOnes(t *testing.T) {
	t.Parallel()
	s := newSite(t, openHub, "")
	cmd := s.publisher.relay("serve", "--via", "tunnel@"+hubAddress+":2222", "--state-dir", "state", "--", "cat")
	cmd.Env = append(cmd.Env, "RELAY_ACCESS_KEY=")
	relay := testkit.StartRelay(t, cmd)
	s.awaitTunnel(relay, "up", "")
	key := regexp.MustCompile(`Generated access key: (\S+)`).FindStringSubmatch(relay.Stdout.String())[1]
	if wrong, right := s.statusesAfterWrongKeys(key); !strings.Contains(wrong, "429") || right != strings.Repeat("200 ", 30) {
		t.Errorf("wrong keys got %s, and the right one %s", wrong, right)
	}
}

func TestFlagsThatCannotWorkAreRefused(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"serve --via hub --no-tls": "needs TLS",
		"up --via hub --tls=false": "needs TLS",
		"serve --via=-v":           "[USER@]HOST",
		"serve --via-port 9000":    "name the hub",
	} {
		cmd := testkit.Command(t, append(strings.Fields(args), "--", "cat")...)
		cmd.Env = append(cmd.Env, "PATH=")
		if got := testkit.Run(t, cmd); got.Code != 2 || !strings.Contains(got.Stderr, want) {
			t.Errorf("%s: got %+v", args, got)
		}
	}
}
