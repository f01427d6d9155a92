//go:build !linux

package store

import "go.etcd.io/bbolt"

// unmapPages leaves it to the system, which takes clean pages back when it needs them.
func unmapPages(*bbolt.Tx) {}
