package redact

import (
	"math/rand/v2"
	"strings"
	"testing"
)

// A small alphabet makes secrets overlap, nest and repeat.
func TestSplitsDoNotChangeWhatIsMasked(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(length int) string {
		letters := make([]byte, length)
		for i := range letters {
			letters[i] = "xyz"[random.IntN(3)]
		}
		return string(letters)
	}
	for range 5000 {
		secrets, input := []string{word(5), word(3), word(2)}, word(random.IntN(60))
		// Longest first, which is how the standard replacer breaks ties.
		want := strings.NewReplacer(secrets[0], Mask, secrets[1], Mask, secrets[2], Mask).Replace(input)
		var got strings.Builder
		w := NewWriter(&got, secrets)
		for rest := input; rest != ""; {
			n := 1 + random.IntN(min(len(rest), 7))
			_, _ = w.Write([]byte(rest[:n]))
			rest = rest[n:]
		}
		w.Flush()
		if got.String() != want || String(input, secrets) != want {
			t.Fatalf("secrets %q in %q: got %q, want %q", secrets, input, got.String(), want)
		}
	}
}
