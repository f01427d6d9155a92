package process

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strconv"
	"time"

	"relay/caller/api"
)

// Runner is a Command, or something that wraps one.
type Runner interface {
	Run(ctx context.Context, job Job) error
}

// Job is what differs from one execution of a Command to the next.
type Job struct {
	RunID string
	Input []byte
	// Stdin, if set, is read in place of Input, for a dialogue. The caller closes it.
	Stdin *os.File
	// Dir, if set, is where it runs, in place of the command's own. No daemon then outlives it.
	Dir string
	// Env adds to, or replaces, the command's variables.
	Env []string
	// NeedsEnv says that a prestarted process, which lacks Env, will not do.
	NeedsEnv bool
	// Args follow the command's own, less the last Replaces of those.
	Args     []string
	Replaces int
	// Reads and Writes are the paths that a sandbox must open to this job.
	Reads, Writes []string
	// Stdout and Stderr must not block; their errors are ignored.
	Stdout, Stderr io.Writer

	// early is set on a job that starts before its request.
	early *early
}

// Death is a prestarted process that ended before it had a request.
type Death struct {
	Err     error
	Stderr  string
	NextTry time.Duration
}

// ExitError is a command that ended by itself, without success.
type ExitError struct {
	// Code is the exit status, or -1 if a signal ended the command.
	Code int
	how  string
}

func (e *ExitError) Error() string { return e.how }

// Run executes the command once. If ctx ends first, it stops the whole tree
// and returns the context's cause. It never returns before the tree is gone.
func (c Command) Run(ctx context.Context, job Job) error {
	mark := RunIDVariable + "=" + job.RunID
	// Linux sends the death signal when the starting thread ends, so keep that thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	c.Guardian.replace("", mark)
	c.Args = slices.Concat(c.Args[:len(c.Args)-job.Replaces], job.Args)
	if job.Dir != "" {
		c.Dir, job.Env = job.Dir, append(slices.Clip(job.Env), "PWD="+job.Dir)
	}
	tree, err := startTree(c, overridden(c.Env, append(slices.Clip(job.Env), mark)), &job)
	if err != nil {
		c.Guardian.replace(mark, "")
		return err
	}
	defer tree.close()
	group := strconv.Itoa(tree.pid)
	c.Guardian.replace(mark, group)
	defer c.Guardian.replace(group, "")
	if job.early != nil { // a reader of its stdin may be in any group
		c.Guardian.replace("", mark)
		defer c.Guardian.replace(mark, "")
	}

	stopped, hadExited := make(chan struct{}), false
	keep := context.AfterFunc(ctx, func() {
		hadExited = tree.hasExited()
		tree.stop(c.Grace, mark)
		close(stopped)
	})
	err = tree.attend(&job)
	exitedByItself := keep()
	if !exitedByItself {
		<-stopped
	}
	tree.release(&job)

	// Its last output went past a limit, or what it left would see an empty request or go on changing a checkout.
	if exitedByItself && (ctx.Err() != nil || job.early.unclaimed() || job.Dir != "") {
		tree.stop(c.Grace, mark)
	}
	// A relay that was suspended sees the exit and the time limit at once.
	if (exitedByItself || hadExited) && errors.Is(context.Cause(ctx), api.ExecutionTimeout) {
		return err
	}
	return cmp.Or(context.Cause(ctx), err)
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}
