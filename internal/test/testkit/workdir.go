package testkit

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// Hold is shell code that notes its process ID in the file "pids" and waits
// for Workdir.Release, so a test decides how long a run lasts. It also ends
// once the directory is removed, so a failed test leaves nothing behind.
const Hold = `echo $$ >>pids; while [ -e pids ] && [ ! -e released ]; do sleep 0.02; done`

// Workdir is a published command's working directory, through which the
// command and the test talk to each other.
type Workdir string

// ServeScript publishes a shell script in a Workdir of its own.
func ServeScript(t testing.TB, script string, flags ...string) (*Relay, Workdir) {
	t.Helper()
	dir := t.TempDir()
	args := append([]string{"--dir", dir}, flags...)
	return Serve(t, append(args, "--", "sh", "-c", script)...), Workdir(dir)
}

// Has reports whether the command has made this file.
func (w Workdir) Has(name string) bool {
	_, err := os.Stat(filepath.Join(string(w), name))
	return err == nil
}

// Release lets every run that waits in Hold go on, now and later.
func (w Workdir) Release(t testing.TB) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(string(w), "released"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
}

// Pids waits until the command has appended n process IDs to the file "pids".
// Any of them that outlives the test is killed.
func (w Workdir) Pids(t testing.TB, n int) []Pid {
	t.Helper()
	var text []byte
	Eventually(t, fmt.Sprintf("the command has noted %d process IDs", n), func() bool {
		text, _ = os.ReadFile(filepath.Join(string(w), "pids"))
		return bytes.Count(text, []byte("\n")) >= n
	})
	pids := make([]Pid, n)
	for i, line := range strings.Split(string(text), "\n")[:n] {
		id, err := strconv.Atoi(line)
		if err != nil || id <= 1 {
			t.Fatalf("not a process ID: %q", line)
		}
		// On Linux this is a handle, which a reused ID cannot fool.
		process, err := os.FindProcess(id)
		if err != nil {
			t.Fatal(err)
		}
		pids[i] = Pid{process}
		t.Cleanup(func() { _ = process.Kill() })
	}
	return pids
}

// Pid is a process that a test's own command wrote down.
type Pid struct{ process *os.Process }

// Alive reports whether the process still runs. A zombie does not: in a
// container, nothing may ever collect an orphan.
func (p Pid) Alive() bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.process.Pid))
	return !bytes.Contains(stat, []byte(") Z ")) && p.process.Signal(syscall.Signal(0)) == nil
}

// Kill ends the process and its group.
func (p Pid) Kill() {
	_ = exec.Command("sh", "-c", fmt.Sprint("kill -s KILL -- -", p.process.Pid)).Run()
}

// Gone insists that every one of the processes ends.
func Gone(t testing.TB, pids ...Pid) {
	t.Helper()
	for i, p := range pids {
		what := fmt.Sprintf("process %d (%d of %d) has ended", p.process.Pid, i+1, len(pids))
		Eventually(t, what, func() bool { return !p.Alive() })
	}
}
