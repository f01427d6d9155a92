package process

import (
	"errors"
)

type early struct{}

func (*early) unclaimed() bool { return false }

// Pool is not offered on Windows.
type Pool struct{ Runner }

// NewPool fails, as nothing here could hold stdin open if relay were killed.
func NewPool(Runner, *Guardian, func(Death)) (*Pool, error) {
	return nil, errors.New("--prestart needs Linux or macOS: leave it out")
}

// Fill does nothing.
func (*Pool) Fill() {}

// Close does nothing.
func (*Pool) Close() {}
