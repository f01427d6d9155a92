package text

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// ParseDuration reads a duration as people write it: 90s, 10m, 1h30m, 30d, or
// a bare number of seconds.
func ParseDuration(s string) (time.Duration, error) {
	const century = 100 * 365 * 24 * time.Hour
	number, inDays := strings.CutSuffix(strings.TrimSpace(s), "d")
	unit := time.Second
	if inDays {
		unit = 24 * time.Hour
	}
	if n, err := strconv.ParseFloat(number, 64); err == nil && n >= 0 && n <= float64(century/unit) {
		return time.Duration(n * float64(unit)), nil
	}
	if d, err := time.ParseDuration(strings.TrimSpace(s)); err == nil && d >= 0 && d <= century {
		return d, nil
	}
	return 0, fmt.Errorf("%q is not a duration: write seconds (90), or a number and a unit (90s, 10m, 2h, 30d)", s)
}
