package readme

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"relay/internal/test/testkit"
)

// bannerTimeout is how long a serving relay has to finish what the page shows.
const bannerTimeout = 10 * time.Second

var (
	erasedLine  = regexp.MustCompile(`[^\n]*\r\x1b\[K`)
	controlCode = regexp.MustCompile(`\x1b\[[0-9;?]*[a-zA-Z]|\r`)
	errorCode   = regexp.MustCompile(`\[[A-Z_]+\]`)
	link        = regexp.MustCompile(`https?://[^\s"]+#key=[^\s"]+`)
)

// Shell prepares a script for the person that a prompt names, at home and with relay on PATH.
type Shell func(who, script string) *exec.Cmd

// Play types a page's console blocks on terminals, in order, and checks what each command prints.
//
// A person's cd and export last. `relay serve` stays running, and `relay login` gets a link pasted.
// A command marked "# waits" goes on while others type. KEY stands for the key that a relay has
// generated. Only a command shown with relay's [ERROR_CODE] may fail.
// links are those that the page takes its reader to have already.
func Play(t testing.TB, path string, shell Shell, links ...string) {
	t.Helper()
	p := player{t: t, path: path, shell: shell, settings: map[string]string{}, waiting: map[string]func(){}, printed: links}
	for _, s := range stepsOf(t, path) {
		p.play(s)
	}
	for _, finish := range p.waiting {
		finish()
	}
}

type player struct {
	t     testing.TB
	path  string
	shell Shell
	// settings has each person's cd and export lines so far.
	settings map[string]string
	// waiting has what finishes each person's "# waits" command.
	waiting map[string]func()
	// printed has every line from every terminal, the latest last.
	printed []string
}

func (p *player) play(s step) {
	if finish := p.waiting[s.who]; finish != nil {
		delete(p.waiting, s.who)
		finish()
	}
	command := strings.Replace(s.command, " KEY ", " "+p.generatedKey()+" ", 1)
	terminal := testkit.StartOnTerminal(p.t, p.shell(s.who, p.settings[s.who]+command))
	switch {
	case strings.HasPrefix(command, "cd "), strings.HasPrefix(command, "export "):
		p.settings[s.who] += command + "\n"
	case strings.HasPrefix(command, "relay login"):
		p.awaitText(terminal, "Paste")
		terminal.Type(p.t, p.linkFor(s.who)+"\r")
	case strings.HasPrefix(command, "relay serve"):
		p.awaitText(terminal, "Serving")
		for began := time.Now(); !matches(s.shown, screenOf(terminal)) && time.Since(began) < bannerTimeout; {
			time.Sleep(10 * time.Millisecond)
		}
		p.compare(s, terminal)
		return
	case strings.Contains(command, "# waits"):
		p.waiting[s.who] = func() { p.finish(s, terminal) }
		return
	}
	p.finish(s, terminal)
}

func (p *player) awaitText(terminal *testkit.Terminal, text string) {
	testkit.Eventually(p.t, "the terminal shows "+text, func() bool {
		return terminal.Exited() || strings.Contains(screenOf(terminal), text)
	})
}

func (p *player) finish(s step, terminal *testkit.Terminal) {
	code := terminal.Wait(p.t).Code
	p.compare(s, terminal)
	if errorCode.MatchString(s.shown) != (code != 0) {
		p.t.Fatalf("%s: %s$ %s\nexits with %d", p.path, s.who, s.command, code)
	}
}

func (p *player) compare(s step, terminal *testkit.Terminal) {
	screen := screenOf(terminal)
	p.printed = append(p.printed, strings.Split(screen, "\n")...)
	if !matches(s.shown, screen) {
		p.t.Errorf("%s: %s$ %s\n-- the page shows:\n%s-- it prints:\n%s", p.path, s.who, s.command, s.shown, screen)
	}
}

// screenOf is the text that a person is left looking at.
func screenOf(terminal *testkit.Terminal) string {
	return controlCode.ReplaceAllString(erasedLine.ReplaceAllString(terminal.Screen.String(), ""), "")
}

func (p *player) generatedKey() string {
	for _, line := range slices.Backward(p.printed) {
		if key, found := strings.CutPrefix(line, "Generated access key: "); found {
			return key
		}
	}
	return "KEY"
}

// linkFor returns the latest link that was printed beside "WHO", as a room's are, or else the latest of all.
func (p *player) linkFor(who string) string {
	for _, label := range []string{`"` + strings.ToUpper(who) + `"`, ""} {
		for _, line := range slices.Backward(p.printed) {
			if found := link.FindString(line); found != "" && strings.Contains(line, label) {
				return found
			}
		}
	}
	p.t.Fatalf("%s: no link has been printed for %s to paste", p.path, who)
	return ""
}
