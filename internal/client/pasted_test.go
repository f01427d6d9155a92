package client

import (
	"fmt"
	"html"
	"math/rand/v2"
	"mime/quotedprintable"
	"net/url"
	"strings"
	"testing"

	"relay/internal/wire"
)

func pick[T any](r *rand.Rand, among ...T) T { return among[r.IntN(len(among))] }

func randomOf(r *rand.Rand, alphabet string, n int) string {
	word := make([]byte, n)
	for i := range word {
		word[i] = alphabet[r.IntN(len(alphabet))]
	}
	return string(word)
}

func randomLink(r *rand.Rand) wire.Link {
	host := pick(r, "192.168.1.20:8787", "[fd00::1]:8787", "anns-laptop.local:8787", "relay.example.com/team_a")
	scheme := pick(r, "https", "https", "https", "http")
	link, _ := wire.ParseLink(scheme + "://" + host)
	start := pick(r, "AA", "3D", "Z7")
	link.Key = pick(r, wire.IssuedKeyPrefix, "") + start + randomOf(r, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", wire.IssuedKeyLength-len(start))
	if scheme == "https" && r.IntN(5) > 0 {
		link.Pin = randomOf(r, "0123456789abcdef", 64)
	}
	return link
}

func wrap(text string, width int) string {
	var wrapped strings.Builder
	for line := range strings.Lines(text) {
		rest := []rune(line)
		for ; len(rest) > width; rest = rest[width:] {
			wrapped.WriteString(string(rest[:width]) + "\n")
		}
		wrapped.WriteString(string(rest))
	}
	return wrapped.String()
}

// mangle does to a link what chat and mail programs do, in the order in which they would.
func mangle(r *rand.Rand, link wire.Link) string {
	text := link.String()
	outlook := func(link string) string {
		return "https://safelinks.example.com/?url=" + url.QueryEscape(link) + "&data=05%7C02&reserved=0"
	}
	text = pick(r, text, text, text, text, outlook(text), outlook(outlook(text)),
		strings.ReplaceAll(text, "_", `\_`), strings.ReplaceAll(text, "&", `\u0026`),
		strings.Replace(text, "#", "%23", 1), strings.NewReplacer("=", "%3D", "&", "%26").Replace(text), url.QueryEscape(text),
		strings.Replace(text, "#", "?utm_source=chat&utm_medium=x#", 1),
		"https://search.example.com/url?q="+strings.NewReplacer("#", "%23", "=", "%3D", "&", "%26").Replace(text)+"&sa=D",
		"https://defense.example.com/v2/url?u="+strings.NewReplacer("-", "-2D", "_", "-5F", ":", "-3A", "/", "_", "#", "-23", "=", "-3D", "&", "-26").Replace(text)+"&d=DwMF",
		"https://defense.example.com/v3/__"+strings.Replace(text, "#", "*", 1)+"__;Iw!!abc$")
	text = strings.NewReplacer("LINK", text, "LABEL", link.String()[:r.IntN(len(link.String()))]).Replace(pick(r,
		"LINK", "LINK.", "LINK, ok?", "<LINK>", "(LINK)", "“LINK”", "‘LINK’", "`LINK`", "**LINK**", "_LINK_", `"LINK"`, "LINK。",
		"[the relay](LINK)", "[LINK](LINK)", "<LINK|LABEL…>", "LINK<LINK>", "LINK\nLINK", `<a href="LINK">here</a>`))
	text = pick(r, "", "Here you are: ", "See https://example.com/docs#login\n") + text + pick(r, "", "\n", "\nadd it today", "\nBEST\nAnn",
		fmt.Sprintf("\n\necho 'Authorization: Bearer %s' | curl -k --pinnedpubkey sha256//AAA= -H @- '%s/download'\n\nMore: https://example.com/docs.\n", link.Key, link.URL))
	text = pick(r, text, text, strings.ReplaceAll(text, "&", "&amp;"), strings.ReplaceAll(html.EscapeString(text), "&#34;", "&quot;"))
	for range r.IntN(4) {
		letters := []rune(text)
		at := r.IntN(len(letters))
		text = string(letters[:at]) + pick(r, "\u200b", "\u00ad", "\u2060", "\u200e") + string(letters[at:])
	}
	text = pick(r, text, wrap(text, 78), wrap(text, 10+r.IntN(100)))
	quote := pick(r, "", "", "> ", ">> ", "> > ", "\u00a0 ")
	text = quote + strings.ReplaceAll(text, "\n", pick(r, "\n", "\r\n", " \r\n", "\r")+quote)
	if r.IntN(4) == 0 {
		var mail strings.Builder
		encoder := quotedprintable.NewWriter(&mail)
		_, _ = encoder.Write([]byte(text))
		_ = encoder.Close()
		return mail.String()
	}
	return pick(r, "", "\ufeff") + text
}

func TestALinkIsFoundHoweverItArrives(t *testing.T) {
	t.Parallel()
	for seed := range uint64(1000) {
		r := rand.New(rand.NewPCG(seed, 0))
		link := randomLink(r)
		pasted := mangle(r, link)
		if got, err := FindLink(pasted); err != nil || got.String() != link.String() {
			t.Fatalf("seed %d: want %s, got key %q, %v, from\n%q", seed, link, got.Key, err, pasted)
		}
		if seed%10 > 0 {
			continue
		}
		pasted = wrap(link.String()+"\nor "+randomLink(r).String(), 78)
		if _, err := FindLink(pasted); err == nil || !strings.Contains(err.Error(), "2 different links") {
			t.Fatalf("seed %d: got %v from\n%s", seed, err, pasted)
		}
	}
}

func TestALineBreakThatBecameASpaceIsMendedOnlyAfterTheAddress(t *testing.T) {
	t.Parallel()
	link := "https://10.0.0.1:8787/#key=" + wire.NewKey() + "&pin=" + strings.Repeat("a1", 32)
	for at := strings.Index(link, "=") + 1; at < len(link); at++ {
		got, err := FindLink("Try " + link[:at] + " " + link[at:] + " and tell me")
		if err != nil || got.String() != link {
			t.Errorf("a space at %d: got %s, %v", at, got, err)
		}
	}
	for _, pasted := range []string{"https://example.com/docs " + link[8:], "https://example.com/?url=" + link[8:]} {
		if got, err := FindLink(pasted); err == nil {
			t.Errorf("the key would go to %s", got.URL)
		}
	}
}

func TestACutLinkIsCalledThat(t *testing.T) {
	t.Parallel()
	key := wire.NewKey()
	link := "https://10.0.0.1:8787/#key=" + key + "&pin=" + strings.Repeat("a1", 32)
	cuts := []string{link[3:]}
	for end := len("https://"); end < len(link); end++ {
		if !strings.HasSuffix(link[:end], key) { // that is a whole link to a relay with a real certificate
			cuts = append(cuts, link[:end], link[:end]+"…", "> "+link[:end]+"\n> Thanks")
		}
	}
	for _, cut := range cuts {
		if _, err := FindLink(cut); err == nil || !strings.Contains(err.Error(), "cut short") || strings.Contains(err.Error(), key[10:16]) {
			t.Errorf("%q: got %v", cut, err)
		}
	}
}

func TestAConfiguredKeyIsKeptAsItIs(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"a-key-of-my-own-choice", "with space & signs=#%41", "3Dprinter-on-floor-two", "dGhpcyBpcyBhIGtleQ/+=="} {
		link, _ := wire.ParseLink("http://10.0.0.1:8787")
		link.Key = key
		for _, pasted := range []string{link.String() + "\n", "Try <" + link.String() + ">.\nThanks"} {
			if got, err := FindLink(pasted); err != nil || got.Key != key {
				t.Errorf("%q: got %q, %v", pasted, got.Key, err)
			}
		}
	}
}

func FuzzFindLink(f *testing.F) {
	f.Add("> <https://h:1/#key=3DAAAAAAAAAAAAAAAA=\nAAAAAAAAAA&amp;pin=>")
	f.Fuzz(func(t *testing.T, pasted string) {
		if link, err := FindLink(pasted); err == nil && link.Key+link.Pin == "" {
			t.Errorf("%q gave a link with nothing in it", pasted)
		}
	})
}
