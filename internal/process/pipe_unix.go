//go:build unix

package process

import (
	"io"
	"os"
	"syscall"
	"time"
)

// maxPipeCapacity is the most that a pipe can hold without privileges.
const maxPipeCapacity = 1 << 20

// interruptDrain ends the wait for EOF, which a detached daemon that inherited
// the pipe could put off for ever.
func interruptDrain(pipe *os.File) { _ = pipe.SetReadDeadline(time.Unix(1, 0)) }

// drainBuffered copies what the pipe already holds.
func drainBuffered(pipe *os.File, chunk []byte, into io.Writer) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		for copied := 0; copied < maxPipeCapacity; {
			n, _ := syscall.Read(int(fd), chunk)
			if n <= 0 {
				return
			}
			_, _ = into.Write(chunk[:n])
			copied += n
		}
	})
}
