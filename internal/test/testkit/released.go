package testkit

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// Release is the commit that later ones must stay compatible with.
const Release = "8869136"

var released struct {
	once sync.Once
	err  error
}

// ReleasedSource returns a folder with the source of Release.
func ReleasedSource(t testing.TB) string {
	t.Helper()
	root, err := exec.Command(Need(t, "git"), "rev-parse", "--show-toplevel").Output()
	if err != nil || exec.Command("git", "cat-file", "-e", Release).Run() != nil {
		t.Skip("this checkout is shallow or has no history, so it lacks " + Release)
	}
	dir := filepath.Join(filepath.Dir(Binary(t)), "released")
	released.once.Do(func() {
		const script = `mkdir "$1" && git -C "$2" archive "$3" | tar -x -C "$1"`
		if out, err := exec.Command("sh", "-c", script, "sh", dir, strings.TrimSpace(string(root)), Release).CombinedOutput(); err != nil {
			released.err = fmt.Errorf("unpacking the release: %w\n%s", err, out)
		}
	})
	if released.err != nil {
		t.Fatal(released.err)
	}
	return dir
}

// AsReleased makes a prepared command run the relay of Release.
func AsReleased(t testing.TB, cmd *exec.Cmd) *exec.Cmd {
	t.Helper()
	dir := ReleasedSource(t)
	cmd.Path = filepath.Join(dir, "relay")
	// With -trimpath, the build cache serves every later copy.
	if out, err := exec.Command("go", "build", "-C", dir, "-trimpath", "-o", cmd.Path, "./cmd/relay").CombinedOutput(); err != nil {
		t.Fatalf("building the release: %v\n%s", err, out)
	}
	return cmd
}
