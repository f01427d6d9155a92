package main

import (
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	errAddressInUse = unix.EADDRINUSE
	bytesWaiting    = unix.TIOCINQ
)

// hideFromChildren stops a child that is not root from reading the key out of
// relay's memory or environment, and any process from reading it in its arguments.
func hideFromChildren(key string) {
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
	for i, arg := range os.Args {
		if given, isFlag := strings.CutPrefix(arg, "--access-key="); strings.TrimSpace(given) == key && (isFlag || i > 0 && os.Args[i-1] == "--access-key") {
			// These strings are the very bytes that /proc shows.
			copy(unsafe.Slice(unsafe.StringData(given), len(given)), strings.Repeat("*", len(given)))
		}
	}
}
