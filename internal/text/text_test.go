package text_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"relay/internal/test/testkit"
	"relay/internal/text"
)

var mixedWidths = rapid.StringOf(rapid.RuneFrom([]rune("aé語😀")))

func TestCutsKeepEveryWholeCharacterThatFits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := mixedWidths.Draw(t, "s")
		limit := rapid.IntRange(0, len(s)+1).Draw(t, "limit")
		head, tail := []rune(s), []rune(s)
		for len(string(head)) > limit {
			head = head[:len(head)-1]
		}
		for len(string(tail)) > limit {
			tail = tail[1:]
		}
		if h, l := text.Head(s, limit), text.Tail(s, limit); h != string(head) || l != string(tail) {
			t.Fatalf("head %q, tail %q", h, l)
		}
	})
}

func TestCutsOfBinaryDataLoseLessThanACharacter(t *testing.T) {
	data := slices.Repeat([]byte{0x80}, 100)
	for _, cut := range [][]byte{text.Head(data, 50), text.Tail(data, 50)} {
		if len(cut) > 50 || len(cut) <= 50-utf8.UTFMax {
			t.Errorf("kept %d bytes", len(cut))
		}
	}
}

func TestTailBufferIgnoresHowWritesAreSplit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := strings.Repeat(mixedWidths.Draw(t, "s"), 5)
		buffer := text.TailBuffer{Limit: rapid.IntRange(utf8.UTFMax, 20).Draw(t, "limit")}
		for chunk := range slices.Chunk([]byte(s), rapid.IntRange(1, 50).Draw(t, "chunk")) {
			if n, err := buffer.Write(chunk); n != len(chunk) || err != nil {
				t.Fatalf("wrote %d of %d bytes: %v", n, len(chunk), err)
			}
		}
		if buffer.String() != text.Tail(s, buffer.Limit) || buffer.Total != int64(len(s)) {
			t.Fatalf("kept %q of %d bytes", buffer.String(), buffer.Total)
		}
	})
}

func TestPrintable(t *testing.T) {
	if got := text.Printable("é\t\x1b[2J\u009b\x07\x9b\r\n"); got != "é\t\ufffd[2J\ufffd\ufffd\ufffd\n" {
		t.Errorf("got %q", got)
	}
}

func TestReadFileHonoursByteOrderMarks(t *testing.T) {
	path := filepath.Join(t.TempDir(), "saved")
	for _, saved := range []string{"aé", "\ufeffaé", "\xff\xfea\x00\xe9\x00", "\xfe\xff\x00a\x00\xe9"} {
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := text.ReadFile(path); got != "aé" || err != nil {
			t.Errorf("%q read as %q, %v", saved, got, err)
		}
	}
}

func TestShellWordSurvivesAShell(t *testing.T) {
	for _, word := range []string{"", "plain", "two words", "it's", `a"$HOME"\b`, "*", "~", "#a", "a\nb", "http://[::1]:80/a"} {
		got, err := exec.Command(testkit.Need(t, "sh"), "-c", "set -- "+text.ShellWord(word)+`; printf %s "$#:$1"`).Output()
		if string(got) != "1:"+word || err != nil {
			t.Errorf("%q read as %q, %v", word, got, err)
		}
	}
}

func TestParseDuration(t *testing.T) {
	for s, want := range map[string]time.Duration{
		"0": 0, "90": 90 * time.Second, "0.5": time.Second / 2, " 90s ": 90 * time.Second, "1h30m": 90 * time.Minute, "1.5d": 36 * time.Hour,
	} {
		if got, err := text.ParseDuration(s); got != want || err != nil {
			t.Errorf("%q read as %v, %v", s, got, err)
		}
	}
	for _, s := range []string{"", "d", "soon", "-1", "-1s", "-1d", "NaN", "Inf", "1e30", "999999d", "1sd"} {
		if got, err := text.ParseDuration(s); err == nil {
			t.Errorf("%q read as %v", s, got)
		}
	}
}
