//go:build unix

package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// pipeHoldsData looks into a pipe without reading from it.
func pipeHoldsData(pipe *os.File) bool {
	waiting, err := unix.IoctlGetInt(int(pipe.Fd()), bytesWaiting)
	return err == nil && waiting > 0
}
