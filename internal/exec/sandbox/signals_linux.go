package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Where Landlock cannot keep signals inside a run, seccomp asks relay about
// each one. The target is a plain number, so it cannot change after the check.
// See seccomp_unotify(2).

// notification is the kernel's struct seccomp_notif.
type notification struct {
	id        uint64
	sender, _ uint32
	call, _   uint32
	_         uint64
	arguments [6]uint64
}

// response is the kernel's struct seccomp_notif_resp.
type response struct {
	id    uint64
	_     int64
	errno int32
	flags uint32
}

// superviseSignals answers for the run whose processes carry mark in their
// environment. The entry sends its listener over channel; closing that ends the work.
func superviseSignals(mark string) (channel *os.File, err error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	go func() {
		defer func() { _ = unix.Close(ends[0]) }()
		if listener, ok := receiveListener(ends[0]); ok {
			answerUntilClosed(listener, ends[0], mark)
			_ = unix.Close(listener)
		}
	}()
	return os.NewFile(uintptr(ends[1]), "signals"), nil
}

func receiveListener(channel int) (listener int, ok bool) {
	control := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, _ := unix.Recvmsg(channel, []byte{0}, control, unix.MSG_CMSG_CLOEXEC)
	if messages, _ := unix.ParseSocketControlMessage(control[:size]); len(messages) == 1 {
		if fds, _ := unix.ParseUnixRights(&messages[0]); len(fds) == 1 {
			return fds[0], true
		}
	}
	return 0, false
}

func answerUntilClosed(listener, channel int, mark string) {
	for {
		watched := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}, {Fd: int32(channel), Events: unix.POLLIN}}
		if _, err := unix.Poll(watched, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || watched[1].Revents != 0 || watched[0].Revents&unix.POLLHUP != 0 {
			return
		}
		var asked notification
		if ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&asked)) != 0 {
			continue // the sender was interrupted
		}
		target := asked.arguments[0]
		if asked.call == unix.SYS_FCNTL {
			target = asked.arguments[2]
		}
		answer := response{id: asked.id, errno: -int32(judgeSignal(int(asked.sender), int(int32(target)), mark))}
		if answer.errno == 0 {
			answer.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
		}
		_ = ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&answer))
	}
}

func ioctl(fd int, request uintptr, data unsafe.Pointer) (errno unix.Errno) {
	for errno = unix.EINTR; errno == unix.EINTR; {
		_, _, errno = unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(data))
	}
	return errno
}

// judgeSignal takes a target as kill does, and returns 0 if it is in the run.
func judgeSignal(sender, target int, mark string) unix.Errno {
	session, err := unix.Getsid(sender)
	switch {
	case err != nil || target == -1:
		return unix.EPERM
	case target == 0: // its own group
		return 0
	case target < 0:
		target = memberOf(-target)
	}
	if _, err := unix.Getsid(target); err != nil {
		return unix.ESRCH
	}
	// A run starts a session, so no session is partly inside it, and no descendant outside.
	const maxAncestors = 1000
	for pid, depth := target, 0; pid > 1 && depth < maxAncestors; pid, depth = parentOf(pid), depth+1 {
		if its, _ := unix.Getsid(pid); its == session {
			return 0
		}
		if environ, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)); bytes.Contains(environ, []byte(mark+"\x00")) {
			return 0
		}
	}
	return unix.EPERM
}

// memberOf returns a process of the group, or -1.
func memberOf(group int) int {
	if its, _ := unix.Getpgid(group); its == group {
		return group
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if its, _ := unix.Getpgid(pid); its == group {
				return pid
			}
		}
	}
	return -1
}

func parentOf(pid int) (parent int) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := bytes.Cut(status, []byte("\nPPid:"))
	_, _ = fmt.Sscan(string(rest), &parent)
	return parent
}
