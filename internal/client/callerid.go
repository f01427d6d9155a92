package client

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"relay/internal/private"
	"relay/internal/text"
)

// configDir is where open-agent-relay keeps its files, on every system.
func configDir() (string, error) {
	base := os.Getenv("XDG_CONFIG_HOME")
	if base == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		base = filepath.Join(home, ".config")
	}
	return filepath.Join(base, "openagentrelay"), nil
}

// savedCallerID returns this user's caller ID, making one the first time.
func savedCallerID() (string, error) {
	dir, err := configDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, "caller-id")
	saved, err := text.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		// Of several first calls at once, one wins and the others read its ID.
		if err = private.Place(path, []byte(rand.Text()+"\n"), os.Link); err == nil || errors.Is(err, fs.ErrExist) {
			saved, err = text.ReadFile(path)
		}
	}
	if saved = strings.TrimSpace(saved); err == nil && saved == "" {
		err = fmt.Errorf("%s is empty; delete it to get a new ID", path)
	}
	return saved, err
}
