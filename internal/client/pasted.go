package client

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"relay/caller/api"
	"relay/internal/wire"
)

const wholeLinkHint = "copy the whole link, from http to its last character, or the whole message that it came in"

// FindLink returns the one link in whatever a chat or mail program made of it.
// Its errors never repeat the text, which may hold a key.
func FindLink(pasted string) (wire.Link, error) {
	lines := plainLines(pasted)
	found := linksIn(lines)
	// A key may itself start with 3D, so only the outcome tells whether this is quoted-printable.
	decoded := plainLines(decodeEscapes(patterns().quotedPrintable, strings.ReplaceAll(lines, "=\n", "")))
	if strings.Contains(lines, "=3D") || strings.Contains(joined(decoded), "%3D") {
		if other := linksIn(decoded); other.isLikelierThan(found) {
			found, lines = other, decoded
		}
	}
	// Some programs join wrapped lines with a space. Before the #, that could pass other words off as the host.
	if at := patterns().fragment.FindStringIndex(lines); at != nil && (len(found.links) == 0 || len(found.links) == 1 && found.links[0].Pin == "") {
		if other := linksIn(plainLines(lines[:at[0]] + strings.ReplaceAll(lines[at[0]:], " ", "\n"))); other.regular > 0 {
			found = other
		}
	}
	switch {
	case len(found.links) == 1:
		return found.links[0], nil
	case len(found.links) > 1:
		return wire.Link{}, api.UsageError.Errorf("there are %d different links", len(found.links)).WithHint("give relay login one at a time")
	case found.failure != nil:
		return wire.Link{}, found.failure
	case patterns().scheme.MatchString(lines):
		return wire.Link{}, api.UsageError.Errorf("the link has no key, so it may have been cut short").WithHint(wholeLinkHint)
	}
	return wire.Link{}, api.UsageError.Errorf("stdin has no link with a key").WithHint("pipe in, or paste, the whole link that relay invite printed")
}

func cutShort(how string) error {
	return api.InvalidTarget.Errorf("the link was cut short: %s", how).WithHint(wholeLinkHint)
}

type linkPatterns struct {
	scheme, fragment, keyField, pinField, anyField, danglingField, key, pin *regexp.Regexp

	ampersand, delimiter, markdownEscape, quotedPrintable, percent *regexp.Regexp
	encoded, tracking, proofpoint2, proofpointEscape, proofpoint3  *regexp.Regexp
}

// patterns allow a line break after any character, wherever they have a ~.
var patterns = sync.OnceValue(func() linkPatterns {
	compile := func(pattern string) *regexp.Regexp {
		return regexp.MustCompile(strings.ReplaceAll(pattern, "~", `\n?`))
	}
	const (
		http, key, pin = `(?i:h~t~t~p~(?:s~)?)`, `k~e~y~`, `p~i~n~`
		field, octet   = `(?:` + key + `|` + pin + `)`, `~([0-9A-Fa-f]~[0-9A-Fa-f])`
		wordEnd        = `(?:[^0-9A-Za-z]|$)`
	)
	return linkPatterns{
		scheme:        compile(http + `:~/~/`),
		fragment:      compile(`#~` + field + `=`),
		keyField:      compile(`^~[#&]~` + key + `=~([^ #&<>"'|()\[\]` + "`" + `\x{2010}-\x{303f}«»]*)`),
		pinField:      compile(`^~[#&]~` + pin + `=`),
		anyField:      compile(`^~&(?:~[a-z])+~=`),
		danglingField: compile(`^~&(?:~p(?:~i(?:~n)?)?)?` + wordEnd),
		key:           compile(`^((?:r~e~l~a~y~` + key + `_)?(?:~[A-Z2-7]){` + strconv.Itoa(wire.IssuedKeyLength) + `})(?:[^-+%0-9A-Za-z]|$)`),
		pin:           compile(`^((?:~[0-9A-Fa-f]){64})` + wordEnd),

		ampersand:        compile(`&(?:~a~m~p~;|~#~3~8~;)+|\\~u~0~0~2~6`),
		delimiter:        compile(`&~(?:l~t|g~t|q~u~o~t)~;`),
		markdownEscape:   compile(`\\~([_#&=.:-])`),
		quotedPrintable:  compile(`=([0-9A-F]{2})`),
		percent:          compile(`%` + octet),
		encoded:          compile(http + `[^ &]*(?:%~(?:2~5~)*2~3~` + field + `|#~` + field + `%)[^ &]*`),
		tracking:         compile(`\?(?:(?:utm_[a-z]+|fbclid|gclid)=[^&]*&?)+$`),
		proofpoint2:      compile(http + `-~3~A~_~_[^ &]*`),
		proofpointEscape: compile(`-` + octet),
		proofpoint3:      compile(`(/~)\*(~` + field + `=)`),
	}
})

// plainLines drops what is invisible, empty lines, and the quoting and space around each line.
func plainLines(pasted string) string {
	pasted = strings.Map(func(r rune) rune {
		switch {
		case r == '\r' || r == '\n' || r == '\u2028' || r == '\u2029':
			return '\n'
		case unicode.IsSpace(r):
			return ' '
		case unicode.In(r, unicode.Cf, unicode.Cc, unicode.Variation_Selector):
			return -1
		}
		return r
	}, strings.NewReplacer("\x1b[200~", "", "\x1b[201~", "", "<wbr>", "").Replace(pasted))
	var lines []string
	for line := range strings.SplitSeq(pasted, "\n") {
		if line = strings.TrimRight(strings.TrimLeft(line, "> │"), " │"); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

func joined(lines string) string { return strings.ReplaceAll(lines, "\n", "") }

// decodeEscapes decodes a sign that is followed by two hexadecimal digits.
func decodeEscapes(escape *regexp.Regexp, text string) string {
	return escape.ReplaceAllStringFunc(text, func(match string) string {
		octet, _ := url.PathUnescape("%" + joined(match)[1:])
		return octet
	})
}

// unwrap undoes the escapes of HTML, JSON, URLs and Markdown, and those of services that
// put a link inside their own. It reads them, and never visits them.
func unwrap(lines string) string {
	p := patterns()
	lines = p.markdownEscape.ReplaceAllString(p.ampersand.ReplaceAllString(lines, "&"), "$1")
	lines = p.delimiter.ReplaceAllString(lines, `"`)
	const deepest = 3
	for range deepest {
		lines = p.proofpoint2.ReplaceAllStringFunc(lines, func(link string) string {
			return decodeEscapes(p.proofpointEscape, strings.ReplaceAll(link, "_", "/"))
		})
		lines = p.encoded.ReplaceAllStringFunc(lines, func(link string) string { return decodeEscapes(p.percent, link) })
	}
	return p.proofpoint3.ReplaceAllString(lines, "$1#$2")
}

// findings are the different links in a text.
type findings struct {
	links []wire.Link
	// regular counts those met whose key has the shape that relay gives it.
	regular int
	// failure is what was wrong with the first one that could not be read.
	failure error
}

func (f findings) isLikelierThan(other findings) bool {
	if len(other.links) == 0 || f.regular > other.regular {
		return true
	}
	return f.regular > 0 && f.regular == other.regular && len(f.links) <= len(other.links)
}

func linksIn(lines string) (found findings) {
	lines = unwrap(lines)
	from := 0
	for _, at := range patterns().fragment.FindAllStringIndex(lines, -1) {
		link, err := linkAround(lines[from:at[0]], lines[at[0]:])
		if from = at[1]; err == nil {
			found.add(link)
		} else if found.failure == nil {
			found.failure = err
		}
	}
	return found
}

// add counts a link once, though it comes at several addresses, or also as a shortened label.
func (f *findings) add(link wire.Link) {
	if patterns().key.MatchString(link.Key) {
		f.regular++
	}
	covers := func(whole, part wire.Link) bool {
		return strings.HasPrefix(whole.Key, part.Key) && strings.HasPrefix(whole.Pin, part.Pin)
	}
	if !slices.ContainsFunc(f.links, func(known wire.Link) bool { return covers(known, link) }) {
		f.links = append(slices.DeleteFunc(f.links, func(known wire.Link) bool { return covers(link, known) }), link)
	}
}

// linkAround reads the link whose # lies between before and rest.
func linkAround(before, rest string) (wire.Link, error) {
	p := patterns()
	var address string
	if starts := p.scheme.FindAllStringIndex(before, -1); starts != nil {
		address = p.tracking.ReplaceAllString(joined(before[starts[len(starts)-1][0]:]), "")
	}
	if address == "" || strings.ContainsAny(address, ` <>"|`) {
		return wire.Link{}, cutShort("its start is missing")
	}
	var fields []string
	for range 2 {
		if field := p.pinField.FindString(rest); field != "" {
			pin := p.pin.FindStringSubmatch(rest[len(field):])
			if pin == nil {
				return wire.Link{}, cutShort("its pin does not have 64 digits")
			}
			fields, rest = append(fields, "pin="+joined(pin[1])), rest[len(field)+len(pin[1]):]
		} else if field := p.keyField.FindStringSubmatch(rest); field != nil {
			start := len(field[0]) - len(field[1])
			key := keyAt(field[1], p.pinField.MatchString(rest[len(field[0]):]))
			if rest = rest[start+len(key):]; isPartOfKey(joined(key)) {
				return wire.Link{}, cutShort("its key is not whole")
			} else if !p.anyField.MatchString(rest) && p.danglingField.MatchString(rest) {
				return wire.Link{}, cutShort("its pin is missing")
			}
			fields = append(fields, "key="+joined(key))
		}
	}
	return wire.ParseLink(address + "#" + strings.Join(fields, "&"))
}

// keyAt returns the key that a word starts with. Only the shape of a key, or a
// pin after it, can tell its second line from the next line of a message.
func keyAt(word string, pinFollows bool) string {
	if pinFollows {
		return word
	} else if regular := patterns().key.FindStringSubmatch(word); regular != nil {
		return regular[1]
	}
	line, _, _ := strings.Cut(word, "\n")
	return strings.TrimRight(line, ".,;:")
}

func isPartOfKey(key string) bool {
	random, issued := strings.CutPrefix(key, wire.IssuedKeyPrefix)
	return len(key) < wire.MinKeyLength || issued && len(random) < wire.IssuedKeyLength
}
