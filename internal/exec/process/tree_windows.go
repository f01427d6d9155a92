package process

import (
	"cmp"
	"errors"
	"io"
	"os"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// tree is a job object, which holds every descendant and dies with relay.
type tree struct {
	root *os.Process
	pid  int
	// pipes are relay's ends of stdin, stdout and stderr.
	pipes    [3]*os.File
	draining sync.WaitGroup
	job      windows.Handle
}

func startTree(c Command, env []string, run *Job) (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	t := &tree{job: job}
	var child [3]*os.File
	var errs [3]error
	child[0], t.pipes[0], errs[0] = os.Pipe()
	t.pipes[1], child[1], errs[1] = os.Pipe()
	t.pipes[2], child[2], errs[2] = os.Pipe()
	defer closeAll(child[:]...)
	if err := errors.Join(errs[:]...); err != nil {
		t.close()
		return nil, err
	}
	t.root, err = startSuspended(c, env, []*os.File{cmp.Or(run.Stdin, child[0]), child[1], child[2]})
	if err == nil {
		if err = t.adoptRoot(); err != nil {
			_ = t.root.Kill()
			_, _ = t.root.Wait()
		}
	}
	if err != nil {
		t.close()
		return nil, err
	}
	t.pid = t.root.Pid
	return t, nil
}

func (t *tree) adoptRoot() error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	if _, err := windows.SetInformationJobObject(t.job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return err
	}
	root, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE|windows.PROCESS_SUSPEND_RESUME, false, uint32(t.root.Pid))
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(root) }()
	if err := windows.AssignProcessToJobObject(t.job, root); err != nil {
		return err
	}
	if status, _, _ := windows.NewLazySystemDLL("ntdll.dll").NewProc("NtResumeProcess").Call(uintptr(root)); status != 0 {
		return windows.NTStatus(status)
	}
	return nil
}

// stop gives no grace, as Windows has no signal that asks a tree to end.
func (t *tree) stop(time.Duration, string) { _ = windows.TerminateJobObject(t.job, 1) }

// hasExited matters to a relay that was suspended, which no Windows shell does.
func (*tree) hasExited() bool { return false }

// attend feeds and drains the command until it exits.
func (t *tree) attend(job *Job) error {
	go func() {
		_, _ = t.pipes[0].Write(job.Input) // a command is free to ignore its input
		_ = t.pipes[0].Close()
	}()
	t.draining.Go(func() { _, _ = io.Copy(job.Stdout, t.pipes[1]) })
	t.draining.Go(func() { _, _ = io.Copy(job.Stderr, t.pipes[2]) })
	state, err := t.root.Wait()
	if err == nil && !state.Success() {
		return &ExitError{Code: state.ExitCode(), how: state.String()}
	}
	return err
}

// release ends every writer, so the outputs always end.
func (t *tree) release(*Job) {
	t.stop(0, "")
	t.draining.Wait()
}

func (t *tree) close() {
	_ = windows.CloseHandle(t.job)
	closeAll(t.pipes[:]...)
}

// Guardian has nothing to do on Windows, where a job dies with relay.
type Guardian struct{}

// StartGuardian returns nil.
func StartGuardian(time.Duration, string, int) (*Guardian, error) { return nil, nil }

// Close does nothing.
func (*Guardian) Close()                 {}
func (*Guardian) replace(string, string) {}
