package everyday_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"relay/internal/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// uid needs no account: a session has an /etc/passwd of its own.
const uid = "54321"

// session is a user's computer: namespaces whose network leads nowhere, and a home with an awkward name.
type session struct {
	t                 *testing.T
	home, bin, cgroup string
	// namespaces is their folder in /proc. Everything in them ends with the test.
	namespaces string
}

const boot = `mount -t tmpfs tmpfs /run
mkdir -p /run/systemd/system /run/user
install -d -m 700 -o ` + uid + ` /run/user/` + uid + `
mount -t tmpfs tmpfs /sys/fs/cgroup
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount --bind "$0/passwd" /etc/passwd
ip link set lo up
ip link add eth0 type veth peer name eth1
ip address add 10.7.0.1/24 dev eth0
ip link set eth0 up
ip link set eth1 up
echo ready
read -r _`

func newSession(t *testing.T, binName string) *session {
	if os.Geteuid() != 0 {
		testkit.Lacking(t, "making a user's session takes root")
	}
	for _, program := range []string{"systemctl", "unshare", "nsenter", "setpriv", "ip", "git"} {
		testkit.Need(t, program)
	}
	root, err := os.MkdirTemp("/tmp", "relay-session-") // the user could not enter t.TempDir
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	s := &session{t: t, home: filepath.Join(root, "ann 100%h"), cgroup: newCgroup(t)}
	s.bin = filepath.Join(s.home, binName)
	must(t, os.MkdirAll(s.bin, 0o755))
	must(t, os.WriteFile(filepath.Join(root, "passwd"), []byte("root:x:0:0::/root:/bin/sh\nann:x:"+uid+":"+uid+"::"+s.home+":/bin/sh\n"), 0o644))
	must(t, exec.Command("cp", testkit.Binary(t), s.bin).Run())
	must(t, exec.Command("chown", "-R", uid+":"+uid, root).Run())

	cmd := exec.Command("unshare", "--net", "--mount", "--pid", "--cgroup", "--kill-child", "--mount-proc", "sh", "-ec", boot, root)
	_, err = cmd.StdinPipe() // it closes if the test dies
	must(t, err)
	p := startIn(t, s.cgroup, cmd)
	testkit.Eventually(t, "the namespaces exist", func() bool { return p.Stdout.String() != "" || p.Exited() })
	if p.Exited() {
		testkit.Lacking(t, "cannot make namespaces: "+p.Stderr.String())
	}
	s.namespaces = "/proc/" + strconv.Itoa(cmd.Process.Pid) + "/ns/"
	return s
}

// newCgroup makes one below the test's own, and removes it afterwards.
func newCgroup(t *testing.T) string {
	mounts, _ := os.ReadFile("/proc/mounts")
	memberships, _ := os.ReadFile("/proc/self/cgroup")
	mount, own := regexp.MustCompile(`(?m)^\S+ (\S+) cgroup2 `).FindSubmatch(mounts), regexp.MustCompile(`(?m)^0::(.*)`).FindSubmatch(memberships)
	if mount == nil || own == nil {
		testkit.Lacking(t, "cgroup2 is not mounted")
	}
	cgroup, err := os.MkdirTemp(filepath.Join(string(mount[1]), string(own[1])), "relay-test-")
	if err != nil {
		testkit.Lacking(t, "cannot make a cgroup: "+err.Error())
	}
	t.Cleanup(func() {
		testkit.Eventually(t, "the cgroup is removed", func() (removed bool) {
			var groups []string
			_ = filepath.WalkDir(cgroup, func(path string, entry fs.DirEntry, err error) error {
				if err == nil && entry.IsDir() {
					groups = append(groups, path)
				}
				return nil
			})
			for _, group := range slices.Backward(groups) {
				removed = os.Remove(group) == nil
			}
			return removed
		})
	})
	must(t, os.Chmod(cgroup, 0o755))
	return cgroup
}

func startIn(t *testing.T, cgroup string, cmd *exec.Cmd) *testkit.Process {
	folder, err := os.Open(cgroup)
	must(t, err)
	defer folder.Close()
	cmd.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(folder.Fd())}
	return testkit.Start(t, cmd)
}

// command is a line that the user types at home.
func (s *session) command(script string) *exec.Cmd {
	cmd := exec.Command("nsenter", "--net="+s.namespaces+"net", "--mount="+s.namespaces+"mnt", "--cgroup="+s.namespaces+"cgroup", "--pid="+s.namespaces+"pid_for_children",
		"setpriv", "--reuid", uid, "--regid", uid, "--clear-groups", "sh", "-ec", "cd; "+script)
	cmd.Env = []string{"HOME=" + s.home, "USER=ann", "XDG_RUNTIME_DIR=/run/user/" + uid, "PATH=" + s.bin + ":/usr/bin:/bin", "GORACE=atexit_sleep_ms=0 halt_on_error=1"}
	return cmd
}

func (s *session) try(script string) testkit.Result {
	s.t.Helper()
	return testkit.Run(s.t, s.command(script))
}

// sh wants a script to succeed, and to print each of want.
func (s *session) sh(script string, want ...string) string {
	s.t.Helper()
	got := s.try(script)
	if got.Code != 0 {
		s.t.Fatalf("%s: %+v", script, got)
	}
	wantContains(s.t, got.Stdout, want...)
	return strings.TrimSpace(got.Stdout)
}

func (s *session) fails(script string, want ...string) {
	s.t.Helper()
	got := s.try(script)
	if got.Code == 0 {
		s.t.Fatalf("%s succeeded: %+v", script, got)
	}
	wantContains(s.t, got.Stderr, want...)
}

// eventually repeats a script until it succeeds.
func (s *session) eventually(script string) {
	s.t.Helper()
	testkit.Eventually(s.t, script, func() bool { return s.try("{ "+script+"; } || { sleep 0.3; false; }").Code == 0 })
}

// logIn starts the user's systemd.
func (s *session) logIn() (logOut func()) {
	cgroup, err := os.MkdirTemp(s.cgroup, "login-")
	must(s.t, err)
	must(s.t, exec.Command("chown", "-R", uid, cgroup).Run())
	manager := startIn(s.t, cgroup, s.command("PATH=/usr/bin:/bin exec /lib/systemd/systemd --user --log-target=console"))
	testkit.Eventually(s.t, "systemd answers", func() bool {
		return manager.Exited() || s.try("systemctl --user is-active default.target || { sleep 0.1; false; }").Code == 0
	})
	if manager.Exited() {
		s.t.Fatalf("systemd ended: %s", manager.Stderr)
	}
	return func() {
		s.try("systemctl --user exit") // it may be gone before it answers
		manager.Wait(s.t)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantContains(t *testing.T, text string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}
