package via_test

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

// site is a hub with a real sshd, and a publisher and a caller who each have a route only to the hub.
type site struct {
	t                      *testing.T
	dir                    string
	hub, publisher, caller computer
	sshd                   *testkit.Process
}

// computer is a set of namespaces, which a sleeping process keeps alive.
type computer struct {
	t        *testing.T
	pid, dir string
}

const (
	hubAddress = "10.9.0.1"
	idle       = "echo ready; exec sleep 600"
)

func newSite(t *testing.T, sshdConfig, sshConfig string) *site {
	for _, program := range []string{"ssh", "ssh-keygen", "sshd", "ip", "ss", "unshare", "nsenter", "curl", "python3"} {
		testkit.Need(t, program)
	}
	s := &site{t: t, dir: t.TempDir()}
	s.hub = s.boot(exec.Command("unshare", "--map-root-user", "--net", "--mount", "sh", "-c", idle))
	// ssh finds its home in passwd, not in HOME.
	s.write("passwd", fmt.Sprintf("root:x:0:0::%s:/bin/sh\ntunnel:x:1000:1000::%[1]s:/bin/sh\n", s.dir))
	s.hub.sh("mount --bind passwd /etc/passwd && mount -t tmpfs none /etc/ssh && ip link set lo up && ip address add " + hubAddress + " dev lo && echo 0 >/proc/sys/net/ipv4/ip_forward")
	s.publisher, s.caller = s.plugIn("publisher", "10.1.0"), s.plugIn("caller", "10.2.0")

	manual, err := os.ReadFile("../../../../docs/remote.md")
	if err != nil {
		t.Fatal(err)
	}
	s.hub.sh("mkdir .ssh && ssh-keygen -q -t ed25519 -N '' -f host_key && ssh-keygen -q -t ed25519 -N '' -f .ssh/id_ed25519")
	s.write("authorized_keys", regexp.MustCompile(`(?m)^restrict,\S+ `).FindString(string(manual))+s.read(".ssh/id_ed25519.pub"))
	s.write(".ssh/known_hosts", "["+hubAddress+"]:2222 "+s.read("host_key.pub"))
	s.write(".ssh/config", "Host hub\nHostName "+hubAddress+"\nPort 2222\nUser tunnel\n"+sshConfig)
	s.write("sshd_config", fmt.Sprintf("Port 2222\nHostKey %s/host_key\nAuthorizedKeysFile %[1]s/authorized_keys\nPidFile none\nStrictModes no\n%s", s.dir, sshdConfig))
	// An sshd that is not root needs no second user to drop to.
	s.sshd = testkit.Start(t, s.hub.enter(exec.Command("unshare", "--map-user=1000", "--map-group=1000", testkit.Need(t, "sshd"), "-D", "-e", "-f", s.dir+"/sshd_config")))
	testkit.Eventually(t, "sshd listens", func() bool {
		if s.sshd.Exited() {
			t.Fatal(s.sshd.Stderr)
		}
		return strings.Contains(s.sshd.Stderr.String(), "Server listening")
	})
	return s
}

func (s *site) boot(unshare *exec.Cmd) computer {
	p := testkit.Start(s.t, unshare)
	testkit.Eventually(s.t, "the namespace exists", func() bool { return p.Stdout.String() != "" || p.Exited() })
	if p.Exited() {
		testkit.Lacking(s.t, "cannot make a network namespace: "+p.Stderr.String())
	}
	return computer{s.t, strconv.Itoa(p.Cmd.Process.Pid), s.dir}
}

func (s *site) plugIn(name, subnet string) computer {
	c := s.boot(s.hub.enter(exec.Command("unshare", "--net", "sh", "-c", idle)))
	s.hub.sh(fmt.Sprintf("ip link add name %s type veth peer name eth0 netns %s && ip address add %s.1/24 dev %[1]s && ip link set %[1]s up", name, c.pid, subnet))
	c.sh(fmt.Sprintf("ip link set lo up && ip link set eth0 up && ip address add %s.2/24 dev eth0 && ip route add %s via %[1]s.1", subnet, hubAddress))
	return c
}

func (s *site) write(name, content string) {
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(content), 0o600); err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(s.dir, name))
	return string(content)
}

func (c computer) enter(cmd *exec.Cmd) *exec.Cmd {
	cmd.Path = testkit.Need(c.t, "nsenter")
	cmd.Args = append([]string{"nsenter", "--target", c.pid, "--user", "--net", "--mount", "--preserve-credentials", "env", "-C", c.dir}, cmd.Args...)
	if cmd.Env == nil {
		cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	}
	return cmd
}

func (c computer) sh(script string) string {
	c.t.Helper()
	result := testkit.Run(c.t, c.enter(exec.Command("sh", "-c", script)))
	if result.Code != 0 {
		c.t.Fatalf("%s: %s", script, result.Stderr)
	}
	return result.Stdout
}

func (c computer) relay(args ...string) *exec.Cmd { return c.enter(testkit.Command(c.t, args...)) }

func (c computer) run(args ...string) testkit.Result { return testkit.Run(c.t, c.relay(args...)) }

// sshProcesses lists those on this computer.
func (c computer) sshProcesses() (pids []string) {
	network, _ := os.Readlink("/proc/" + c.pid + "/ns/net")
	all, _ := filepath.Glob("/proc/[0-9]*")
	for _, dir := range all {
		name, _ := os.ReadFile(dir + "/comm")
		if its, _ := os.Readlink(dir + "/ns/net"); its == network && strings.HasPrefix(string(name), "ssh") {
			pids = append(pids, filepath.Base(dir))
		}
	}
	return pids
}

func (s *site) serve(args ...string) *testkit.Relay {
	return testkit.StartRelay(s.t, s.publisher.relay(append([]string{"serve", "--via", "hub", "--state-dir", "state"}, args...)...))
}

func (s *site) own(args ...string) testkit.Object {
	return s.publisher.run(append(args, "--json", "--state-dir", "state")...).Reply(s.t)
}

// awaitTunnel waits for a state, and for these words in its fix.
func (s *site) awaitTunnel(relay *testkit.Relay, state, fix string) {
	s.t.Helper()
	testkit.Eventually(s.t, "the tunnel is "+state, func() bool {
		if !strings.Contains(relay.Stderr.String(), "the tunnel is "+state) {
			return false
		}
		tunnel := s.own("status").Object("tunnel")
		return tunnel.Text("state") == state && strings.Contains(tunnel.Text("fix"), fix)
	})
}

func wantContains(t *testing.T, text string, want ...string) {
	t.Helper()
	for _, one := range want {
		if !strings.Contains(text, one) {
			t.Errorf("want %q in %s", one, text)
		}
	}
}
