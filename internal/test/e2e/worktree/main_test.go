// Package worktree_test checks --worktree from outside: the real binary, real
// git, and a published command that runs each request as a line of shell.
package worktree_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// identity lets git commit without any configuration.
const identity = `export GIT_AUTHOR_NAME=t GIT_AUTHOR_EMAIL=t@example.com GIT_COMMITTER_NAME=t GIT_COMMITTER_EMAIL=t@example.com; `

// obey runs the newest request of a conversation.
const obey = identity + `set -e; eval "$(tail -n 1 | sed 's/^User: //')"`

// folder is a place on the publisher's or a caller's computer.
type folder struct {
	t    *testing.T
	path string
}

func newFolder(t *testing.T) folder {
	t.Helper()
	path, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return folder{t, path}
}

// newRepository has two commits on main.
func newRepository(t *testing.T) folder {
	t.Helper()
	testkit.Need(t, "git")
	f := newFolder(t)
	f.sh(`git init -qb main; mkdir sub; echo one >a; echo bee >b; echo sea >sub/c; seq 30 >long; printf '.env\nbuild/\n' >.gitignore
		git add .; git commit -qm first; echo two >a; git commit -qam second`)
	return f
}

func (f folder) sh(script string) string {
	f.t.Helper()
	cmd := exec.Command("sh", "-ec", identity+script)
	cmd.Dir, cmd.Env = f.path, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	result := testkit.Run(f.t, cmd)
	if result.Code != 0 {
		f.t.Fatalf("%s\nexit %d: %s", script, result.Code, result.Stderr)
	}
	return strings.TrimSpace(result.Stdout)
}

func (f folder) at(name string) folder { return folder{f.t, filepath.Join(f.path, name)} }

func (f folder) head() string { return f.sh("git rev-parse HEAD") }

func (f folder) clone() folder {
	f.t.Helper()
	clone := newFolder(f.t)
	clone.sh("git clone -q --no-local " + f.path + " .")
	return clone
}

// snapshot describes every file and folder, with the time it was last written.
func (f folder) snapshot() map[string]string {
	f.t.Helper()
	files := map[string]string{}
	if err := filepath.WalkDir(f.path, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		content, _ := os.ReadFile(path)
		files[path] = fmt.Sprint(info.Mode(), info.ModTime(), sha256.Sum256(content))
		return nil
	}); err != nil {
		f.t.Fatal(err)
	}
	return files
}

// watch returns a check that nothing in the folder has been written since.
func (f folder) watch() (untouched func()) {
	before := f.snapshot()
	return func() {
		f.t.Helper()
		after := f.snapshot()
		all := maps.Clone(before)
		maps.Copy(all, after)
		for _, path := range slices.Sorted(maps.Keys(all)) {
			if before[path] != after[path] {
				f.t.Errorf("%s was written", path)
			}
		}
	}
}

// published is a relay that serves a folder with --worktree.
type published struct {
	t *testing.T
	*testkit.Relay
	home, temp folder
}

func (f folder) serveCommand(flags ...string) *exec.Cmd {
	return testkit.Command(f.t, slices.Concat([]string{"serve", "--port", "0", "--worktree", "--share-stderr", "--dir", f.path}, flags, []string{"--", "sh", "-c", obey})...)
}

func (f folder) publish(flags ...string) *published {
	f.t.Helper()
	p := &published{t: f.t, home: newFolder(f.t), temp: newFolder(f.t)}
	cmd := f.serveCommand(flags...)
	cmd.Env = append(cmd.Env, "HOME="+p.home.path, "TMPDIR="+p.temp.path)
	p.Relay = testkit.StartRelay(f.t, cmd)
	return p
}

func (p *published) restart(signal os.Signal) {
	p.t.Helper()
	p.Signal(p.t, signal)
	p.Wait(p.t)
	cmd := testkit.Command(p.t, p.Cmd.Args[1:]...)
	cmd.Env = p.Cmd.Env
	p.Relay = testkit.StartRelay(p.t, cmd)
}

// from runs a calling command in the caller's folder.
func (p *published) from(f folder, args ...string) testkit.Result {
	p.t.Helper()
	cmd := p.Caller(p.t, args...)
	cmd.Dir = f.path
	return testkit.Run(p.t, cmd)
}

func (p *published) try(args ...string) testkit.Result {
	p.t.Helper()
	return p.from(p.home, append([]string{"ask", "--json"}, args...)...)
}

func (p *published) ask(args ...string) testkit.Object {
	p.t.Helper()
	return p.try(args...).Reply(p.t)
}

// begin starts a conversation, and returns its ID.
func (p *published) begin(script string) string {
	p.t.Helper()
	return p.ask("--new-conversation", script).Text("conversation_id")
}

func (p *published) say(conversation, script string) string {
	p.t.Helper()
	return p.ask("--conversation", conversation, script).Text("result")
}

// patch downloads a reply's patch as an ordinary output file, and returns its path.
func (p *published) patch(reply testkit.Object) string {
	p.t.Helper()
	out := newFolder(p.t)
	succeeded(p.t, p.from(out, "result", reply.Text("run_id"), "--output-dir", "."))
	return out.at("changes.patch").path
}

func succeeded(t *testing.T, result testkit.Result) testkit.Result {
	t.Helper()
	if result.Code != 0 {
		t.Fatalf("exit %d: %s", result.Code, result.Stderr)
	}
	return result
}

// refused insists on a failure whose message has each of the words.
func refused(t *testing.T, result testkit.Result, words ...string) {
	t.Helper()
	if result.Code == 0 {
		t.Fatalf("want a failure, got %s", result.Stdout)
	}
	mentions(t, result.Stderr, words...)
}

func mentions(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("%q is missing from: %s", word, text)
		}
	}
}

// same compares texts word by word.
func same(t *testing.T, got, want string) {
	t.Helper()
	if !slices.Equal(strings.Fields(got), strings.Fields(want)) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// summary is a reply's files, insertions and deletions.
func summary(reply testkit.Object) string {
	changes := reply.Object("changes")
	return fmt.Sprint(changes["files"], changes["insertions"], changes["deletions"])
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
