package everyday_test

import (
	"os/exec"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/readme"
)

// clones gives the publisher and a teammate a clone each of one repository.
const clones = `git init -qb main src/shop
printf 'package shop\n\nconst tries = 1\n' >src/shop/retry.go
git -C src/shop add .
git -C src/shop -c user.name=dev -c user.email=dev@example.com commit -qm "Take payments"
git clone -q src/shop teammate/src/shop`

func TestTheManualPrintsWhatItShows(t *testing.T) {
	t.Parallel()
	for name, page := range map[string]string{
		"README": "README.md",
		"agent":  "docs/guides/share-an-agent.md",
		"script": "docs/guides/share-a-script.md",
		"room":   "docs/guides/work-in-a-room.md",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			testkit.Need(t, "jq")
			s := newSession(t, "bin")
			must(t, exec.Command("cp", "testdata/codex", s.bin).Run())
			s.logIn()
			s.sh(clones)
			readme.Play(t, "../../../../"+page, s.shellOf)
		})
	}
}

// shellOf gives "you" the session's home, and everyone else a home of their own.
func (s *session) shellOf(who, script string) *exec.Cmd {
	home := ""
	if who != "you" {
		home = "mkdir -p " + who + "; cd " + who + "; HOME=$PWD\n"
	}
	return s.command("export USER=dev GIT_PAGER=cat\n" + home + script)
}
