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
