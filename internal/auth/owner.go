package auth

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"relay/caller/api"
	"relay/internal/private"
	"relay/internal/wire"
)

const (
	ownerFile    = "owner.json"
	ownerVersion = 1
)

// Owner is how to reach a running relay as its owner. The key is new at each
// start, so a file left by a crash gives nothing to whoever gets that port next.
type Owner struct {
	Version int    `json:"version"`
	URL     string `json:"url"`
	Key     string `json:"key"`
}

// SaveOwner puts the way to the owner's listener in a state folder.
func SaveOwner(dir, url, key string) error {
	return save(dir, ownerFile, Owner{ownerVersion, url, key})
}

func save(dir, name string, value any) error {
	if err := private.Place(filepath.Join(dir, name), wire.Marshal(value), os.Rename); err != nil {
		return fmt.Errorf("cannot write in the state folder %s: %w; it needs a writable disk with free space", dir, err)
	}
	return nil
}

// RemoveOwner is for a relay that stops.
func RemoveOwner(dir string) { _ = os.Remove(filepath.Join(dir, ownerFile)) }

// NotRunning is the failure of an owner's command that finds no relay.
func NotRunning(dir string) error {
	return api.ConnectionError.Errorf("no relay is running with the state folder %s", dir).WithHint("start relay serve with that --state-dir, or name the folder that it uses")
}

// LoadOwner reads what SaveOwner wrote.
func LoadOwner(dir string) (owner Owner, err error) {
	content, err := os.ReadFile(filepath.Join(dir, ownerFile))
	if errors.Is(err, fs.ErrNotExist) {
		return owner, NotRunning(dir)
	} else if err != nil {
		return owner, fmt.Errorf("%w: run this as the user that runs the relay", err)
	}
	if wire.Unmarshal(content, &owner) != nil || owner.Version != ownerVersion {
		return owner, fmt.Errorf("cannot read %s in %s: use the same version of relay as the one that is serving", ownerFile, dir)
	}
	return owner, nil
}
