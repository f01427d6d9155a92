package process

import (
	"errors"
	"log/slog"
)

type early struct{}

// Pool is not offered on Windows.
type Pool struct{ Runner }

// NewPool fails, as nothing here could hold stdin open if relay were killed.
func NewPool(Runner, *Guardian, *slog.Logger) (*Pool, error) {
	return nil, errors.New("--prestart needs Linux or macOS: leave it out")
}

// Close does nothing.
func (*Pool) Close() {}
