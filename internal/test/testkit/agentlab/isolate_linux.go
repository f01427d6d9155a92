package agentlab

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// stageVariable tells the re-executed binary how far its set-up has come.
const stageVariable = "RELAY_TEST_NAMESPACE"

// isolate runs this binary again in a new network namespace and exits as it
// does. It returns in that second process, or when none could be started.
func isolate() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	runtime.LockOSThread() // Pdeathsig and capabilities belong to a thread.
	defer runtime.UnlockOSThread()
	switch os.Getenv(stageVariable) {
	case "ready":
		return nil
	case "created":
		if err := raiseLoopback(); err != nil {
			return err
		}
		return restartUnprivileged(self)
	}
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Env = append(os.Environ(), stageVariable+"=created")
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET, Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() != 0 {
		// The user keeps their ID: as 0, Codex would want root's directory in /tmp.
		uid, gid := os.Geteuid(), os.Getegid()
		cmd.SysProcAttr.AmbientCaps = []uintptr{unix.CAP_NET_ADMIN}
		cmd.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}}
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("creating a network namespace: %w", err)
	}
	if err := cmd.Wait(); err != nil {
		fmt.Fprintln(os.Stderr, "tests in the network namespace:", err)
		os.Exit(1)
	}
	os.Exit(0)
	return nil
}

// restartUnprivileged sheds the capability that raised loopback, as Codex's
// sandbox will not start with one. Only exec does so for every thread.
func restartUnprivileged(self string) error {
	if err := errors.Join(
		unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0),
		unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0),
		os.Setenv(stageVariable, "ready"),
	); err != nil {
		return err
	}
	return syscall.Exec(self, os.Args, os.Environ())
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(socket) }()
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request); err != nil {
		return fmt.Errorf("bringing loopback up: %w", err)
	}
	return nil
}
