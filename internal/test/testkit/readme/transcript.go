package readme

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

var (
	introducedBlock = regexp.MustCompile("(?m)^(.*)\n\n```(\\w*)\n((?s:.*?))^```$")
	promptLine      = regexp.MustCompile(`^(\w+)\$ (.*)`)
	saveAs          = regexp.MustCompile("as `([^`]+)`:$")
	port            = regexp.MustCompile(`(\d\.\d+):\d{4,5}\b`)
	blanks          = regexp.MustCompile(`[ \t]+`)
)

// step is a command that someone types, and what the page says that it prints.
type step struct{ who, command, shown string }

// stepsOf reads a page's console blocks, whose prompts say who types: "teammate$ relay login".
// A block after "... as `FILE`:" is a file that "you" save.
func stepsOf(t testing.TB, path string) (steps []step) {
	t.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	unread := strings.Count(string(page), "```console")
	for _, block := range introducedBlock.FindAllStringSubmatch(string(page), -1) {
		introduction, language, body := block[1], block[2], block[3]
		if file := saveAs.FindStringSubmatch(introduction); file != nil {
			steps = append(steps, step{who: "you", command: "cat >" + file[1] + " <<'EOF'\n" + body + "EOF"})
		} else if language == "console" {
			steps = append(steps, typedIn(t, body)...)
			unread--
		}
	}
	if len(steps) == 0 || unread > 0 {
		t.Fatalf("%s needs console blocks, each after a line of text and an empty one", path)
	}
	return steps
}

func typedIn(t testing.TB, block string) (steps []step) {
	t.Helper()
	for line := range strings.Lines(block) {
		if typed := promptLine.FindStringSubmatch(line); typed != nil {
			steps = append(steps, step{who: typed[1], command: typed[2]})
		} else if len(steps) > 0 {
			steps[len(steps)-1].shown += line
		} else {
			t.Fatalf("a console block starts with no prompt: %s", line)
		}
	}
	return steps
}

// matches reports whether printed is what a page shows. There, "..." is any text within a line,
// or alone on its line, any number of lines. Ports, spacing and empty lines may differ.
func matches(shown, printed string) bool {
	var pattern strings.Builder
	for line := range strings.Lines(normalized(shown)) {
		if line == "...\n" {
			pattern.WriteString(`(?:.*\n)*`)
		} else {
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, `.+`))
		}
	}
	return regexp.MustCompile(`\A` + pattern.String() + `\z`).MatchString(normalized(printed))
}

func normalized(text string) string {
	var lines strings.Builder
	for line := range strings.Lines(port.ReplaceAllString(text, "$1:PORT")) {
		if line = strings.TrimSpace(line); line != "" {
			lines.WriteString(blanks.ReplaceAllString(line, " ") + "\n")
		}
	}
	return lines.String()
}
