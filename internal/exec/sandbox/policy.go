// Package sandbox confines a command with Linux's Landlock.
package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"relay/internal/exec/process"
)

// Config is what a command may reach beyond the system's folders, its own
// installation and its working directory.
type Config struct {
	Read, Write []string
	Connect     []uint16
	// Private paths must stay out of its reach.
	Private []string
	// Scratch is where each run's temporary folder is made. It is private too.
	Scratch string
	// InCheckout keeps the working directory closed, as each job brings its own.
	InCheckout bool
}

var (
	systemPaths = []string{
		"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/nix/store", "/proc", "/sys",
		"/etc/resolv.conf", // often a link into /run
		"/dev/random", "/dev/urandom",
	}
	sinks = []string{"/dev/null", "/dev/zero", "/dev/full"}
)

// grants holds paths with no symbolic link in them.
type grants struct{ read, write []string }

func resolveGrants(c Config, command process.Command) (g grants, err error) {
	program, own := command.Path, installation(command.Path)
	if !c.InCheckout {
		own = append(own, command.Dir)
	} else if !filepath.IsAbs(program) {
		program, own = filepath.Join(command.Dir, program), nil
	}
	g.read = existing(slices.Concat(systemPaths, own, installation(process.Interpreter(program))))
	g.write = existing(sinks)
	for _, path := range slices.Concat(c.Read, c.Write) {
		if _, err := os.Stat(path); err != nil {
			return g, fmt.Errorf("the sandbox cannot be given %q, which does not exist: create it, or leave it out", path)
		}
	}
	g.read, g.write = append(g.read, existing(c.Read)...), append(g.write, existing(c.Write)...)
	for _, granted := range slices.Concat(g.read, g.write) {
		if err := c.checkGrant(granted); err != nil {
			return g, err
		}
	}
	return g, nil
}

// checkGrant refuses a path that would open relay's state or other callers' files.
func (c Config) checkGrant(granted string) error {
	if c.Scratch != "" && overlap(granted, c.Scratch) {
		return fmt.Errorf("the sandbox would open %s, and with it other callers' files in %s, which must stay private: "+
			"narrow --dir, --sandbox-read and --sandbox-write (each run already has a TMPDIR of its own), or start relay with TMPDIR set to a folder outside it", granted, filepath.Dir(c.Scratch))
	}
	for _, private := range c.Private {
		if overlap(granted, private) {
			return fmt.Errorf("the sandbox would open %s, and with it %s, which must stay private: move that elsewhere, or narrow --dir, --sandbox-read and --sandbox-write", granted, private)
		}
	}
	return nil
}

func overlap(a, b string) bool { return Holds(a, b) || Holds(b, a) }

// closedArguments returns the arguments that name a path which is not granted.
func (g grants) closedArguments(command process.Command, inCheckout bool) (closed []string) {
	for _, path := range command.Args[1:] {
		if inCheckout && filepath.IsLocal(path) {
			continue
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(command.Dir, path)
		}
		if _, err := os.Stat(path); err == nil && !slices.ContainsFunc(slices.Concat(g.read, g.write), func(granted string) bool { return Holds(granted, path) }) {
			closed = append(closed, path)
		}
	}
	return closed
}

// installation returns the paths that a program is likely to need of its own.
func installation(program string) (paths []string) {
	if program == "" {
		return nil
	}
	for _, path := range []string{program, resolve(program)} {
		paths = append(paths, path)
		if before, _, found := strings.Cut(path, "/node_modules/"); found {
			paths = append(paths, before+"/node_modules")
		} else if bin := filepath.Dir(path); filepath.Base(bin) == "bin" {
			// Not the whole prefix, which may be a home folder.
			prefix, parts := filepath.Dir(bin), []string{"bin", "lib", "lib64", "libexec", "pyvenv.cfg"}
			if _, err := os.Stat(filepath.Join(prefix, "conda-meta")); err == nil {
				// Conda keeps its own certificates, time zones and the like. Its etc may hold secrets.
				parts = append(parts, "ssl", "share")
			}
			for _, part := range parts {
				paths = append(paths, filepath.Join(prefix, part))
			}
		}
	}
	return paths
}

func existing(paths []string) (resolved []string) {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			resolved = append(resolved, resolve(path))
		}
	}
	return resolved
}

// resolve follows links as far as the path exists.
func resolve(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil || path == filepath.Dir(path) {
		return resolved
	}
	return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
}

// Holds reports whether path is folder or is in it, once links are followed.
func Holds(folder, path string) bool {
	relative, err := filepath.Rel(resolve(folder), resolve(path))
	if err == nil && filepath.IsLocal(relative) {
		return true
	}
	// A bind mount or a hard link is the same thing by another name.
	target, err := os.Stat(folder)
	for below, at := "", resolve(path); err == nil && at != below; below, at = at, filepath.Dir(at) {
		if info, err := os.Stat(at); err == nil && os.SameFile(target, info) {
			return true
		}
	}
	return false
}
