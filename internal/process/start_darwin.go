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
