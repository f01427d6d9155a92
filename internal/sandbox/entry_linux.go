package sandbox

import (
	"fmt"
	"os"
	"runtime"
	"slices"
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

const rulesetFD = 3

// This runs before main, so that any program that embeds the server can be the entry.
func init() {
	if len(os.Args) < 3 || os.Args[0] != entryName {
		return
	}
	runtime.LockOSThread()
	err := confine()
	if program := os.Args[1]; err == nil && program == "" {
		os.Exit(0)
	} else if err == nil {
		err = syscall.Exec(program, os.Args[2:], os.Environ())
	}
	fmt.Fprintln(os.Stderr, "relay: cannot start the command in the sandbox:", err)
	os.Exit(126)
}

func confine() error {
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
	filter, err := bpf.Assemble(socketFilter())
	if err != nil {
		return err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: (*unix.SockFilter)(unsafe.Pointer(&filter[0]))}
	if _, _, errno := unix.RawSyscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}

var architectures = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

// socketFilter closes the ways onto the network that Landlock does not see:
// other protocols such as Multipath TCP, TCP Fast Open, and io_uring.
func socketFilter() []bpf.Instruction {
	type code = []bpf.Instruction
	const callOffset, architectureOffset, foreignCalls = 0, 4, 0x40000000
	allow, deny := bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}, bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)}
	argument := func(n uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: 16 + 8*n, Size: 4} }
	when := func(test bpf.JumpTest, value uint32, then ...bpf.Instruction) code {
		return append(code{bpf.JumpIf{Cond: test, Val: value, SkipFalse: uint8(len(then))}}, then...)
	}
	is := func(value uint32, then ...bpf.Instruction) code { return when(bpf.JumpEqual, value, then...) }
	noFastOpen := func(flags uint32) code {
		return slices.Concat(code{argument(flags)}, when(bpf.JumpBitsSet, unix.MSG_FASTOPEN, deny), code{allow})
	}
	internet := slices.Concat(
		code{argument(1), bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: 0xf}}, when(bpf.JumpGreaterThan, unix.SOCK_DGRAM, deny),
		code{argument(2)}, is(0, allow), is(unix.IPPROTO_TCP, allow), is(unix.IPPROTO_UDP, allow), code{deny})
	socket := slices.Concat(code{argument(0)}, is(unix.AF_UNIX, allow), is(unix.AF_NETLINK, allow), is(unix.AF_INET, internet...), is(unix.AF_INET6, internet...), code{deny})
	return slices.Concat(
		code{bpf.LoadAbsolute{Off: architectureOffset, Size: 4}}, when(bpf.JumpNotEqual, architectures[runtime.GOARCH], deny),
		code{bpf.LoadAbsolute{Off: callOffset, Size: 4}}, when(bpf.JumpGreaterOrEqual, foreignCalls, deny),
		is(unix.SYS_IO_URING_SETUP, bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)}),
		is(unix.SYS_SOCKET, socket...),
		is(unix.SYS_SENDTO, noFastOpen(3)...), is(unix.SYS_SENDMSG, noFastOpen(2)...), is(unix.SYS_SENDMMSG, noFastOpen(3)...),
		code{allow})
}
