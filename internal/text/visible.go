package text

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

const (
	escape = '\x1b'
	// maxStyleBytes fits two colours of 24 bits and several attributes.
	maxStyleBytes = 64
)

// Printable replaces what a terminal would obey, keeping line ends and tabs,
// and spells out what it would hide, as in <U+202E>.
func Printable(s string) string {
	var shown []byte
	var previous rune
	for _, r := range s {
		if r != '\r' {
			shown, previous = appendVisible(shown, previous, r), r
		}
	}
	return string(shown)
}

func appendVisible(shown []byte, previous, r rune) []byte {
	switch {
	case r != '\n' && r != '\t' && unicode.IsControl(r):
		r = unicode.ReplacementChar
	case isInvisible(r) && !shapesText(previous, r):
		return fmt.Appendf(shown, "<%U>", r)
	}
	return utf8.AppendRune(shown, r)
}

func isInvisible(r rune) bool {
	return r >= utf8.RuneSelf && unicode.In(r, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// shapesText spares the joiners and selectors that emoji and many scripts are
// written with. A row of them could carry a hidden message, so only one counts.
func shapesText(previous, r rune) bool {
	const joiner, emojiStyle = '\u200d', '\ufe0f'
	switch {
	case r == joiner && previous == emojiStyle, r == emojiStyle && strings.ContainsRune("0123456789#*", previous):
		return true
	case previous < utf8.RuneSelf || isInvisible(previous):
		return false
	}
	return strings.ContainsRune("\u200c\u200d\u200e\u200f\ufe0e\ufe0f", r)
}

// VisibleJSON escapes what a terminal would obey or hide. The value stays the same.
func VisibleJSON(document []byte) []byte {
	shown := make([]byte, 0, len(document))
	for _, r := range string(document) {
		if !isInvisible(r) && (r < ' ' || !unicode.IsControl(r)) {
			shown = utf8.AppendRune(shown, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			shown = fmt.Appendf(shown, `\u%04x`, unit)
		}
	}
	return shown
}

// TerminalFilter is Printable for an answer that comes in pieces. It lets
// colours through, and the redrawing of a line that progress bars do.
type TerminalFilter struct {
	// held is the start of a character or a style, which the next piece may complete.
	held     []byte
	previous rune
	styled   bool
}

// Filter returns what can be shown so far.
func (f *TerminalFilter) Filter(piece []byte) (shown []byte) {
	rest := append(f.held, piece...) //nolint:gocritic // held is set again below
	for len(rest) > 0 && utf8.FullRune(rest) {
		r, size := utf8.DecodeRune(rest)
		style, unfinished := leadingStyle(rest)
		if unfinished {
			break
		}
		switch {
		case style != nil:
			shown, size, f.styled = append(shown, style...), len(style), true
		case r == '\r':
			shown = append(shown, '\r')
		default:
			shown = appendVisible(shown, f.previous, r)
		}
		rest, f.previous = rest[size:], r
	}
	f.held = bytes.Clone(rest)
	return shown
}

// Flush returns what was held back, and ends any colour that the answer left on.
func (f *TerminalFilter) Flush() []byte {
	shown := []byte(Printable(string(f.held)))
	if f.styled {
		shown = append(shown, "\x1b[0m"...)
	}
	*f = TerminalFilter{}
	return shown
}

// leadingStyle returns the sequence at the start of b, if it sets colours or erases within the line.
func leadingStyle(b []byte) (style []byte, unfinished bool) {
	if b[0] != escape {
		return nil, false
	}
	for i := 1; i < min(len(b), maxStyleBytes); i++ {
		switch c := b[i]; {
		case i == 1 && c == '[', i > 1 && (c >= '0' && c <= '9' || c == ';' || c == ':'):
		case i > 1 && (c == 'm' || c == 'K'):
			return b[:i+1], false
		default:
			return nil, false
		}
	}
	return nil, len(b) < maxStyleBytes
}
