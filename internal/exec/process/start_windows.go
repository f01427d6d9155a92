package process

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"
)

// lookPath finds a bare name only in PATH, where Windows would try the current folder first.
func lookPath(name string) (string, error) {
	if filepath.Base(name) != name {
		return exec.LookPath(name)
	}
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if found, err := exec.LookPath(filepath.Join(dir, name)); err == nil && filepath.IsAbs(found) {
			return found, nil
		}
	}
	return "", exec.ErrNotFound
}

// startSuspended starts a command that cannot start a child until it is in its job.
func startSuspended(c Command, env []string, files []*os.File) (*os.Process, error) {
	program := c.Path
	system := &syscall.SysProcAttr{CreationFlags: windows.CREATE_SUSPENDED | windows.CREATE_NEW_PROCESS_GROUP}
	switch {
	case isBatchFile(c.Path):
		script := c.Path
		if !filepath.IsAbs(script) {
			script = filepath.Join(c.Dir, script)
		}
		systemDir, err := windows.GetSystemDirectory()
		if err != nil {
			return nil, err
		}
		if system.CmdLine, err = batchLine(script, c.Args[1:]); err != nil {
			return nil, err
		}
		program = filepath.Join(systemDir, "cmd.exe")
		if filepath.Base(c.Args[0]) == c.Args[0] {
			// An installed codex.cmd runs "node", which must not be a node.cmd in the workspace.
			env = overridden(env, []string{"NoDefaultCurrentDirectoryInExePath=1"})
		}
	case isQuotedShellLine(c):
		system.CmdLine = `cmd.exe /s /c "` + c.Args[2] + `"`
	}
	return os.StartProcess(program, c.Args, &os.ProcAttr{Dir: c.Dir, Env: env, Files: files, Sys: system})
}

// isQuotedShellLine spots the publisher's own cmd /c LINE, as in --setup, where Go would write \" and cmd.exe not understand it.
func isQuotedShellLine(c Command) bool {
	return strings.EqualFold(filepath.Base(c.Path), "cmd.exe") && len(c.Args) == 3 && strings.EqualFold(c.Args[1], "/c") && strings.Contains(c.Args[2], `"`)
}
