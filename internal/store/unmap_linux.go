package store

import (
	"go.etcd.io/bbolt"
	"golang.org/x/sys/unix"
)

// unmapPages takes the file's pages out of resident memory. They stay readable, from the page cache.
func unmapPages(tx *bbolt.Tx) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, tx.DB().Info().Data, uintptr(tx.Size()), unix.MADV_DONTNEED)
}
