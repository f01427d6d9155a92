package workspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path"
	"runtime"
	"slices"
	"strings"
	"time"

	"relay/internal/text"
)

// git is the system's git, pointed at one repository.
type git struct {
	program, dir string
	env          []string
}

// findGit returns a git with the publisher's own configuration, which is only for reading their repository.
func findGit(dir string) (git, error) {
	program, err := exec.LookPath("git")
	if err != nil {
		return git{}, errors.New("--worktree needs git, which was not found in PATH: install it")
	}
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "RELAY_") || strings.HasPrefix(variable, "GIT_") && !strings.HasPrefix(variable, "GIT_CONFIG_")
	})
	return git{program, dir, append(env, "LC_ALL=C", "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_NO_REPLACE_OBJECTS=1", "GIT_TERMINAL_PROMPT=0")}, nil
}

// isolated returns a git that has no configuration but that of gitDir, which relay wrote.
func (g git) isolated(gitDir string) git {
	g.dir = gitDir
	g.env = slices.DeleteFunc(slices.Clone(g.env), func(variable string) bool { return strings.HasPrefix(variable, "GIT_CONFIG_") })
	return g.with("GIT_DIR="+gitDir, "HOME="+gitDir, "XDG_CONFIG_HOME="+gitDir, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1")
}

func (g git) with(variables ...string) git {
	g.env = slices.Concat(g.env, variables)
	return g
}

func (g git) stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	command, stderr := exec.CommandContext(ctx, g.program, args...), &text.TailBuffer{Limit: 1000}
	command.Dir, command.Env, command.WaitDelay = g.dir, g.env, time.Second
	command.Stdin, command.Stdout, command.Stderr = stdin, stdout, stderr
	if err := command.Run(); err != nil {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("git: %s", cmp.Or(strings.Join(strings.Fields(stderr.String()), " "), err.Error())))
	}
	return nil
}

// feed returns git's output, less the last line end.
func (g git) feed(ctx context.Context, input string, args ...string) (string, error) {
	var output bytes.Buffer
	err := g.stream(ctx, strings.NewReader(input), &output, args...)
	return strings.TrimSuffix(output.String(), "\n"), err
}

func (g git) run(ctx context.Context, args ...string) (string, error) {
	return g.feed(ctx, "", args...)
}

// records splits the output of a command that was given -z.
func records(output string) []string {
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 })
}

func joinRecords(records []string) string { return strings.Join(records, "\x00") + "\x00" }

// initGitDir writes, in the subfolder name of dir, the files that say how a repository behaves. Its
// attributes outrank any .gitattributes, so files are stored byte for byte.
// The commit shows which hash function is in use.
func initGitDir(dir, name, commit, config string, more map[string]string) error {
	format := "repositoryformatversion = 0\n"
	if len(commit) > 40 {
		format = "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"
	}
	posix := runtime.GOOS != "windows"
	contents := map[string]string{
		"refs/":           "",
		"objects/":        "",
		"config":          fmt.Sprintf("[core]\nfilemode = %t\nsymlinks = %[1]t\nlongpaths = true\nfsmonitor = false\n%s[gc]\nauto = 0\n[maintenance]\nauto = false\n%s", posix, format, config),
		"info/attributes": "* -text -filter -ident !eol !working-tree-encoding !diff !merge\n",
	}
	maps.Copy(contents, more)
	inside := map[string]string{}
	for file, content := range contents {
		inside[name+"/"+file] = content
	}
	return writeFiles(dir, inside)
}

// writeFiles leaves out those with no content, and makes a folder of a name that ends in a slash.
// No link leads it out of dir, even one that a process left running puts there meanwhile.
func writeFiles(dir string, contents map[string]string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for name, content := range contents {
		if content != "" {
			err = cmp.Or(err, root.MkdirAll(path.Dir(name), 0o700), root.WriteFile(name, []byte(content), 0o600))
		} else if strings.HasSuffix(name, "/") {
			err = cmp.Or(err, root.MkdirAll(path.Clean(name), 0o700))
		}
	}
	return err
}
