package testkit

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// Terminal is a program running on a pseudo-terminal.
type Terminal struct {
	*Process
	// Screen is everything written to the terminal, control codes included.
	Screen   *Buffer
	keyboard *os.File
	drained  chan struct{}
}

// StartOnTerminal starts cmd as a shell would, with a new controlling terminal
// as its stderr, and as its stdin and stdout unless those are set.
func StartOnTerminal(t testing.TB, cmd *exec.Cmd) *Terminal {
	t.Helper()
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		Lacking(t, "no pseudo-terminals: "+err.Error())
	}
	t.Cleanup(func() { _ = master.Close() })
	fd := int(master.Fd())
	if err := unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0); err != nil {
		t.Fatal(err)
	}
	if err := unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 80}); err != nil {
		t.Fatal(err)
	}
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	if err != nil {
		t.Fatal(err)
	}
	tty, err := os.OpenFile(fmt.Sprintf("/dev/pts/%d", number), os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Fatal(err)
	}
	// With our copy closed, reading the master ends when the program does.
	defer tty.Close()

	if cmd.Stdin == nil {
		cmd.Stdin = tty
	}
	if cmd.Stdout == nil {
		cmd.Stdout = tty
	}
	cmd.Stderr = tty
	cmd.Env = append(cmd.Environ(), "TERM=xterm")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2}
	term := &Terminal{Process: Start(t, cmd), Screen: new(Buffer), keyboard: master, drained: make(chan struct{})}
	go func() {
		_, _ = io.Copy(term.Screen, master)
		close(term.drained)
	}()
	return term
}

// Type presses keys: "\x03" is Ctrl-C and "\x04" is Ctrl-D.
func (term *Terminal) Type(t testing.TB, keys string) {
	t.Helper()
	if _, err := term.keyboard.WriteString(keys); err != nil {
		t.Fatal(err)
	}
}

// Wait waits for the program to end. The result's Stderr is the whole Screen.
func (term *Terminal) Wait(t testing.TB) Result {
	t.Helper()
	result := term.Process.Wait(t)
	Eventually(t, "the terminal is closed", func() bool {
		select {
		case <-term.drained:
			return true
		default:
			return false
		}
	})
	result.Stderr = term.Screen.String()
	return result
}
