// Package text cuts, cleans and reads text that came from users.
package text

import (
	"io"
	"os"
	"strings"
	"unicode/utf8"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Head returns at most the first limit bytes, without splitting a character.
func Head[T ~string | ~[]byte](s T, limit int) T {
	if len(s) <= limit {
		return s
	}
	end := limit
	for end > 0 && limit-end < utf8.UTFMax-1 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end]
}

// Tail returns at most the last limit bytes, without splitting a character.
func Tail[T ~string | ~[]byte](s T, limit int) T {
	if len(s) <= limit {
		return s
	}
	s = s[len(s)-limit:]
	for skipped := 0; len(s) > 0 && skipped < utf8.UTFMax-1 && !utf8.RuneStart(s[0]); skipped++ {
		s = s[1:]
	}
	return s
}

// WholeCharacters returns b without a character that has only begun at its end.
func WholeCharacters(b []byte) []byte {
	for start := len(b) - 1; start >= max(0, len(b)-utf8.UTFMax+1); start-- {
		if utf8.RuneStart(b[start]) && !utf8.FullRune(b[start:]) {
			return b[:start]
		}
	}
	return b
}

// ReadFile reads a text file as UTF-8, whatever byte order mark it was saved with.
func ReadFile(path string) (string, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	return string(DecodeBytes(saved)), nil
}

// DecodeBytes is ReadFile for bytes. Without a mark, they stay as they are.
func DecodeBytes(saved []byte) []byte {
	decoded, _, _ := transform.Bytes(textunicode.BOMOverride(transform.Nop), saved) // what is broken is replaced, never an error
	return decoded
}

// Decode is ReadFile for a stream.
func Decode(saved io.Reader) io.Reader {
	return transform.NewReader(saved, textunicode.BOMOverride(transform.Nop))
}

// ShellWord quotes s, if it needs it, so that a POSIX shell reads it as one word.
func ShellWord(s string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./:@=+,"
	if s != "" && strings.Trim(s, plain) == "" {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
