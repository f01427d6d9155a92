//go:build unix

package process

import (
	"errors"
	"io"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	closed     = -1
	chunkBytes = 64 << 10
	// largePipeBytes spares a large input many switches, and stays far below what a user may have in pipes.
	largePipeBytes = 256 << 10
	// maxPipeCapacity is the most that a pipe can hold without privileges.
	maxPipeCapacity = 1 << 20
)

var chunks = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

// pipes are relay's ends of a command's stdin, stdout and stderr. None blocks.
type pipes struct {
	stdin   int
	outputs [2]int
	// unsent is what feed has yet to write. feeding says that it has begun.
	unsent  []byte
	feeding bool
}

// open returns the command's ends.
func (p *pipes) open() (child [3]int, err error) {
	for i, own := range []*int{&p.stdin, &p.outputs[0], &p.outputs[1]} {
		ends, failure := pipe()
		if failure != nil {
			ends, err = [2]int{closed, closed}, failure
		}
		if *own, child[i] = ends[0], ends[1]; i == 0 {
			*own, child[i] = ends[1], ends[0]
		}
		_, _ = unix.FcntlInt(uintptr(*own), unix.F_SETFL, unix.O_NONBLOCK)
	}
	return child, err
}

func closeDescriptors(all []int) {
	for _, fd := range all {
		if fd != closed {
			_ = syscall.Close(fd)
		}
	}
}

func shut(fd *int) {
	_ = syscall.Close(*fd)
	*fd = closed
}

func mayRetry(err error) bool { return errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EINTR) }

// feed writes what fits, and ends stdin after the last of it. A command is free to ignore its input.
func (p *pipes) feed() {
	if !p.feeding && len(p.unsent) > largePipeBytes {
		enlargePipes(p.stdin, p.outputs[0])
	}
	n, err := syscall.Write(p.stdin, p.unsent)
	if p.unsent, p.feeding = p.unsent[max(n, 0):], true; len(p.unsent) == 0 || err != nil && !mayRetry(err) {
		shut(&p.stdin)
	}
}

// take copies what one read of an output gives, and returns its size.
func (p *pipes) take(output int, job *Job) int {
	chunk := chunks.Get().(*[chunkBytes]byte)
	defer chunks.Put(chunk)
	n, err := syscall.Read(p.outputs[output], chunk[:])
	if n > 0 {
		_, _ = [2]io.Writer{job.Stdout, job.Stderr}[output].Write(chunk[:n])
	} else if !mayRetry(err) {
		shut(&p.outputs[output])
	}
	return n
}

// pump moves bytes until exit is readable. It does not wait for the outputs
// to end, which a daemon that inherited them could put off for ever.
func (p *pipes) pump(exit int, job *Job) {
	for {
		watched := [...]unix.PollFd{
			{Fd: int32(p.outputs[0]), Events: unix.POLLIN}, {Fd: int32(p.outputs[1]), Events: unix.POLLIN},
			{Fd: closed, Events: unix.POLLOUT}, {Fd: int32(exit), Events: unix.POLLIN},
		}
		if p.feeding {
			watched[2].Fd = int32(p.stdin)
		}
		if _, err := unix.Poll(watched[:], -1); err != nil {
			continue
		}
		for output := range p.outputs {
			if watched[output].Revents != 0 {
				p.take(output, job)
			}
		}
		if watched[2].Revents != 0 {
			p.feed()
		}
		if watched[3].Revents != 0 {
			return
		}
	}
}

// drain copies what the outputs already hold.
func (p *pipes) drain(job *Job) {
	for output := range p.outputs {
		for copied, n := 0, 1; p.outputs[output] != closed && n > 0 && copied < maxPipeCapacity; copied += n {
			n = p.take(output, job)
		}
	}
}
