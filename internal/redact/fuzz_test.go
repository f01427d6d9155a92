package redact_test

import (
	"slices"
	"strings"
	"testing"

	"relay/internal/redact"
)

func FuzzSplitWrites(f *testing.F) {
	f.Add("a secsecret b relaykey_ABCDEFGHIJKLMNOPQRSTUVWXYZ c", "secret", uint8(3))
	f.Add("aaaa", "aa", uint8(0))
	f.Fuzz(func(t *testing.T, text, secret string, step uint8) {
		if secret == "" {
			return
		}
		var masked strings.Builder
		w := redact.NewWriter(&masked, []string{secret})
		for piece := range slices.Chunk([]byte(text), int(step)+1) {
			_, _ = w.Write(piece)
		}
		w.Flush()
		if whole := redact.String(text, []string{secret}); masked.String() != whole {
			t.Errorf("in pieces %q, whole %q", masked.String(), whole)
		}
	})
}
