package wire

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"relay/caller/api"
)

// MinKeyLength is the shortest access key, in characters.
const MinKeyLength = 16

// A key that relay issues is IssuedKeyPrefix and IssuedKeyLength characters of
// base32. The shape lets it be masked although only its hash is kept.
const (
	IssuedKeyPrefix = "relaykey_"
	IssuedKeyLength = 26
)

// NewKey issues a key.
func NewKey() string { return IssuedKeyPrefix + rand.Text()[:IssuedKeyLength] }

// CheckKey refuses a key that is easy to guess or cannot travel in a header.
func CheckKey(key string) error {
	if length := utf8.RuneCountInString(key); length < MinKeyLength {
		return fmt.Errorf("the access key is too short: it has %d characters and needs at least %d", length, MinKeyLength)
	}
	if strings.ContainsFunc(key, unicode.IsControl) || key != strings.TrimSpace(key) {
		return fmt.Errorf("the access key has a line break, a control character or space around it: it must be one line of at least %d characters", MinKeyLength)
	}
	return nil
}

// CheckName refuses a name that could not stand in a URL, a file name or a
// variable as it is.
func CheckName(what, name string) error {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	if name == "" || len(name) > 64 || name[0] == '-' || strings.Trim(name, plain) != "" {
		return api.InvalidRequest.Errorf("%.80q cannot be the name of a %s", name, what).WithHint("use up to 64 letters, digits, - and _, and do not start with -")
	}
	return nil
}

// PlainName makes a name that CheckName takes.
func PlainName(name string) string {
	words := strings.FieldsFunc(name, func(r rune) bool { return CheckName("", "x"+string(r)) != nil })
	plain := strings.Join(words, "-")
	return cmp.Or(strings.Trim(plain[:min(len(plain), 40)], "-"), "relay")
}
