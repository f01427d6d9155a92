// Package process starts, feeds, drains and stops a process tree.
package process

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// Command is a program that is ready to be run any number of times.
type Command struct {
	Path string
	Args []string // including the program's name
	Dir  string
	Env  []string
	// ExtraFiles are its descriptors from 3 on.
	ExtraFiles []*os.File
	// Grace is the time between asking the tree to stop and killing it.
	Grace time.Duration
	// Guardian, if set, stops the command should relay be killed.
	Guardian *Guardian
}

// Find locates argv's program as a shell standing in dir would, and checks
// that the system can execute it.
func Find(argv []string, dir string) (Command, error) {
	if len(argv) == 0 || argv[0] == "" {
		return Command{}, errors.New("there is no command to publish: name one, as in relay serve -- codex exec")
	}
	dir, err := workingDir(dir)
	if err != nil {
		return Command{}, err
	}
	name, path := argv[0], argv[0]
	if filepath.Base(name) != name && !filepath.IsAbs(name) {
		path = filepath.Join(dir, name)
	}
	found, err := lookPath(path)
	switch {
	case err == nil && runtime.GOOS == "windows":
		return Command{Path: found, Args: argv, Dir: dir}, checkForWindows(argv, found, dir)
	case err == nil:
		return Command{Path: found, Args: argv, Dir: dir}, checkScript(name, found)
	case errors.Is(err, fs.ErrPermission):
		return Command{}, fmt.Errorf("command %q is not executable: run chmod +x on it, or name its interpreter first", name)
	case strings.Contains(name, " ") && len(argv) == 1:
		return Command{}, fmt.Errorf("command %q was not found: give its words separately, without quotes, or use sh -c", name)
	case errors.Is(err, exec.ErrNotFound) && filepath.Base(name) == name:
		return Command{}, notInPath(name)
	case errors.Is(err, exec.ErrNotFound): // Windows has tried each extension
		return Command{}, fmt.Errorf("command %q was not found: there is no .exe, .cmd or .bat file %s; for a script, name its interpreter first", name, path)
	case errors.Is(err, fs.ErrNotExist):
		return Command{}, fmt.Errorf("command %q was not found: there is no file %s", name, path)
	}
	return Command{}, fmt.Errorf("command %q is not executable: %w", name, errors.Unwrap(err))
}

type notInPath string

func (name notInPath) Error() string {
	return fmt.Sprintf("command %q was not found in PATH: install it, or give its path, as in ./%s", string(name), string(name))
}

func (notInPath) Unwrap() error { return exec.ErrNotFound }

func workingDir(dir string) (string, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(absolute); err != nil {
		return "", fmt.Errorf("cannot use --dir: %w", err)
	} else if !info.IsDir() {
		return "", fmt.Errorf("cannot use --dir: %s is not a directory", absolute)
	}
	return absolute, nil
}

// checkForWindows catches what would fail on every request. There, any file with an extension passes for a program.
func checkForWindows(argv []string, path, dir string) error {
	if !isBatchFile(path) {
		if line, _ := firstLine(path); line != "" && !strings.HasPrefix(line, "MZ") {
			return fmt.Errorf("command %q is not executable: Windows starts only programs and batch files; name its interpreter first, as in python script.py", argv[0])
		}
		return nil
	}
	if strings.HasPrefix(dir, `\\`) {
		return fmt.Errorf("cmd.exe would run %s in the Windows folder, not in %s: give --dir a path with a drive letter", argv[0], dir)
	}
	_, err := batchLine(path, argv[1:])
	return err
}

// checkScript catches scripts that have the executable bit yet would fail on
// every request, with an error that blames the wrong file.
func checkScript(name, path string) error {
	line, isText := firstLine(path)
	switch interpreter := interpreterIn(line); {
	case !isText:
	case strings.HasPrefix(line, "\ufeff") || strings.HasSuffix(line, "\r"):
		return fmt.Errorf("command %q is not executable: the system cannot run a script saved with a BOM or CRLF line ends; save it as plain UTF-8 with LF", name)
	case interpreter == "":
		return fmt.Errorf("command %q is not executable: start it with a line such as #!/bin/sh, or name its interpreter first", name)
	case Interpreter(path) == "":
		return fmt.Errorf("command %q is not executable: its interpreter %s was not found; install it, or fix the first line", name, interpreter)
	}
	return nil
}

// Interpreter returns the path of the program that runs a script, or "".
func Interpreter(path string) string {
	line, _ := firstLine(path)
	found, _ := exec.LookPath(interpreterIn(line))
	return found
}

func firstLine(path string) (line string, isText bool) {
	file, err := os.Open(path)
	if err != nil {
		return "", false // a binary may be executable without being readable
	}
	defer file.Close()
	start := make([]byte, 256)
	n, _ := file.Read(start)
	line, _, _ = strings.Cut(string(start[:n]), "\n")
	return line, runtime.GOOS != "windows" && bytes.IndexByte(start[:n], 0) < 0
}

func interpreterIn(line string) string {
	command, isScript := strings.CutPrefix(line, "#!")
	words := strings.Fields(command)
	if !isScript || len(words) == 0 {
		return ""
	}
	if filepath.Base(words[0]) == "env" && len(words) >= 2 {
		if named := slices.DeleteFunc(slices.Clone(words[1:]), func(word string) bool { return word == "-S" }); len(named) > 0 && !strings.ContainsAny(named[0][:1], "-$") && !strings.Contains(named[0], "=") {
			return named[0]
		}
	}
	return words[0]
}
