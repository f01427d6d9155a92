package markdown

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

// outline writes each element as tag(content).
func outline(nodes []Node) (out string) {
	for _, n := range nodes {
		inside := n.Text + outline(n.Children)
		if n.Checked != nil {
			inside = fmt.Sprint(*n.Checked, " ", inside)
		}
		if out += inside; n.Tag != "" {
			out = strings.TrimSuffix(out, inside) + strings.TrimSpace(n.Tag+" "+n.Href+n.Language) + "(" + inside + ")"
		}
	}
	return out
}

func TestParse(t *testing.T) {
	for source, want := range map[string]string{
		"# A *b* **c** ~~d~~ `<e>`":                  "h1(A em(b) strong(c) del(d) code(<e>))",
		"a &amp; b\r\nc":                             "p(a & bbr()c)",
		"see [x][d]\n\n[d]: https://example.test/":   "p(see a https://example.test/(x))",
		"- [x] done\n- [ ] open":                     "ul(li(true p(done))li(false p(open)))",
		"1. do\n   ```make\n   a:\n   \tcc\n   ```":  "ol(li(p(do)pre make(a:\n\tcc\n)))",
		"<script>x</script>\n\nb <i a=\"&lt;\">c":    "p(<script>x</script>)p(b <i a=\"&lt;\">c)",
		"[a](javascript:alert(1)) [b](/src/a.go:4)":  "p(a (javascript:alert(1)) b (/src/a.go:4))",
		"![chart](http://example.test/c.png)":        "p(a http://example.test/c.png([image: chart]))",
		"| a | b |\n|---|---|\n| `1\\|2` | 3 |":      "table(thead(tr(th(a)th(b)))tbody(tr(td(code(1|2))td(3))))",
		"at https://example.test/a_b, <x@example.t>": "p(at a https://example.test/a_b(https://example.test/a_b), a mailto:x@example.t(x@example.t))",
	} {
		if nodes, err := Parse([]byte(source)); err != nil || outline(nodes) != want {
			t.Errorf("%q: got %q, %v; want %q", source, outline(nodes), err, want)
		}
	}
}

func TestTextThatWouldBlowUpIsRefused(t *testing.T) {
	for name, source := range map[string]string{
		"one long link, used often":  "[a]: https://example.test/" + strings.Repeat("x", 100_000) + "\n\n" + strings.Repeat("[a] ", 5000),
		"short rows of a wide table": strings.Repeat("|a", 5000) + "\n" + strings.Repeat("|-", 5000) + "\n" + strings.Repeat("x\n", 50_000),
		"deep quotes":                strings.Repeat("> ", 1000) + "x",
		"open brackets":              strings.Repeat("[", MaxBytes),
	} {
		if _, err := Parse([]byte(source)); !errors.Is(err, ErrTooComplex) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("[a](http://b) ![c](d) <e> | f |\n|-|")
	f.Fuzz(func(t *testing.T, source string) {
		nodes, _ := Parse([]byte(source))
		for ; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Children...) {
			if href := strings.ToLower(nodes[0].Href); href != "" && !strings.HasPrefix(href, "http") && !strings.HasPrefix(href, "mailto:") {
				t.Errorf("a link leads to %q", href)
			}
		}
	})
}
