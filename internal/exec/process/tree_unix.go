//go:build unix

package process

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// member is one live process in the system's table.
type member struct {
	pid, parent, group, session int
	// started tells a process from a later one with the same pid.
	started int64
}

type tree struct {
	pid int
	pipes
	// exit becomes readable once reap would not block.
	exit int
	reap func() (syscall.WaitStatus, error)
	// known holds the start time of each process seen in the tree, as the
	// death of a parent cuts the line of descent.
	known map[int]int64
}

// startTree goes round os/exec, whose goroutines and pollers slow a short run.
func startTree(c Command, env []string, job *Job) (*tree, error) {
	t := &tree{exit: closed}
	child, err := t.open()
	defer closeDescriptors(child[:])
	if err == nil && job.early != nil {
		err = job.early.holdOpen(t.stdin)
	} else if err == nil {
		t.unsent = job.Input
		t.feed()
	}
	if err == nil {
		files := []uintptr{uintptr(child[0]), uintptr(child[1]), uintptr(child[2])}
		if job.Stdin != nil {
			files[0] = job.Stdin.Fd()
		}
		for _, extra := range c.ExtraFiles {
			files = append(files, extra.Fd())
		}
		// A session is also a group, and keeps the command off the publisher's terminal.
		t.pid, err = syscall.ForkExec(c.Path, c.Args, &syscall.ProcAttr{Dir: c.Dir, Env: env, Files: files, Sys: attributes()})
	}
	if err == nil {
		err = t.watchExit()
	}
	if err != nil {
		t.close()
		return nil, &fs.PathError{Op: "fork/exec", Path: c.Path, Err: err}
	}
	return t, nil
}

func (t *tree) watchExit() error {
	t.reap = func() (status syscall.WaitStatus, err error) {
		for err = syscall.EINTR; errors.Is(err, syscall.EINTR); {
			_, err = syscall.Wait4(t.pid, &status, 0, nil)
		}
		return status, err
	}
	if t.exit = exitDescriptor(t.pid); t.exit != closed {
		return nil
	}
	ends, err := pipe()
	if err != nil {
		_ = syscall.Kill(-t.pid, syscall.SIGKILL)
		_, _ = t.reap()
		return err
	}
	t.exit, t.reap = ends[0], sync.OnceValues(t.reap)
	go func() {
		_, _ = t.reap()
		closeDescriptors(ends[1:])
	}()
	return nil
}

func (t *tree) exited() bool {
	n, _ := unix.Poll([]unix.PollFd{{Fd: int32(t.exit), Events: unix.POLLIN}}, 0)
	return n > 0
}

// hasExited is exited without the delay of the goroutine that waits on macOS.
func (t *tree) hasExited() bool {
	if runtime.GOOS != "darwin" {
		return t.exited()
	}
	table := processTable()
	return len(table) > 0 && !slices.ContainsFunc(table, func(m member) bool { return m.pid == t.pid })
}

// attend feeds and drains the command until it exits.
func (t *tree) attend(job *Job) error {
	if job.early != nil && job.early.await(t.exited, job) {
		t.unsent = job.Input
		t.feed()
		job.early.letGo()
	}
	t.pump(t.exit, job)
	switch status, err := t.reap(); {
	case err != nil:
		return err
	case status.Signaled():
		return &ExitError{Code: -1, how: "signal: " + status.Signal().String()}
	case status.ExitStatus() != 0:
		return &ExitError{Code: status.ExitStatus(), how: fmt.Sprint("exit status ", status.ExitStatus())}
	}
	return nil
}

// release kills what is left of the group once the command has ended, and
// takes its last output. Daemons that it detached on purpose live on.
func (t *tree) release(job *Job) {
	if t.known == nil {
		_ = syscall.Kill(-t.pid, syscall.SIGKILL)
	}
	t.drain(job)
}

func (t *tree) close() { closeDescriptors([]int{t.stdin, t.outputs[0], t.outputs[1], t.exit}) }

// killTimeout bounds the wait for a killed process that is stuck in the kernel.
const killTimeout = 2 * time.Second

// stop asks every process in the tree to end, and kills those that outlast grace.
func (t *tree) stop(grace time.Duration, mark string) {
	t.known = map[int]int64{}
	alive := t.census(mark)
	// SIGCONT lets a suspended process act on the SIGTERM.
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGCONT} {
		_ = syscall.Kill(-t.pid, signal)
		for _, m := range alive {
			if m.group != t.pid {
				_ = syscall.Kill(m.pid, signal)
			}
		}
	}
	killAt := time.Now().Add(grace)
	for pause := time.Millisecond; len(alive) > 0 && time.Since(killAt) < killTimeout; pause = min(2*pause, 50*time.Millisecond) {
		if !time.Now().Before(killAt) {
			for _, m := range alive {
				if m.group == t.pid {
					m.pid = -m.group // the group at once, in case it is forking
				}
				_ = syscall.Kill(m.pid, syscall.SIGKILL)
			}
		}
		time.Sleep(pause)
		alive = t.census(mark)
	}
}

// census lists the tree's live processes: the command's session, whatever
// carries the run's mark, and all their descendants.
func (t *tree) census(mark string) []member {
	table := processTable()
	leader := t.pid
	for _, m := range table {
		if started, seen := t.known[m.pid]; m.pid == leader && seen && started != m.started {
			leader = -1 // the pid now leads a stranger's session
		} else if m.pid == leader {
			t.known[m.pid] = m.started
		}
	}
	var alive []member
	children := map[int][]member{}
	for _, m := range table {
		started, seen := t.known[m.pid]
		if seen && started == m.started || m.group == leader || m.session == leader ||
			m.started >= t.known[t.pid] && carriesMark(m.pid, mark) {
			alive = append(alive, m)
		} else {
			children[m.parent] = append(children[m.parent], m)
		}
	}
	for i := 0; i < len(alive); i++ {
		t.known[alive[i].pid] = alive[i].started
		alive = append(alive, children[alive[i].pid]...)
	}
	return alive
}
