package agent

import (
	"cmp"
	"os"
	"path/filepath"
)

// realPath follows links. A path that does not exist stays as it is.
func realPath(path string) string {
	resolved, _ := filepath.EvalSymlinks(path)
	return cmp.Or(resolved, path)
}

// pathFrom takes a relative path to start at dir.
func pathFrom(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

// within goes by the names alone, and follows no link.
func within(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// keptIn returns where in the workspace these settings, or the entries of these
// folders, really are. A checkout of dotfiles has them under names of its own.
func keptIn(workspace string, settings ...string) (found []string) {
	workspace = realPath(workspace)
	for _, path := range settings {
		if path = realPath(path); within(workspace, path) {
			found = append(found, path)
		}
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			target := realPath(filepath.Join(path, entry.Name()))
			if within(workspace, target) && (path == workspace || !within(path, target)) {
				found = append(found, target)
			}
		}
	}
	return found
}
