package lan_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"relay/internal/test/testkit"
)

const (
	busConfig = `<busconfig><listen>unix:path=/run/bus</listen><auth>EXTERNAL</auth>
<policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>`
	avahiConfig = "[server]\nuse-ipv6=no\n[publish]\ndisable-publishing=yes\n"
	// Avahi wants a user of its name to own its folder, and the namespace has only root.
	startAvahi = `mount -t tmpfs none /run
echo avahi:x:0:0::/:/bin/false >/run/passwd && mount --bind /run/passwd /etc/passwd
echo avahi:x:0: >/run/group && mount --bind /run/group /etc/group
dbus-daemon --config-file bus.conf --address "$DBUS_SYSTEM_BUS_ADDRESS" --fork
exec avahi-daemon --file "$PWD/avahi.conf" --no-drop-root --no-chroot --no-rlimits`
)

// avahi is a real daemon, with a bus of its own.
type avahi struct {
	computer
	env []string
}

func (c computer) runAvahi() avahi {
	for _, program := range []string{"avahi-daemon", "avahi-browse", "dbus-daemon"} {
		testkit.Need(c.t, program)
	}
	dir := c.t.TempDir()
	for name, content := range map[string]string{"bus.conf": busConfig, "avahi.conf": avahiConfig} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			c.t.Fatal(err)
		}
	}
	// An abstract socket belongs to the network namespace, and the bus ends with the PID namespace.
	a := avahi{c, []string{"PATH=" + os.Getenv("PATH"), "DBUS_SYSTEM_BUS_ADDRESS=unix:abstract=bus"}}
	cmd := c.enter(exec.Command("unshare", "--mount", "--pid", "--kill-child", "sh", "-ec", startAvahi))
	cmd.Dir, cmd.Env = dir, a.env
	daemon := testkit.Start(c.t, cmd)
	testkit.Eventually(c.t, "Avahi is up", func() bool { return strings.Contains(daemon.Stderr.String(), "startup complete") || daemon.Exited() })
	if daemon.Exited() {
		c.t.Fatalf("Avahi ended: %s", daemon.Stderr)
	}
	return a
}

func (a avahi) browse(flags ...string) *exec.Cmd {
	cmd := a.enter(exec.Command("avahi-browse", append(flags, "--parsable", "--no-db-lookup", "_relay._tcp")...))
	cmd.Env = a.env
	return cmd
}

// lists waits for less than the records' two minutes, so that their expiry cannot pass for a goodbye.
func (a avahi) lists(want ...string) {
	a.t.Helper()
	for end := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
		var got []string
		printed := testkit.Run(a.t, a.browse("--resolve", "--cache"))
		for line := range strings.Lines(printed.Stdout) {
			if fields := strings.Split(line, ";"); fields[0] == "=" && strings.Contains(fields[9], `"tls=true"`) {
				got = append(got, fields[7]+":"+fields[8])
			}
		}
		if slices.Sort(got); slices.Equal(got, want) && strings.Count(printed.Stdout, "+;") == len(want) {
			return
		} else if time.Now().After(end) {
			a.t.Fatalf("want %v, and Avahi printed %+v", want, printed)
		}
	}
}

func TestAvahiFollowsRelays(t *testing.T) {
	t.Parallel()
	lan := newSwitch(t)
	first, second, caller := lan.plugIn("10.7.0.1"), lan.plugIn("10.7.0.2"), lan.plugIn("10.7.0.9")
	beside, away := first.runAvahi(), caller.runAvahi()
	one, _ := first.serve("--", "cat")
	second.serve("--", "cat")
	beside.lists("10.7.0.1:8787", "10.7.0.2:8787")
	away.lists("10.7.0.1:8787", "10.7.0.2:8787")
	if found := testkit.Run(t, caller.released("discover", "--json")).Reply(t).List("relays"); len(found) != 2 {
		t.Errorf("the release found %v", found)
	}

	// The second gets a new network card. An Avahi that has missed the first's announcements has to ask.
	second.sh("ip link delete eth0")
	lan.connect(second, "10.7.0.3")
	late := lan.plugIn("10.7.0.8").runAvahi()
	testkit.Start(t, late.browse())
	late.lists("10.7.0.1:8787", "10.7.0.3:8787")
	away.lists("10.7.0.1:8787", "10.7.0.3:8787")
	second.moveTo("10.7.0.4")
	away.lists("10.7.0.1:8787", "10.7.0.4:8787")

	one.Signal(t, os.Interrupt)
	one.Wait(t)
	away.lists("10.7.0.4:8787")
	beside.lists("10.7.0.4:8787")
}
