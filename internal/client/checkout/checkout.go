// Package checkout is the caller's own git checkout: it gathers the changes to
// send with a request, and applies the patch that comes back.
//
// The checkout's index is never written. A patch is worked out in a scratch
// repository that has no hooks, filters or drivers, and only then written.
package checkout

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"relay/caller/api"
	"relay/internal/text"
)

// Checkout is a git working tree.
type Checkout struct {
	// Top is its outermost folder.
	Top string
	git git
}

// Open finds the checkout that dir is in.
func Open(ctx context.Context, dir string) (*Checkout, error) {
	if _, err := exec.LookPath("git"); err != nil {
		return nil, api.LocalError.Errorf("cannot run git: %v", err).WithHint("install git, and put it on PATH")
	}
	top, err := git{dir: dir}.line(ctx, "rev-parse", "--show-toplevel")
	if err == nil {
		top, err = filepath.EvalSymlinks(top)
	}
	if err != nil {
		return nil, api.LocalError.Errorf("this folder is not in a git checkout: %v", err).WithHint("run the command in your own clone of the repository")
	}
	return &Checkout{Top: top, git: git{dir: top}}, nil
}

// gitPath says where git keeps something, such as "index".
func (c *Checkout) gitPath(ctx context.Context, name string) (string, error) {
	path, err := c.git.line(ctx, "rev-parse", "--git-path", name)
	return absolute(c.Top, path), err
}

func absolute(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// git runs git in one way. A nil env is this process's.
type git struct {
	dir          string
	env, options []string
}

func (g git) run(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "git", append(append([]string{}, g.options...), args...)...)
	stderr := text.TailBuffer{Limit: 1000}
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = g.dir, g.env, bytes.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		said := cmp.Or(strings.Join(strings.Fields(text.Printable(stderr.String())), " "), err.Error())
		return out, api.LocalError.Errorf("git %s: %s", args[0], said).WithCause(errors.Join(err, ctx.Err()))
	}
	return out, nil
}

func (g git) line(ctx context.Context, args ...string) (string, error) {
	out, err := g.run(ctx, nil, args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

// list is for a command whose output is separated by NUL.
func (g git) list(ctx context.Context, stdin []byte, args ...string) ([]string, error) {
	out, err := g.run(ctx, stdin, args...)
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }), err
}

func terminated(items []string, end string) []byte {
	var all []byte
	for _, item := range items {
		all = append(append(all, item...), end...)
	}
	return all
}

const maxNames = 200

// Names lists file names on one line, quoting any that is not plain text.
func Names(names []string) string {
	var shown []string
	for _, name := range names[:min(len(names), maxNames)] {
		if quoted := strconv.Quote(name); quoted[1:len(quoted)-1] != name || strings.ContainsAny(name, ", ") {
			name = quoted
		}
		shown = append(shown, name)
	}
	if len(names) > maxNames {
		shown = append(shown, "and "+strconv.Itoa(len(names)-maxNames)+" more")
	}
	return strings.Join(shown, ", ")
}
