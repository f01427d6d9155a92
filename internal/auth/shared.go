package auth

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"relay/internal/private"
	"relay/internal/wire"
)

const (
	sharedFile    = "shared-key.json"
	sharedVersion = 1
)

// shared is a generated shared key, kept so that a link can be printed again.
type shared struct {
	Version int    `json:"version"`
	Key     string `json:"key"`
}

// SaveShared keeps key in a state folder.
func SaveShared(dir, key string) error {
	return private.Place(filepath.Join(dir, sharedFile), wire.Marshal(shared{sharedVersion, key}), os.Rename)
}

// LoadShared returns what SaveShared kept, or "".
func LoadShared(dir string) (string, error) {
	var saved shared
	path := filepath.Join(dir, sharedFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err == nil && (wire.Unmarshal(content, &saved) != nil || saved.Version != sharedVersion) {
		err = fmt.Errorf("%s is damaged, or from a newer relay: delete it to get a new link", path)
	}
	return saved.Key, err
}
