//go:build unix

package workspace

import (
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const clockTick = 11 * time.Millisecond

func readFolder(path string) ([]dirEntry, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	folder := os.NewFile(uintptr(fd), path)
	defer folder.Close()
	names, err := folder.Readdirnames(0)
	entries := make([]dirEntry, 0, len(names))
	var stat unix.Stat_t
	for _, name := range names {
		if err := unix.Fstatat(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err == unix.ENOENT {
			continue
		} else if err != nil {
			return nil, &fs.PathError{Op: "stat", Path: path, Err: err}
		}
		entry := dirEntry{name, stamp{size: stat.Size, modified: stat.Mtim.Nano(), changed: stat.Ctim.Nano()}}
		switch stat.Mode & unix.S_IFMT {
		case unix.S_IFREG:
		case unix.S_IFDIR:
			entry.stamp = stamp{kind: fs.ModeDir}
		case unix.S_IFLNK:
			entry.kind = fs.ModeSymlink
		default:
			entry.kind = fs.ModeIrregular
		}
		entries = append(entries, entry)
	}
	return entries, err
}
