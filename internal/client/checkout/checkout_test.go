package checkout_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"relay/internal/client/checkout"
	"relay/internal/test/testkit"
)

const seed = `git init -q .; seq 1 40 >a; seq 101 140 >b; mkdir d; seq 201 240 >d/c; printf '\0one' >bin; echo secret >.gitignore; git add -A; git commit -qm one`

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", `put() { sed "$2" "$1" >.new; cat .new >"$1"; rm .new; }; `+script)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, &stderr)
	}
	return string(out)
}

func repository(t *testing.T, script string) string {
	t.Helper()
	testkit.Need(t, "git")
	for _, role := range []string{"AUTHOR", "COMMITTER"} {
		t.Setenv("GIT_"+role+"_NAME", "Ann")
		t.Setenv("GIT_"+role+"_EMAIL", "ann@example.com")
	}
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	dir := t.TempDir()
	sh(t, dir, seed+"\n"+script)
	return dir
}

// turn edits an agent's checkout, and returns all that differs from its HEAD.
func turn(t *testing.T, dir, script string) []byte {
	t.Helper()
	return []byte(sh(t, dir, script+"\ngit add -A; git diff --cached --binary --full-index -M HEAD"))
}

// state describes every file, folder and link but .git.
func state(t *testing.T, dir string) string {
	t.Helper()
	return sh(t, dir, `find . -name .git -prune -o -type l -print -exec readlink {} \; -o -type d -print -o -perm -100 -exec echo x {} \; -exec cksum {} \; -o -exec cksum {} \; | sort`)
}

func open(t *testing.T, dir string) *checkout.Checkout {
	t.Helper()
	opened, err := checkout.Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	return opened
}

func TestApply(t *testing.T) {
	const everything = `put a s/^5$/five/; mv b moved; chmod +x d/c; printf '\0two' >bin; ln -s a link; mkdir -p n/e; echo new >'n/e/w é'; : >empty`
	for name, c := range map[string]struct {
		// ahead is a commit that only the publisher has. mine comes after the first patch.
		ahead, first, mine, second string
	}{
		"every kind":              {second: everything},
		"every kind, undone":      {first: everything, second: "git reset -q --hard"},
		"edits near the patch":    {mine: `put a s/^7$/mine/; echo x >other`, second: `put a s/^5$/five/`},
		"a rename of my edit":     {mine: `put b s/^110$/mine/`, second: `put b s/^130$/x/; mv b z`},
		"file and folder swap":    {second: `rm -r d a; echo f >d; mkdir a; echo g >a/g`},
		"the same line again":     {first: `put a s/^5$/five/`, mine: `put a s/^30$/mine/`, second: `put a s/^five$/FIVE/`},
		"half reverted":           {first: `put a 's/^5$/five/;s/^20$/twenty/'`, mine: `put a s/^30$/mine/`, second: `put a s/^twenty$/20/`},
		"a new file, edited":      {first: `seq 1 20 >n`, mine: `echo mine >>n`, second: `put n s/^2$/two/`},
		"my edit of their line":   {first: `put a s/^5$/five/`, mine: `put a s/^20$/mine/`, second: `put b s/^105$/x/`},
		"renamed twice":           {first: `mv b y`, second: `mv y z`},
		"behind the publisher":    {ahead: `put a s/^40$/forty/`, first: `put a s/^5$/five/`, second: `put a s/^five$/FIVE/`},
		"a deleted file restored": {first: `rm b`, second: `git checkout -q HEAD b; echo z >>b`},
	} {
		for _, way := range []string{"relay", "git apply", "git commit"} {
			if c.first == "" && way != "relay" {
				continue
			}
			t.Run(name+"/"+way, func(t *testing.T) {
				agent, own := repository(t, c.ahead+"\ngit commit -qam two --allow-empty"), repository(t, "")
				want := repository(t, strings.Join([]string{c.first, "git add -A", c.mine, c.second}, "\n"))
				first := checkout.Patch{Content: turn(t, agent, c.first), Applied: way == "relay"}
				if first.Applied {
					if _, err := open(t, own).Apply(t.Context(), first.Content, nil); err != nil {
						t.Fatal(err)
					}
				} else {
					path := filepath.Join(t.TempDir(), "patch")
					_ = os.WriteFile(path, first.Content, 0o600)
					if sh(t, own, "git apply "+path); way == "git commit" {
						sh(t, own, "git add -A; git commit -qm applied")
					}
				}
				index := sh(t, own, c.mine+"\ncksum .git/index")
				second, others := turn(t, agent, c.second), []checkout.Patch{first}
				for again := range 2 {
					changed, err := open(t, own).Apply(t.Context(), second, others)
					if err != nil || (len(changed) == 0) != (again == 1) {
						t.Fatalf("time %d: changed %q: %v", again+1, changed, err)
					}
					if got, want := state(t, own), state(t, want); got != want {
						t.Fatalf("time %d: got\n%s\nwant\n%s", again+1, got, want)
					}
					others = append(others, checkout.Patch{Content: second, Applied: true})
				}
				if sh(t, own, "cksum .git/index") != index {
					t.Error("the index changed")
				}
			})
		}
	}
}

func creating(name, mode, line string) string {
	return fmt.Sprintf("diff --git a/%[1]s b/%[1]s\nnew file mode %s\n--- /dev/null\n+++ b/%[1]s\n@@ -0,0 +1 @@\n+%[3]s\n\\ No newline at end of file\n", name, mode, line)
}

func TestAPatchThatCannotBeAppliedChangesNothing(t *testing.T) {
	outside := t.TempDir()
	file := func(name string) string { return creating(name, "100755", "x") }
	harmless := string(turn(t, repository(t, ""), `put a s/^5$/five/; rm d/c; echo 1 >0`))
	for _, c := range []struct{ mine, patch, want string }{
		{`put a s/^5$/mine/`, "", "conflicts with your version of a"},
		{`echo mine >>d/c`, "", "conflicts with your version of d/c"},
		{`echo mine >z`, file("z"), "conflicts with your version of z"},
		{`mkdir z; echo mine >z/z`, file("z"), "conflicts with what you have at z"},
		{"", file(".git/hooks/x"), "git's own"},
		{"", file("d/.GiT./config"), "git's own"},
		{"", file("GIT~1/config"), "git's own"},
		{"", file(".g\u200cit/config"), `".g\u200cit/config"`},
		{"", file("../x"), "inside the checkout"},
		{"ln -s " + outside + " z", file("z/x"), "symbolic link"},
		{"ln -s .git z", file("z/x"), "symbolic link"},
		{"", creating("z", "120000", outside) + file("z/x"), "conflicts"},
		{"git init -q z", file("z/x"), "another repository"},
		{"", creating("z", "160000", "Subproject commit "+strings.Repeat("1", 40)), "submodule"},
		{"", file("z/.Claude/settings.json"), "agent's settings"},
		{"git config core.hooksPath z/hooks", file("z/hooks/pre-commit"), "hooks folder"},
		{"git config core.hooksPath z/hooks", creating("z", "120000", "d"), "hooks folder"},
		{"ln -s d .claude", file("d/settings.json"), "agent's settings"},
		{"mkdir -p .git/hooks; ln -s ../../z .git/hooks/pre-commit", file("z"), "hooks folder"},
		{"git config include.path ../shared", file("shared"), "git's configuration"},
		{"git config filter.f.smudge false", creating(".gitattributes", "100644", "* filter=f"), "filter=f"},
		{"", "--- /dev/null\n+++ b/z\n@@ -0,0 +1 @@\n+x\n", "not one that git diff writes"},
	} {
		own := repository(t, c.mine)
		before := state(t, own)
		_, err := open(t, own).Apply(t.Context(), []byte(harmless+c.patch), nil)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s\n%swant %q, got %v", c.mine, c.patch, c.want, err)
		}
		if after := state(t, own); after != before || state(t, outside) != ".\n" {
			t.Errorf("%s\n%sleft\n%s", c.mine, c.patch, after)
		}
	}
}

func TestApplyKeepsLineEndingsAndRunsNoProgram(t *testing.T) {
	own := repository(t, `git config core.autocrlf true; rm a; git checkout -q a; put a s/^30/mine/; chmod 600 a
		echo '* filter=f merge=f' >.gitattributes
		printf '#!/bin/sh\ntouch "%s/ran"\n' "$PWD" >.git/hooks/post-index-change; chmod +x .git/hooks/post-index-change
		for key in filter.f.clean filter.f.smudge merge.f.driver core.fsmonitor; do git config $key "$PWD/.git/hooks/post-index-change"; done`)
	if _, err := open(t, own).Apply(t.Context(), turn(t, repository(t, ""), `put a s/^5$/five/`), nil); err != nil {
		t.Fatal(err)
	}
	if got := sh(t, own, `test ! -e ran; grep '[a-z]' a; find a -perm 600`); got != "five\r\nmine\r\na\n" {
		t.Errorf("got %q", got)
	}
}

func TestChanges(t *testing.T) {
	const work = `git branch base; put a s/^5$/five/; git commit -qam two; mv b z; echo s >staged; git add staged; printf '\0new' >d/new; `
	own := repository(t, work+`echo key >secret; git init -q inner; git config diff.noprefix true; git config color.ui always`)
	index, from := sh(t, own, "cksum .git/index"), open(t, filepath.Join(own, "d"))
	base, err := from.Base(t.Context(), "base")
	if err != nil {
		t.Fatal(err)
	}
	changes, err := from.Changes(t.Context(), base)
	if err != nil || !slices.Equal(changes.Files, []string{"a", "b", "d/new", "staged", "z"}) || !slices.Equal(changes.LeftOut, []string{"inner/"}) {
		t.Fatalf("sent %q, left out %q: %v", changes.Files, changes.LeftOut, err)
	}
	if sh(t, own, "cksum .git/index") != index {
		t.Error("the index changed")
	}
	agent := repository(t, "")
	if _, err := open(t, agent).Apply(t.Context(), changes.Patch, nil); err != nil || state(t, agent) != state(t, repository(t, work)) {
		t.Fatalf("the changes do not rebuild the checkout: %v", err)
	}
	if _, err := from.Base(t.Context(), "--all"); err == nil {
		t.Error("an option passed for a commit")
	}
}

func TestNamesAreOnlyText(t *testing.T) {
	if got := checkout.Names([]string{"é.go", "a\nb\x1b[2J", "a, b"}); got != `é.go, "a\nb\x1b[2J", "a, b"` {
		t.Errorf("got %s", got)
	}
}
