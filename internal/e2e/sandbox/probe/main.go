//go:build linux

// Probe tries the one thing that stdin names, and prints whether it was allowed.
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func main() {
	var action, target string
	_, _ = fmt.Scan(&action, &target)
	switch err := try(action, os.ExpandEnv(strings.ReplaceAll(target, "PARENT", strconv.Itoa(os.Getppid())))); {
	case err == nil:
		fmt.Println("allowed")
	case errors.Is(err, fs.ErrPermission):
		fmt.Println("denied")
	default:
		fmt.Println(err)
	}
}

func try(action, target string) (err error) {
	number, _ := strconv.Atoi(target)
	loopback := &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: number}
	switch action {
	case "read":
		_, err = os.ReadFile(target)
	case "write":
		err = os.WriteFile(target, nil, 0o600)
	case "signal":
		err = unix.Kill(number, 0)
	case "unix":
		_, err = net.Dial(action, target)
	case "tcp", "udp":
		_, err = net.Dial(action, "127.0.0.1:"+target)
	case "listen":
		_, err = net.Listen("tcp", "127.0.0.1:0")
	case "mptcp":
		_, err = unix.Socket(unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_MPTCP)
	case "fastopen":
		socket, _ := unix.Socket(unix.AF_INET, unix.SOCK_STREAM, 0)
		err = unix.Sendto(socket, []byte("x"), unix.MSG_FASTOPEN, loopback)
	default:
		err = errors.ErrUnsupported
	}
	return err
}
