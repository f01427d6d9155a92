package process

import (
	"os"
	"syscall"
)

func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func namelessFile() (*os.File, error) {
	file, err := os.CreateTemp("", "relay-groups-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

func pipe() (ends [2]int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err = syscall.Pipe(ends[:]); err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	return ends, err
}

func exitDescriptor(int) int { return closed }

// enlargePipes does nothing, as macOS sizes pipes itself.
func enlargePipes(...int) {}
