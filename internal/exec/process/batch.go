package process

import (
	"fmt"
	"path/filepath"
	"strings"
	"unicode"
)

// isBatchFile reports whether Windows would hand this program to cmd.exe. It ignores dots and spaces at the end of a name.
func isBatchFile(path string) bool {
	extension := strings.ToLower(filepath.Ext(strings.TrimRight(path, ". ")))
	return extension == ".cmd" || extension == ".bat"
}

// batchLine returns the command line on which cmd.exe runs a batch file, and takes no argument for its own syntax.
// The switches overrule the registry: no AutoRun, extensions for batchWord, and no !NAME!.
func batchLine(path string, args []string) (string, error) {
	words := []string{batchWord(path)}
	for i, arg := range args {
		if strings.ContainsAny(arg, "\r\n\x00\x1a") {
			return "", fmt.Errorf("%s is a batch file, and cmd.exe cannot pass it argument %d, which has a line break or an end-of-file mark: remove that, or publish the program that the file starts", filepath.Base(path), i+1)
		}
		words = append(words, batchWord(arg))
	}
	return `cmd.exe /d /e:on /v:off /s /c "` + strings.Join(words, " ") + `"`, nil
}

// batchWord quotes a word both for cmd.exe and for a C program that the batch file passes it to.
func batchWord(word string) string {
	needsQuotes := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(`-_./\:`, r)
	}
	if word != "" && !strings.ContainsFunc(word, needsQuotes) {
		return word // so that a script's `if %1==--flag` works
	}
	var quoted strings.Builder
	backslashes := 0
	for _, r := range word {
		switch r {
		case '"': // doubled, since \" would end the quotes for cmd.exe
			quoted.WriteString(strings.Repeat(`\`, backslashes) + `""`)
		case '%': // followed by an empty slice of %cd%, so that it starts no variable's name
			quoted.WriteString("%%cd:~,%")
		default:
			quoted.WriteRune(r)
		}
		if backslashes++; r != '\\' {
			backslashes = 0
		}
	}
	return `"` + quoted.String() + strings.Repeat(`\`, backslashes) + `"`
}
