package redact

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf16"

	"relay/internal/wire"
)

// Go's encoding/json escapes for HTML, and PHP's escapes slashes.
var furtherEscapes = []*strings.Replacer{
	strings.NewReplacer(),
	strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`),
	strings.NewReplacer("/", `\/`),
}

// Spellings returns the secrets, each also as programs write it in JSON and in a URL.
func Spellings(secrets []string) (all []string) {
	for _, secret := range secrets {
		all = append(all, secret, url.QueryEscape(secret), strings.ReplaceAll(url.QueryEscape(secret), "+", "%20"))
		quoted := wire.Marshal(secret)
		inJSON := string(quoted[1 : len(quoted)-1])
		for _, spelt := range []string{inJSON, asASCII(inJSON, `\u%04x`), asASCII(inJSON, `\u%04X`)} {
			for _, escapes := range furtherEscapes {
				all = append(all, escapes.Replace(spelt))
			}
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func asASCII(s, escape string) string {
	var ascii strings.Builder
	for _, unit := range utf16.Encode([]rune(s)) {
		if unit < 0x7f {
			ascii.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&ascii, escape, unit)
		}
	}
	return ascii.String()
}
