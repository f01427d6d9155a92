package process

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strconv"
	"sync"
)

// Runner is a Command, or something that wraps one.
type Runner interface {
	Run(ctx context.Context, job Job) error
}

// Job is what differs from one execution of a Command to the next.
type Job struct {
	RunID string
	Input []byte
	// Env adds to, or replaces, the command's variables.
	Env []string
	// Args follow the command's own.
	Args []string
	// Reads and Writes are the paths that a sandbox must open to this job.
	Reads, Writes []string
	// Stdout and Stderr must not block; their errors are ignored.
	Stdout, Stderr io.Writer
}

// ExitError is a command that ended by itself, without success.
type ExitError struct {
	// Code is the exit status, or -1 if a signal ended the command.
	Code int
	how  string
}

func (e *ExitError) Error() string { return e.how }

// prefill fits in an empty pipe on every system, so writing it cannot block.
const prefill = 4096

// Run executes the command once. If ctx ends first, it stops the whole tree
// and returns the context's cause. It never returns before the tree is gone.
func (c Command) Run(ctx context.Context, job Job) error {
	pipes, err := openPipes()
	if err != nil {
		return err
	}
	defer pipes.close()

	feed := func() {
		_, _ = pipes.stdin.Write(job.Input) // a command is free to ignore its input
		_ = pipes.stdin.Close()
	}
	if len(job.Input) <= prefill {
		feed()
	}
	mark := RunIDVariable + "=" + job.RunID
	// Linux sends the death signal when the starting thread ends, so keep that thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	c.Guardian.replace("", mark)
	c.Args = slices.Concat(c.Args, job.Args)
	tree, err := startTree(c, overridden(c.Env, append(slices.Clip(job.Env), mark)), append(pipes.child[:], c.ExtraFiles...))
	pipes.closeChildEnds()
	if err != nil {
		c.Guardian.replace(mark, "")
		return err
	}
	group := strconv.Itoa(tree.root.Pid)
	c.Guardian.replace(mark, group)
	defer c.Guardian.replace(group, "")
	if len(job.Input) > prefill {
		go feed()
	}
	var draining sync.WaitGroup
	draining.Go(func() { drain(pipes.stdout, job.Stdout) })
	draining.Go(func() { drain(pipes.stderr, job.Stderr) })

	stopped := make(chan struct{})
	keep := context.AfterFunc(ctx, func() {
		tree.stop(c.Grace, mark)
		close(stopped)
	})
	state, err := tree.root.Wait()
	exitedByItself := keep()
	if !exitedByItself {
		<-stopped
	}
	tree.release()
	interruptDrain(pipes.stdout)
	interruptDrain(pipes.stderr)
	draining.Wait()
	if ctx.Err() != nil {
		if exitedByItself { // its last output went past a limit
			tree.stop(c.Grace, mark)
		}
		return context.Cause(ctx)
	}
	if err == nil && !state.Success() {
		return &ExitError{Code: state.ExitCode(), how: state.String()}
	}
	return err
}

type pipes struct {
	stdin, stdout, stderr *os.File
	child                 [3]*os.File
}

func openPipes() (*pipes, error) {
	var p pipes
	var errs [3]error
	p.child[0], p.stdin, errs[0] = os.Pipe()
	p.stdout, p.child[1], errs[1] = os.Pipe()
	p.stderr, p.child[2], errs[2] = os.Pipe()
	if err := errors.Join(errs[:]...); err != nil {
		p.closeChildEnds()
		p.close()
		return nil, err
	}
	return &p, nil
}

func (p *pipes) closeChildEnds() { closeAll(p.child[:]...) }
func (p *pipes) close()          { closeAll(p.stdin, p.stdout, p.stderr) }

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

var chunks = sync.Pool{New: func() any { return new([64 << 10]byte) }}

func drain(pipe *os.File, into io.Writer) {
	chunk := chunks.Get().(*[64 << 10]byte)
	defer chunks.Put(chunk)
	for {
		n, err := pipe.Read(chunk[:])
		if n > 0 {
			_, _ = into.Write(chunk[:n])
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			drainBuffered(pipe, chunk[:], into)
		}
		if err != nil {
			return
		}
	}
}
