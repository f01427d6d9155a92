//go:build unix

package main

import "syscall"

func ownConsole() *syscall.SysProcAttr { return nil }

func pressCtrlC(pid int) error { return syscall.Kill(pid, syscall.SIGINT) }
