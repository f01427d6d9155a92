package lan_test

import (
	"crypto/tls"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"relay/internal/test/testkit"
)

// holdTunnel is a VPN's daemon, without which its device has no carrier.
const holdTunnel = `
import fcntl, os, struct, time
for name, mode in (b"vpn", 1), (b"tap", 2):
    fcntl.ioctl(os.open("/dev/net/tun", os.O_RDWR), 0x400454CA, struct.pack("16sH22x", name, mode))
print("ready", flush=True)
time.sleep(600)`

func TestTheLinkHasTheLANsAddress(t *testing.T) {
	t.Parallel()
	laptop := newSwitch(t)
	vpn := testkit.Start(t, laptop.enter(exec.Command(testkit.Need(t, "python3"), "-c", holdTunnel)))
	testkit.Eventually(t, "the VPN is up", func() bool { return vpn.Stdout.String() != "" || vpn.Exited() })
	if vpn.Exited() {
		testkit.Lacking(t, "cannot make a tunnel device: "+vpn.Stderr.String())
	}
	// The LAN's device is the newest, and has a name that looks virtual.
	laptop.sh(`set -e
		card() { ip link add name $1 type veth peer name $1-end; ip link set $1-end up; }
		up() { ip address add $2 dev $1; ip link set $1 up; }
		card guest; ip link set guest master lan up; up lan 10.6.0.1/24
		up vpn 10.4.0.1/24; up tap 10.5.0.1/24
		card wg0; up wg0 10.3.0.1/32
		card lab; up lab 10.2.0.1/24
		card bridge7; up bridge7 10.1.0.1/24`)
	for _, c := range []struct{ change, want string }{
		{"ip route add default via 10.1.0.254 metric 100", "1 2 4 5 3 6"},
		{"ip route add default via 10.2.0.254 metric 200; ip route add default dev wg0 metric 1", "1 2 3 4 5 6"},
		{"ip link set lab down; ip route flush exact 0/0; ip route add default dev vpn", "1 4 5 3 6"},
		{"ip route replace default via 10.5.0.254", "1 5 4 3 6"},
	} {
		laptop.sh(c.change)
		relay, link := laptop.serve("--port", "0", "--", "cat")
		var got []string
		for _, match := range regexp.MustCompile(`https://10\.(\d)\.0\.1:`).FindAllStringSubmatch(relay.Stdout.String(), -1) {
			got = append(got, match[1])
		}
		if strings.Join(got, " ") != c.want || !strings.HasPrefix(link, "https://10.1.0.1:") {
			t.Errorf("after %s, want the networks %s in:\n%s", c.change, c.want, relay.Stdout)
		}
	}
}

func TestAPublicURLGetsALinkAndTheReleasesPin(t *testing.T) {
	t.Parallel()
	publisher, state := newSwitch(t).plugIn("10.7.0.1"), t.TempDir()
	old := testkit.StartRelay(t, publisher.released("serve", "--tls", "--state-dir", state, "--", "cat"))
	pin := regexp.MustCompile(`Pin: (\w+)`).FindStringSubmatch(old.Stdout.String())[1]
	old.Signal(t, os.Interrupt)
	old.Wait(t)

	relay := testkit.StartRelay(t, publisher.relay("serve", "--tls", "--public-url", "https://relay.example:9", "--state-dir", state, "--", "cat"))
	if link := linkLine.FindString(relay.Stdout.String()); !strings.HasPrefix(link, "  https://relay.example:9/#key=") || !strings.HasSuffix(link, pin) {
		t.Errorf("it printed %s", relay.Stdout)
	}
	if !strings.Contains(relay.Stdout.String(), "add --host 0.0.0.0") {
		t.Errorf("it does not say that it listens only on loopback: %s", relay.Stdout)
	}
	file := filepath.Join(state, "tls.pem")
	saved, err := tls.LoadX509KeyPair(file, file)
	if err != nil {
		t.Fatal(err)
	}
	if leaf := saved.Leaf; leaf.VerifyHostname("relay.example") != nil || leaf.VerifyHostname("10.7.0.1") != nil || time.Until(leaf.NotAfter) > 825*24*time.Hour {
		t.Errorf("it is for %v and %v, until %v", leaf.DNSNames, leaf.IPAddresses, leaf.NotAfter)
	}
}

func TestARunningRelaysCertificateNamesItsNewAddress(t *testing.T) {
	t.Parallel()
	publisher, state := newSwitch(t).plugIn("10.7.0.1"), t.TempDir()
	_, link := publisher.serve("--state-dir", state, "--", "cat")
	publisher.moveTo("10.7.0.5")
	testkit.Eventually(t, "curl accepts the saved certificate at the new address", func() bool {
		curl := exec.Command(testkit.Need(t, "curl"), "--disable", "--noproxy", "*", "--cacert", filepath.Join(state, "tls.pem"), "https://10.7.0.5:8787/")
		return testkit.Run(t, publisher.enter(curl)).Code == 0
	})
	publisher.login(strings.Replace(link, "10.7.0.1", "10.7.0.5", 1))
	publisher.asks("who")
}

func (c computer) released(args ...string) *exec.Cmd {
	cmd := testkit.AsReleased(c.t, testkit.Command(c.t, args...))
	cmd.Args[0] = cmd.Path
	return c.enter(cmd)
}
