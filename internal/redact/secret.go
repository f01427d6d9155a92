package redact

import (
	"bytes"

	"relay/internal/wire"
)

// secret is fixed text, followed by as many characters of base32 as tail says.
type secret struct {
	text []byte
	tail int
}

var issuedKey = secret{[]byte(wire.IssuedKeyPrefix), wire.IssuedKeyLength}

func (s secret) size() int { return len(s.text) + s.tail }

// begunBy reports whether data, which is no longer than the secret, is its start.
func (s secret) begunBy(data []byte) bool {
	fixed := min(len(data), len(s.text))
	return bytes.HasPrefix(s.text, data[:fixed]) && len(bytes.Trim(data[fixed:], "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567")) == 0
}

// index returns where the secret next occurs, or len(data).
func (s secret) index(data []byte, from int) int {
	for {
		at := bytes.Index(data[from:], s.text)
		if from += at; at < 0 || from+s.size() > len(data) {
			return len(data)
		} else if s.begunBy(data[from : from+s.size()]) {
			return from
		}
		from++
	}
}
