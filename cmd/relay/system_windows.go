package main

import (
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

const errAddressInUse = windows.WSAEADDRINUSE

// hideFromChildren has no counterpart on Windows.
func hideFromChildren(string) {}

// pipeHoldsData looks into a pipe without reading from it.
func pipeHoldsData(pipe *os.File) bool {
	var waiting uint32
	ok, _, _ := windows.NewLazySystemDLL("kernel32.dll").NewProc("PeekNamedPipe").Call(pipe.Fd(), 0, 0, 0, uintptr(unsafe.Pointer(&waiting)), 0)
	return ok != 0 && waiting > 0
}
