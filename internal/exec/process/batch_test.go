package process

import (
	"strings"
	"testing"
)

// .ci/try-windows gives such lines to a cmd.exe.
func TestBatchArgumentsStayInsideQuotes(t *testing.T) {
	t.Parallel()
	for arg, want := range map[string]string{
		"--flag":  `--flag`,
		"":        `""`,
		"a&b":     `"a&b"`,
		`a"&b`:    `"a""&b"`,
		`a\"|b`:   `"a\\""|b"`,
		`C:\a b\`: `"C:\a b\\"`,
		"%OS%":    `"%%cd:~,%OS%%cd:~,%"`,
	} {
		line, err := batchLine(`C:\a&b\run.cmd`, []string{arg})
		if want = `cmd.exe /d /e:on /v:off /s /c ""C:\a&b\run.cmd" ` + want + `"`; err != nil || line != want {
			t.Errorf("%q: got %s, %v; want %s", arg, line, err, want)
		}
	}
	for _, arg := range []string{"a\nb", "a\rb", "a\x1ab"} {
		if _, err := batchLine("run.cmd", []string{"first", arg}); err == nil || !strings.Contains(err.Error(), "argument 2") {
			t.Errorf("%q: got %v", arg, err)
		}
	}
}

func TestBatchFilesAreKnownByAnySpelling(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]bool{"a.cmd": true, "A.BAT": true, "a.cmd. .": true, "a.cmd.exe": false, "cmd": false} {
		if isBatchFile(name) != want {
			t.Errorf("isBatchFile(%q) is not %v", name, want)
		}
	}
}
