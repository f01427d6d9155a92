package main

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/windows"
)

// ownConsole keeps a Ctrl-C to one process and its children.
func ownConsole() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}

// pressCtrlC moves this process to pid's console, and interrupts all that are on it.
func pressCtrlC(pid int) error {
	kernel := windows.NewLazySystemDLL("kernel32.dll")
	_, _, _ = kernel.NewProc("FreeConsole").Call()
	if ok, _, err := kernel.NewProc("AttachConsole").Call(uintptr(pid)); ok == 0 {
		return fmt.Errorf("AttachConsole: %w", err)
	}
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	_, _, _ = kernel.NewProc("SetConsoleCtrlHandler").Call(0, 1)
	return windows.GenerateConsoleCtrlEvent(windows.CTRL_C_EVENT, 0)
}
