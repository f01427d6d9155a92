//go:build linux

// Probe tries the one thing that stdin names, and prints whether it was allowed.
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The first thread must be the one that sheds its capabilities.
func init() { runtime.LockOSThread() }

func main() {
	var action, target string
	_, _ = fmt.Scan(&action, &target)
	switch err := try(action, os.ExpandEnv(strings.ReplaceAll(target, "PARENT", strconv.Itoa(os.Getppid())))); {
	case err == nil:
		fmt.Println("allowed")
	case errors.Is(err, fs.ErrPermission), errors.Is(err, unix.ENOSYS):
		fmt.Println("denied")
	default:
		fmt.Println(err)
	}
}

func try(action, target string) (err error) {
	number, _ := strconv.Atoi(target)
	loopback := &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: number}
	switch action {
	case "read":
		_, err = os.ReadFile(target)
	case "write":
		err = os.WriteFile(target, nil, 0o600)
	case "idle": // as another of the user's processes, until stdin ends
		var none [2]unix.CapUserData
		fmt.Println(unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]))
		_, err = fmt.Scanln(&target, &target)
	case "child":
		err = stopOwnChild(target)
	case "pair":
		_, err = unix.Socketpair(unix.AF_UNIX, number, 0)
	case "pairsend":
		var pair [2]int
		if pair, err = unix.Socketpair(unix.AF_UNIX, unix.SOCK_DGRAM, 0); err == nil {
			err = unix.Sendto(pair[0], []byte("x"), 0, &unix.SockaddrUnix{Name: target})
		}
	case "shm":
		_, err = unix.SysvShmAttach(number, 0, 0)
	case "keyring":
		_, err = unix.KeyctlGetKeyringID(unix.KEY_SPEC_THREAD_KEYRING, true)
	case "unix":
		_, err = net.Dial(action, target)
	case "tcp", "udp":
		_, err = net.Dial(action, "127.0.0.1:"+target)
	case "listen":
		_, err = net.Listen("tcp", "127.0.0.1:0")
	case "mptcp":
		_, err = unix.Socket(unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_MPTCP)
	case "fastopen":
		socket, _ := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		err = unix.Sendto(socket, []byte("x"), unix.MSG_FASTOPEN, loopback)
	default:
		err = actOn(number, action)
	}
	return err
}

func stopOwnChild(how string) error {
	child := exec.Command("sleep", "10")
	child.SysProcAttr = &syscall.SysProcAttr{Setsid: how != "plain"}
	if err := child.Start(); err != nil {
		return err
	}
	if how == "group" {
		return unix.Kill(-child.Process.Pid, unix.SIGKILL)
	}
	return child.Process.Kill()
}

func call(number, a, b uintptr, c unsafe.Pointer) error {
	if _, _, errno := unix.Syscall6(number, a, b, uintptr(c), 0, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// actOn leaves the process as it was, or at most at a lower priority.
func actOn(pid int, action string) (err error) {
	switch action {
	case "signal":
		return unix.Kill(pid, 0)
	case "signalgroup":
		return unix.Kill(-pid, 0)
	case "tgkill":
		return unix.Tgkill(pid, pid, 0)
	case "tkill":
		return call(unix.SYS_TKILL, uintptr(pid), 0, nil)
	case "sigqueue":
		return call(unix.SYS_RT_SIGQUEUEINFO, uintptr(pid), 0, unsafe.Pointer(&unix.Siginfo{Code: -1}))
	case "pidfd":
		fd, _ := unix.PidfdOpen(pid, 0)
		return unix.PidfdSendSignal(fd, 0, nil, 0)
	case "setown":
		_, err = unix.FcntlInt(0, unix.F_SETOWN, pid)
	case "socketown":
		socket, _ := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		return unix.IoctlSetPointerInt(socket, unix.SIOCSPGRP, pid)
	case "getfd":
		fd, _ := unix.PidfdOpen(pid, 0)
		_, err = unix.PidfdGetfd(fd, 0, 0)
	case "ptrace":
		return unix.PtraceSeize(pid)
	case "getlimit":
		return unix.Prlimit(pid, unix.RLIMIT_CORE, nil, new(unix.Rlimit))
	case "prlimit":
		return unix.Prlimit(pid, unix.RLIMIT_CORE, new(unix.Rlimit), nil)
	case "nice":
		return unix.Setpriority(unix.PRIO_PROCESS, pid, 19)
	case "nicegroup":
		return unix.Setpriority(unix.PRIO_PGRP, pid, 19)
	case "ionice":
		const process, lowestBestEffort = 1, 2<<13 | 7
		if _, _, errno := unix.Syscall(unix.SYS_IOPRIO_SET, process, uintptr(pid), lowestBestEffort); errno != 0 {
			return errno
		}
	case "affinity":
		var set unix.CPUSet
		_ = unix.SchedGetaffinity(pid, &set)
		return unix.SchedSetaffinity(pid, &set)
	case "scheduler":
		return call(unix.SYS_SCHED_SETSCHEDULER, uintptr(pid), unix.SCHED_BATCH, unsafe.Pointer(new(int32)))
	case "schedattr":
		return unix.SchedSetAttr(pid, &unix.SchedAttr{Nice: 19}, 0)
	default:
		return errors.ErrUnsupported
	}
	return err
}
