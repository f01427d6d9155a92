package sandbox

import (
	"os"
	"runtime"
	"slices"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

var architectures = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

// code is a piece of a seccomp filter.
type code = []bpf.Instruction

var (
	allow  = code{bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}}
	deny   = fail(unix.EACCES)
	forbid = fail(unix.EPERM)
	absent = fail(unix.ENOSYS)
)

func fail(errno unix.Errno) code {
	return code{bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}}
}

func load(offset uint32) code { return code{bpf.LoadAbsolute{Off: offset, Size: 4}} }

// argument loads the low half, which is all that the kernel reads of an int.
func argument(n uint32) code  { return load(16 + 8*n) }
func upperHalf(n uint32) code { return load(20 + 8*n) }

func when(test bpf.JumpTest, value uint32, then ...code) code {
	body := slices.Concat(then...)
	return append(code{bpf.JumpIf{Cond: test, Val: value, SkipFalse: uint8(len(body))}}, body...)
}

func is(value uint32, then ...code) code { return when(bpf.JumpEqual, value, then...) }

// among needs a body that ends in a verdict.
func among(values []uint32, then ...code) (all code) {
	for _, value := range values {
		all = append(all, is(value, then...)...)
	}
	return all
}

// filter closes what Landlock does not see.
func filter(f fallbacks) code {
	const callOffset, architectureOffset, foreignCalls = 0, 4, 0x40000000
	return slices.Concat(
		load(architectureOffset), when(bpf.JumpNotEqual, architectures[runtime.GOARCH], deny),
		load(callOffset), when(bpf.JumpGreaterOrEqual, foreignCalls, deny),
		is(unix.SYS_IO_URING_SETUP, absent), // its requests pass no filter
		socketRules(f), processRules(), sharedObjectRules(), signalRules(f), allow)
}

// socketRules leave only the protocols that Landlock governs, and no TCP Fast Open.
func socketRules(f fallbacks) code {
	kind := append(argument(1), bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: 0xf})
	local, udp := allow, slices.Concat(argument(2), among([]uint32{0, unix.IPPROTO_UDP}, allow), deny)
	if f&blockUnixSockets != 0 {
		local = deny
	}
	if f&blockUDP != 0 {
		udp = deny
	}
	noFastOpen := func(flags uint32) code {
		return slices.Concat(argument(flags), when(bpf.JumpBitsSet, unix.MSG_FASTOPEN, deny), allow)
	}
	return slices.Concat(
		is(unix.SYS_SOCKET, argument(0),
			is(unix.AF_UNIX, local),
			is(unix.AF_NETLINK, argument(2), is(unix.NETLINK_USERSOCK, deny), allow),
			among([]uint32{unix.AF_INET, unix.AF_INET6}, kind,
				is(unix.SOCK_STREAM, argument(2), among([]uint32{0, unix.IPPROTO_TCP}, allow), deny),
				is(unix.SOCK_DGRAM, udp), deny),
			deny),
		// One of a datagram pair can still send to any address.
		is(unix.SYS_SOCKETPAIR, argument(0), when(bpf.JumpNotEqual, unix.AF_UNIX, deny),
			kind, among([]uint32{unix.SOCK_STREAM, unix.SOCK_SEQPACKET}, allow), local),
		is(unix.SYS_SENDTO, noFastOpen(3)), is(unix.SYS_SENDMSG, noFastOpen(2)), is(unix.SYS_SENDMMSG, noFastOpen(3)))
}

// processRules cover the calls that change any process of the same user.
// Those that need the right to trace it, Landlock stops at every version.
func processRules() code {
	const ioprioWhoProcess = 1
	ownProcess := func(pid uint32) code {
		return slices.Concat(argument(pid), among([]uint32{0, uint32(os.Getpid())}, allow))
	}
	return slices.Concat(
		// With no new limit, it only reads.
		is(unix.SYS_PRLIMIT64, ownProcess(0), argument(2), is(0, upperHalf(2), is(0, allow)), forbid),
		is(unix.SYS_SETPRIORITY, argument(0), is(unix.PRIO_PROCESS, ownProcess(1)), forbid),
		is(unix.SYS_IOPRIO_SET, argument(0), is(ioprioWhoProcess, ownProcess(1)), forbid),
		among([]uint32{unix.SYS_SCHED_SETAFFINITY, unix.SYS_SCHED_SETSCHEDULER, unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_SETATTR}, ownProcess(0), forbid))
}

// sharedObjectRules close what a user's processes share outside the file system.
func sharedObjectRules() code {
	return among([]uint32{
		unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL,
		unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
		unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
		unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK,
		unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_KEYCTL,
	}, forbid)
}

// signalRules refer each signal to relay, and refuse those whose target it could not be sure of.
func signalRules(f fallbacks) code {
	if f&guardSignals == 0 {
		return nil
	}
	const fioSetOwn = 0x8901
	ask := code{bpf.RetConstant{Val: unix.SECCOMP_RET_USER_NOTIF}}
	return slices.Concat(
		among([]uint32{unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO}, ask),
		is(unix.SYS_PIDFD_SEND_SIGNAL, absent), // so that programs fall back on kill
		// The owner of a descriptor is sent SIGIO.
		is(unix.SYS_FCNTL, argument(1), is(unix.F_SETOWN, ask), is(unix.F_SETOWN_EX, forbid), allow),
		is(unix.SYS_IOCTL, argument(1), among([]uint32{fioSetOwn, unix.SIOCSPGRP}, forbid), allow),
		// A listener of its own could answer once relay's has closed.
		is(unix.SYS_SECCOMP, argument(1), when(bpf.JumpBitsSet, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, forbid), allow))
}
