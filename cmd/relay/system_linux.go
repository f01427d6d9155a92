package main

import "golang.org/x/sys/unix"

const (
	errAddressInUse = unix.EADDRINUSE
	bytesWaiting    = unix.TIOCINQ
)

// hideFromChildren stops a child that is not root from reading the key out of
// relay's memory or environment.
func hideFromChildren() { _ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }
