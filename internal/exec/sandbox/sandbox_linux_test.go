package sandbox

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"relay/internal/exec/process"
	"relay/internal/test/testkit"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// capABI skips a version that this kernel does not reach.
func capABI(t *testing.T, abi int) {
	t.Helper()
	abiCap = strconv.Itoa(abi)
	t.Cleanup(func() { abiCap = "" })
	if got, err := usableABI(); err != nil {
		testkit.Lacking(t, err.Error())
	} else if got < abi {
		t.Skipf("this kernel has Landlock version %d", got)
	}
}

func confined(t *testing.T, config Config, argv ...string) (runner process.Runner, warnings string) {
	t.Helper()
	command, err := process.Find(argv, t.TempDir())
	must(t, err)
	command.Env, config.Scratch = []string{"PATH=/usr/bin:/bin"}, t.TempDir()
	runner, all, err := New(config, command)
	must(t, err)
	return runner, strings.Join(all, "\n")
}

func answer(t *testing.T, runner process.Runner, input string) string {
	t.Helper()
	var said strings.Builder
	if err := runner.Run(t.Context(), process.Job{RunID: "test", Input: []byte(input), Stdout: &said, Stderr: &said}); err != nil {
		t.Errorf("%s: %v", input, err)
	}
	return strings.TrimSpace(said.String())
}

// bystander starts a process with no more rights than a sandboxed one, so that only the sandbox protects it.
func bystander(t *testing.T, probe string) (pid string) {
	t.Helper()
	cmd := exec.Command(probe)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	t.Cleanup(func() { _, _ = stdin.Close(), cmd.Wait() })
	fmt.Fprintln(stdin, "idle -")
	_, err = bufio.NewReader(stdout).ReadString('\n')
	must(t, err)
	return strconv.Itoa(cmd.Process.Pid)
}

func listen(t *testing.T, network, address string) string {
	t.Helper()
	listener, err := net.Listen(network, address)
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return strings.TrimPrefix(listener.Addr().String(), "127.0.0.1:")
}

func listenPacket(t *testing.T, network, address string) string {
	t.Helper()
	listener, err := net.ListenPacket(network, address)
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return strings.TrimPrefix(listener.LocalAddr().String(), "127.0.0.1:")
}

func TestEachLandlockVersionBlocksOrNamesEveryWayOut(t *testing.T) {
	root := t.TempDir()
	probe := root + "/probe"
	if out, err := exec.Command("go", "build", "-o", probe, "relay/internal/test/e2e/sandbox/probe").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	must(t, os.WriteFile(root+"/secret", nil, 0o600))
	memory, err := unix.SysvShmGet(unix.IPC_PRIVATE, 1, 0o600)
	must(t, err)
	t.Cleanup(func() { _, _ = unix.SysvShmCtl(memory, unix.IPC_RMID, nil) })
	other, open, closed := bystander(t, probe), listen(t, "tcp", "127.0.0.1:0"), listen(t, "tcp", "127.0.0.1:0")
	port, _ := strconv.Atoi(open)
	udp := "udp " + listenPacket(t, "udp", "127.0.0.1:0")

	allowed := []string{
		"read /etc/passwd", "write $TMPDIR/new", "tcp " + open, "child plain", "child session", "child group", "getlimit 0",
		fmt.Sprint("pair ", unix.SOCK_STREAM), fmt.Sprint("pair ", unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC),
	}
	denied := []string{
		"read " + root + "/secret", "write " + root + "/secret", "tcp " + closed, "fastopen " + closed, "listen -", udp,
		"unix " + listen(t, "unix", root+"/s"), "unix " + listen(t, "unix", "@"+root), "pairsend " + listenPacket(t, "unixgram", root+"/d"),
		fmt.Sprint("shm ", memory), "keyring -", "signal PARENT", "nicegroup " + other,
	}
	for _, action := range []string{"prlimit", "nice", "ionice", "affinity", "scheduler", "schedattr"} {
		allowed, denied = append(allowed, action+" 0"), append(denied, action+" "+other)
	}
	for _, action := range []string{"signal", "signalgroup", "tgkill", "tkill", "sigqueue", "pidfd"} {
		denied = append(denied, action+" "+other)
	}
	want := func(t *testing.T, runner process.Runner, verdict string, actions ...string) {
		t.Helper()
		for _, action := range actions {
			if got := answer(t, runner, action); got != verdict {
				t.Errorf("%s: got %s, want %s", action, got, verdict)
			}
		}
	}
	free, err := process.Find([]string{probe}, root)
	must(t, err)
	owners := []string{"setown " + other, "socketown " + other}
	want(t, free, "allowed", append(owners, denied...)...)
	// With no control, as many systems forbid these anyway.
	denied = append(denied, "ptrace "+other, "getfd "+other, "read /proc/"+other+"/environ", "write /proc/"+other+"/oom_score_adj")

	for abi := tcpABI; abi < tcpABI+len(versions); abi++ {
		t.Run(fmt.Sprint("ABI ", abi), func(t *testing.T) {
			capABI(t, abi)
			runner, warnings := confined(t, Config{Connect: []uint16{uint16(port)}}, probe)
			want(t, runner, "allowed", allowed...)
			want(t, runner, "denied", denied...)
			verdicts := map[bool]string{true: "allowed", false: "denied"}
			// Landlock lets the owner be set, and stops the signal itself.
			want(t, runner, verdicts[abi >= signalsABI], owners...)
			if warnings != "" {
				t.Errorf("warnings: %q", warnings)
			}
			runner, warnings = confined(t, Config{Connect: []uint16{dnsPort}, Read: []string{"/dev/zero"}}, probe)
			want(t, runner, verdicts[abi < udpABI], udp)
			if strings.Contains(warnings, "block UDP") != (abi < udpABI) || strings.Contains(warnings, "block ioctl") != (abi < devicesABI) {
				t.Errorf("warnings with DNS and a device: %q", warnings)
			}
		})
	}
}

func TestARunCanSignalWhatItDetached(t *testing.T) {
	capABI(t, tcpABI)
	runner, _ := confined(t, Config{}, "sh")
	const script = `orphan=$(setsid sh -c 'sleep 10 >/dev/null 2>&1 & echo $!'); kill $orphan && echo stopped`
	if got := answer(t, runner, script); got != "stopped" {
		t.Errorf("got %q", got)
	}
}

func TestSignalsAreNamedAsOpenWhereSeccompHasAnotherListener(t *testing.T) {
	capABI(t, tcpABI)
	runtime.LockOSThread() // for good, so that the filter ends with the test
	must(t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	program := unix.SockFprog{Len: 1, Filter: &unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}}
	listener, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		t.Fatal(errno)
	}
	defer func() { _ = unix.Close(int(listener)) }()
	if runner, warnings := confined(t, Config{}, "cat"); !strings.Contains(warnings, "block signals") || answer(t, runner, "hello") != "hello" {
		t.Errorf("got %q", warnings)
	}
}

func TestAKernelThatCannotBlockTCPIsRefused(t *testing.T) {
	abiCap = "3"
	defer func() { abiCap = "" }()
	if _, _, err := New(Config{}, process.Command{}); err == nil || !strings.Contains(err.Error(), "Linux 6.7") {
		t.Errorf("got %v", err)
	}
}

func TestOnlyACondaPrefixOpensItsCertificatesAndData(t *testing.T) {
	capABI(t, tcpABI)
	for marker, want := range map[string]string{"conda-meta": "ssl share", "other": ""} {
		prefix := t.TempDir()
		for _, part := range []string{"bin", "ssl", "share", "etc", marker} {
			must(t, os.Mkdir(filepath.Join(prefix, part), 0o700))
			must(t, os.WriteFile(filepath.Join(prefix, part, "f"), []byte("#!/bin/sh\nfor p in ssl share etc; do cat ${0%/bin/f}/$p/f >/dev/null 2>&1 && printf '%s ' $p; done; true"), 0o700))
		}
		runner, _ := confined(t, Config{}, prefix+"/bin/f")
		if got := answer(t, runner, ""); got != want {
			t.Errorf("with %s it read %q, want %q", marker, got, want)
		}
	}
}

func TestAPathThatCannotBeGrantedIsNotAdvised(t *testing.T) {
	capABI(t, tcpABI)
	state := t.TempDir()
	if _, warnings := confined(t, Config{Private: []string{state}}, "ls", state); !strings.Contains(warnings, "cannot be opened") {
		t.Errorf("got %q", warnings)
	}
}

func TestAnotherNameForAPrivateFileIsRefused(t *testing.T) {
	key, link := t.TempDir()+"/key", t.TempDir()+"/link"
	must(t, os.WriteFile(key, nil, 0o600))
	must(t, os.Link(key, link))
	if (Config{Private: []string{key}}).checkGrant(link) == nil {
		t.Error("it was granted")
	}
}
