//go:build unix

package process

import (
	"os"
	"syscall"
	"time"
)

// member is one live process in the system's table.
type member struct {
	pid, parent, group, session int
	// started tells a process from a later one with the same pid.
	started int64
}

type tree struct {
	root *os.Process
	// known holds the start time of each process seen in the tree, as the
	// death of a parent cuts the line of descent.
	known map[int]int64
}

func startTree(c Command, env []string, files []*os.File) (*tree, error) {
	// A session is also a group, and keeps the command off the publisher's terminal.
	root, err := os.StartProcess(c.Path, c.Args, &os.ProcAttr{Dir: c.Dir, Env: env, Files: files, Sys: attributes()})
	return &tree{root: root}, err
}

// release kills what is left of the group once the command has ended.
// Daemons that it detached on purpose live on.
func (t *tree) release() {
	if t.known == nil {
		_ = syscall.Kill(-t.root.Pid, syscall.SIGKILL)
	}
}

// killPatience bounds the wait for a killed process that is stuck in the kernel.
const killPatience = 2 * time.Second

// stop asks every process in the tree to end, and kills those that outlast grace.
func (t *tree) stop(grace time.Duration, mark string) {
	t.known = map[int]int64{}
	alive := t.census(mark)
	// SIGCONT lets a suspended process act on the SIGTERM.
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGCONT} {
		_ = syscall.Kill(-t.root.Pid, signal)
		for _, m := range alive {
			if m.group != t.root.Pid {
				_ = syscall.Kill(m.pid, signal)
			}
		}
	}
	killAt := time.Now().Add(grace)
	for pause := time.Millisecond; len(alive) > 0 && time.Since(killAt) < killPatience; pause = min(2*pause, 50*time.Millisecond) {
		if !time.Now().Before(killAt) {
			for _, m := range alive {
				if m.group == t.root.Pid {
					m.pid = -m.group // the group at once, in case it is forking
				}
				_ = syscall.Kill(m.pid, syscall.SIGKILL)
			}
		}
		time.Sleep(pause)
		alive = t.census(mark)
	}
	_ = t.root.Kill()
}

// census lists the tree's live processes: the command's session, whatever
// carries the run's mark, and all their descendants.
func (t *tree) census(mark string) []member {
	table := processTable()
	leader := t.root.Pid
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
			m.started >= t.known[t.root.Pid] && carriesMark(m.pid, mark) {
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
