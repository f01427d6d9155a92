package main_test

import (
	"strings"
	"testing"

	"relay/internal/test/testkit"
)

func TestLoginOnATerminalEndsAfterAPaste(t *testing.T) {
	t.Parallel()
	link := testkit.Serve(t, "--tls", "--state-dir", t.TempDir(), "cat").Invite(t, "ann").URL
	for name, c := range map[string]struct {
		keys, want string
		exit       int
	}{
		"typed":   {link + "x\x7f\r", "Saved", 0},
		"message": {"Hello,\r\r" + link[:78] + "\r" + link[78:] + "\r\ra last line with no end", "Saved", 0},
		"cut":     {link[:78] + "\r", "cut short", 1},
		"Ctrl-C":  {"ht\x03", "", 130},
		"Ctrl-D":  {"\x04", "no link", 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			terminal := testkit.StartOnTerminal(t, testkit.Command(t, "login"))
			testkit.Eventually(t, "it asks", func() bool { return strings.Contains(terminal.Screen.String(), "Paste") })
			terminal.Type(t, c.keys)
			if got := terminal.Wait(t); got.Code != c.exit || !strings.Contains(got.Stderr, c.want) || strings.Contains(got.Stderr, testkit.LinkKey(link)) {
				t.Errorf("got %+v", got)
			}
		})
	}
}
