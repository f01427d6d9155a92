package process

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// The death signal covers a command that has forked and does not yet carry its mark.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGTERM}
}

func namelessFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("relay-groups", unix.MFD_CLOEXEC)
	return os.NewFile(uintptr(fd), "ledger"), err
}

func pipe() (ends [2]int, err error) {
	err = unix.Pipe2(ends[:], unix.O_CLOEXEC)
	return ends, err
}

// exitDescriptor returns closed on a kernel before 5.3.
func exitDescriptor(pid int) int {
	if fd, err := unix.PidfdOpen(pid, 0); err == nil {
		return fd
	}
	return closed
}

func enlargePipes(ends ...int) {
	for _, fd := range ends {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, largePipeBytes)
	}
}
