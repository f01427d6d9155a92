package main

import "golang.org/x/sys/unix"

const (
	errAddressInUse = unix.EADDRINUSE
	bytesWaiting    = 0x4004667f // FIONREAD
)

// hideFromChildren has no counterpart on macOS.
func hideFromChildren(string) {}
