//go:build !linux

package sandbox

import (
	"errors"

	"relay/internal/exec/process"
)

// New fails, as only Linux has Landlock.
func New(Config, process.Command) (runner process.Runner, warnings []string, err error) {
	return nil, nil, errors.New("--sandbox needs Linux: leave it out, or publish from a Linux container or virtual machine")
}
