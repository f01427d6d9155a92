package process

import (
	"io"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// tree is a job object, which holds every descendant and dies with relay.
type tree struct {
	root *os.Process
	job  windows.Handle
}

func startTree(c Command, env []string, files []*os.File) (*tree, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	t := &tree{job: job}
	// Suspended, it cannot start a child before it is in the job.
	t.root, err = os.StartProcess(c.Path, c.Args, &os.ProcAttr{Dir: c.Dir, Env: env, Files: files, Sys: &syscall.SysProcAttr{
		CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NEW_PROCESS_GROUP,
	}})
	if err == nil {
		if err = t.adoptRoot(); err != nil {
			_ = t.root.Kill()
			_, _ = t.root.Wait()
		}
	}
	if err != nil {
		t.release()
		return nil, err
	}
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

func (t *tree) release() {
	_ = windows.CloseHandle(t.job)
	t.job = 0
}

// Closing the job ends every writer, so EOF always comes.
func interruptDrain(*os.File)                   {}
func drainBuffered(*os.File, []byte, io.Writer) {}

// Guardian has nothing to do on Windows, where a job dies with relay.
type Guardian struct{}

// StartGuardian returns nil.
func StartGuardian(time.Duration, string) (*Guardian, error) { return nil, nil }

// Close does nothing.
func (*Guardian) Close()                 {}
func (*Guardian) replace(string, string) {}
