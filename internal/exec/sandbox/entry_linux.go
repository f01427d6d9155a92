package sandbox

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"syscall"
	"unsafe"

	landlockcalls "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// entryName, as a program's own name, makes it confine itself and become the
// command. Confining a thread of relay instead would put that thread, and so
// relay's memory, in the command's reach.
const entryName = "relay-sandbox"

const rulesetFD, signalsFD = 3, 4

// This runs before main, so that any program that embeds the server can be the entry.
func init() {
	if len(os.Args) < 4 || os.Args[0] != entryName {
		return
	}
	runtime.LockOSThread()
	needed, err := strconv.ParseUint(os.Args[1], 10, 8)
	if err == nil {
		err = confine(fallbacks(needed))
	}
	if program := os.Args[2]; err == nil && program == "" {
		os.Exit(0)
	} else if err == nil {
		err = syscall.Exec(program, os.Args[3:], os.Environ())
	}
	fmt.Fprintln(os.Stderr, "relay: cannot start the command in the sandbox:", err)
	os.Exit(126)
}

func confine(f fallbacks) error {
	syscall.CloseOnExec(rulesetFD)
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if err := landlockcalls.LandlockRestrictSelf(rulesetFD, 0); err != nil {
		return err
	}
	var none [2]unix.CapUserData // root's powers would reach past Landlock
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return err
	}
	rules, err := bpf.Assemble(filter(f))
	if err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(rules)), Filter: (*unix.SockFilter)(unsafe.Pointer(&rules[0]))}
	var flags uintptr
	if f&guardSignals != 0 {
		flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
		debug.SetGCPercent(-1) // a collection sends signals, which nobody can answer for yet
	}
	listener, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	} else if flags == 0 {
		return nil
	}
	syscall.CloseOnExec(signalsFD)
	return unix.Sendmsg(signalsFD, []byte{0}, unix.UnixRights(int(listener)), nil, 0)
}
