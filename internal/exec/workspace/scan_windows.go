package workspace

import (
	"io/fs"
	"os"
	"time"
)

const clockTick = 20 * time.Millisecond

func readFolder(path string) (entries []dirEntry, err error) {
	found, err := os.ReadDir(path)
	for _, one := range found {
		info, err := one.Info()
		if err != nil {
			return nil, err
		}
		entry := dirEntry{one.Name(), stamp{kind: fs.ModeDir}}
		if kind := info.Mode().Type(); kind != fs.ModeDir {
			entry.stamp = stamp{kind &^ fs.ModeDir, info.Size(), info.ModTime().UnixNano(), info.ModTime().UnixNano()}
		}
		entries = append(entries, entry)
	}
	return entries, err
}
