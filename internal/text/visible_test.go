package text

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestTerminalFilterKeepsColoursAndShowsTheRestWhereverItIsCut(t *testing.T) {
	for answer, want := range map[string]string{
		"\x1b[01;31m\x1b[Kred\x1b[m":          "\x1b[01;31m\x1b[Kred\x1b[m\x1b[0m",
		"10%\r50%\r\n":                        "10%\r50%\r\n",
		"\x1b]52;c;aGk=\a":                    "\ufffd]52;c;aGk=\ufffd",
		"\x1b[2J\x1b[6n\x1b[>4;2m\u009b":      "\ufffd[2J\ufffd[6n\ufffd[>4;2m\ufffd",
		"a\u202eb\U000e0041\u200b":            "a<U+202E>b<U+E0041><U+200B>",
		"👩\u200d💻 ❤\ufe0f\u200d🔥 می\u200cروم": "👩\u200d💻 ❤\ufe0f\u200d🔥 می\u200cروم",
		"é\u200d\u200c\ufe01":                 "é\u200d<U+200C><U+FE01>",
		"\xff\x9b end\x1b[3":                  "\ufffd\ufffd end\ufffd[3",
		"\x1b[" + strings.Repeat("1", 99):     "\ufffd[" + strings.Repeat("1", 99),
	} {
		for cut := range len(answer) {
			var filter TerminalFilter
			got := string(filter.Filter([]byte(answer[:cut]))) + string(filter.Filter([]byte(answer[cut:]))) + string(filter.Flush())
			if got != want {
				t.Errorf("%q cut at %d gave %q, want %q", answer, cut, got, want)
			}
		}
	}
}

func TestVisibleJSONKeepsTheValue(t *testing.T) {
	const value = "é\u202e\U000e0041\u009b\x7f\n"
	document, _ := json.Marshal(value)
	shown := VisibleJSON(document)
	var back string
	if err := json.Unmarshal(shown, &back); err != nil || back != value || string(shown) != `"é\u202e\udb40\udc41\u009b\u007f\n"` {
		t.Errorf("got %s, which reads as %q (%v)", shown, back, err)
	}
}
