// Package files keeps the private folders through which a run takes and
// returns files.
package files

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"relay/internal/wire"
)

// MaxFiles is how many files a run may have each way.
const MaxFiles = 256

const folderPrefix = "run-"

// Area holds the folders of one capability's runs.
type Area struct {
	Dir string
	// MaxBytes is what a run may have each way.
	MaxBytes int64
	// Durable puts output files on disk before they are announced. Without it, Dir is temporary.
	Durable bool
}

// New makes the folder of a run that is about to be asked for.
func (a *Area) New() (*Folder, error) {
	if !a.Durable {
		if err := EnsureScratch(a.Dir); err != nil {
			return nil, wire.Storage(err)
		}
	}
	f := a.Folder(folderPrefix + rand.Text())
	err := errors.Join(os.MkdirAll(f.InputDir(), 0o700), os.MkdirAll(f.OutputDir(), 0o700))
	if err == nil {
		// Held from now on, the root is safe from whatever the command renames.
		f.root, err = os.OpenRoot(f.path)
	}
	if err != nil {
		f.Remove()
		return nil, wire.Storage(err)
	}
	return f, nil
}

// Folder returns the folder with this name, which New once made.
func (a *Area) Folder(name string) *Folder {
	return &Folder{Name: name, area: a, path: filepath.Join(a.Dir, name)}
}

// Prune removes the folders that no run has, such as those left by a crash.
func (a *Area) Prune(inUse map[string]bool) {
	entries, _ := os.ReadDir(a.Dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), folderPrefix) && !inUse[entry.Name()] {
			a.Folder(entry.Name()).Remove()
		}
	}
}

// RemoveAll also removes folders that a command made read-only.
func RemoveAll(path string) {
	if os.RemoveAll(path) == nil {
		return
	}
	_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(path)
}
