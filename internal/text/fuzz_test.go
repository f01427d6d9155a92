package text_test

import (
	"testing"

	"relay/internal/text"
)

func FuzzParseDuration(f *testing.F) {
	for _, seed := range []string{"90", " 1h30m", "0.5d", "-1", "NaN", "1e300"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, written string) {
		if d, err := text.ParseDuration(written); err == nil {
			if again, err := text.ParseDuration(d.String()); d < 0 || err != nil || again != d {
				t.Errorf("%q became %v, then %v, %v", written, d, again, err)
			}
		}
	})
}
