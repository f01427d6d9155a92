// Package private saves files that only their owner may read.
package private

import (
	"errors"
	"os"
	"path/filepath"
)

// Place writes content with mode 0600, then puts it at path whole:
// with os.Rename to replace what is there, or with os.Link not to.
func Place(path string, content []byte, place func(draft, path string) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".draft-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	return place(draft.Name(), path)
}
