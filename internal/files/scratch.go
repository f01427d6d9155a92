package files

import (
	"fmt"
	"os"
	"path/filepath"
)

// EnsureScratch makes relay's temporary folder again if a cleaner has removed it.
// Its name is no secret by then, so a link or another user's folder there is refused.
func EnsureScratch(dir string) error {
	info, err := os.Lstat(dir)
	if err != nil {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		if info, err = os.Lstat(dir); err != nil {
			return err
		}
	}
	if !info.IsDir() || !isOwn(info) {
		return fmt.Errorf("something else has taken the place of relay's temporary folder %s: the publisher must remove it or restart relay", filepath.Base(dir))
	}
	if info.Mode().Perm() != 0o700 {
		return os.Chmod(dir, 0o700)
	}
	return nil
}
