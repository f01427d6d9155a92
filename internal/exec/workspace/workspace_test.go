//go:build unix

package workspace

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"relay/caller/api"
	"relay/internal/engine"
	"relay/internal/exec/process"
	"relay/internal/wire"
)

var testEnv = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@b", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@b"}

// bench is a repository that is published with sh as its command.
type bench struct {
	*testing.T
	*Executor
	repo string
}

func shell(t *testing.T, dir, script string) string {
	t.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Env = dir, testEnv
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

func newRepo(t *testing.T, script string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("git is not installed")
	}
	t.Parallel()
	repo := t.TempDir()
	shell(t, repo, "git init -q -b main; mkdir sub; seq 20 >a; echo b >sub/b; echo '*.ign' >.gitignore\n"+script+"\ngit add -A; git commit -qm one")
	return repo
}

func sh(args ...string) process.Command {
	return process.Command{Path: "/bin/sh", Args: append([]string{"sh", "-e"}, args...), Env: testEnv}
}

func publish(t *testing.T, dir string, config Config) *bench {
	t.Helper()
	source, err := Find(t.Context(), dir, "")
	if err != nil {
		t.Fatal(err)
	}
	config.Source, config.Dir, config.Log = source, t.TempDir(), slog.New(slog.NewTextHandler(t.Output(), nil))
	config.MaxCheckouts, config.MaxPatchBytes = max(1, config.MaxCheckouts), 10000
	if config.ReadOnly == nil {
		config.ReadOnly = func() bool { return false }
	}
	b := &bench{T: t, Executor: &Executor{config: config}, repo: source.Top}
	b.restart()
	return b
}

func (b *bench) restart() {
	var err error
	if b.Executor, err = New(b.config, engine.Plain{Command: sh()}); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(b.Close)
}

// talk is a conversation, as the engine would keep it.
type talk struct {
	*bench
	id, saved, base, changesFile string
	fork                         bool
	patch, notes                 string
	changes                      api.Changes
}

func (b *bench) talk() *talk { return &talk{bench: b, id: wire.NewID("conv_", "")} }

func (c *talk) try(script string) (string, error) {
	var output bytes.Buffer
	patch := ""
	job := &engine.Job{
		RunID: wire.NewID("run_", ""), ConversationID: c.id, Saved: c.saved, Base: c.base, ChangesFile: c.changesFile,
		Input: []byte(script), Output: &output, Stderr: c.Output(), Progress: func(string) {}, Began: func(_, _ string) {},
		Attach: func(_, path string) error {
			content, err := os.ReadFile(path)
			patch = string(content)
			return err
		},
	}
	if c.fork {
		job.Branched = func() {}
	}
	err := c.Execute(context.Background(), job)
	if err == nil {
		c.saved, c.patch, c.notes, c.changes, c.base, c.changesFile, c.fork = job.Saved, patch, job.Notes, *job.Changes, "", "", false
	}
	return strings.Join(strings.Fields(output.String()), " "), err
}

func (c *talk) say(script string) string {
	c.Helper()
	output, err := c.try(script)
	if err != nil {
		c.Fatalf("%s: %v", script, err)
	}
	return output
}

func (c *talk) expect(script, want string) {
	c.Helper()
	if got := c.say(script); got != want {
		c.Errorf("%s: got %q, want %q", script, got, want)
	}
}

func (c *talk) expectFailure(script string, want error) {
	c.Helper()
	if _, err := c.try(script); err == nil || want != nil && !errors.Is(err, want) {
		c.Errorf("%s: got %v, want the failure %v", script, err, want)
	}
}

// withChanges starts from what script does to a clone.
func (b *bench) withChanges(script string) *talk {
	c, clone := b.talk(), b.TempDir()
	c.changesFile = filepath.Join(b.TempDir(), "patch")
	c.base = shell(b.T, clone, "git clone -q "+b.repo+" .\n"+script+"\ngit add -Af; git diff --cached --binary --full-index >"+c.changesFile+"; git rev-parse HEAD")
	return c
}

// applied returns what script prints in a clone that has the patch.
func (c *talk) applied(script string) string {
	c.Helper()
	patch := filepath.Join(c.TempDir(), "patch")
	if err := os.WriteFile(patch, []byte(c.patch), 0o600); err != nil {
		c.Fatal(err)
	}
	return strings.Join(strings.Fields(shell(c.T, c.TempDir(), "git clone -q "+c.repo+" .; git apply "+patch+"\n"+script)), " ")
}

const everything = `find . -name .git -prune -o -print | sort; find . -name .git -prune -o -type f -print | sort | xargs cksum; find . -name .git -prune -o -type f -perm -100 -print`

func TestPatchHasAllThatTheConversationChanged(t *testing.T) {
	c := publish(t, newRepo(t, ""), Config{}).talk()
	c.say(`mv a moved; printf '\0\1' >binary; chmod +x sub/b; git add -A; git commit -qm mine; echo x >x.ign`)
	c.expect(`ln -s moved link; rm x.ign; mv sub was; echo file >sub; echo 1 >':odd*'; git log --format=%s`, "mine one")
	if got, want := c.applied(everything), c.say(everything); got != want || c.changes != (api.Changes{Files: 6, Insertions: 3}) {
		t.Errorf("got %s, want %s; %+v", got, want, c.changes)
	}
	if c.say(`rm -r link binary sub was :odd*; git checkout -q HEAD~ .; rm moved`); c.patch != "" || c.changes.Files != 0 {
		t.Errorf("all was undone, yet the patch is %s", c.patch)
	}
}

func TestFailedTurnIsUndone(t *testing.T) {
	c := publish(t, newRepo(t, ""), Config{}).talk()
	const look = everything + "; git log --format=%s"
	c.say("echo 1 >new; echo kept >kept.ign; git add new; git commit -qm two")
	before := c.say(look)
	c.expectFailure("rm -r sub; ln -s /nowhere sub; echo 2 >new; chmod +x a; mkdir -p x/y; echo 1 >z.ign; git commit -qam three; false", nil)
	c.expect(look, before)
	c.expectFailure("seq 10000 >large", api.OutputTooLarge)
	c.expect(look, before)
	c.expectFailure("echo spoiled >kept.ign; false", nil)
	c.expect("cat new kept.ign || true", "1")
}

func TestSetupStaysOutOfThePatchAndCheckoutsAreRebuilt(t *testing.T) {
	b := publish(t, newRepo(t, ""), Config{Setup: sh("-c", "test ! -e theirs; echo setup >>a; echo made >made")})
	c := b.withChanges("echo theirs >theirs")
	path := c.say("echo more >>made; { echo first; cat a; } >b; mv b a; pwd")
	if got := c.applied("head -1 a; tail -1 a; ls"); got != "first 20 a sub" || !strings.Contains(c.notes, `added "theirs"`) {
		t.Errorf("the patch gives %q, and the notes are %q", got, c.notes)
	}
	fork := b.talk()
	fork.saved, fork.fork = c.saved, true
	fork.expect("head -1 a; cat theirs; echo 1 >forked", "first theirs")
	if kept := namesIn(b.pool.top("")); len(kept) != 1 {
		t.Errorf("there are %d checkouts, over the limit of 1", len(kept))
	}
	c.expect("pwd; head -1 a; tail -1 a; ls; touch x.ign", path+" first setup a made sub theirs")
	b.restart()
	c.expect("ls x.ign", "x.ign")
	b.Forget(c.id)
	fork.expect("cat theirs forked", "theirs 1")
	b.Prune(func(string) bool { return false })
	if left := append(namesIn(b.pool.top("")), namesIn(b.folder(""))...); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestTurnThatWasNotStoredIsForgotten(t *testing.T) {
	c := publish(t, newRepo(t, ""), Config{}).talk()
	c.say("echo 1 >n")
	stored := c.saved
	c.say("echo 2 >n")
	c.saved = stored
	c.expect("cat n", "1")
}

func TestConversationStaysOnItsCommit(t *testing.T) {
	b := publish(t, newRepo(t, ""), Config{MaxCheckouts: 1})
	c := b.talk()
	old := c.say("git rev-parse HEAD")
	shell(t, b.repo, "git commit -q --amend -m rewritten; git checkout -qb other; git commit -q --allow-empty -m secret")
	b.talk().expect("git log --all --format=%s; git cat-file -e "+old+" || echo gone; git branch --show-current", "rewritten gone main")
	c.expect("git log --format=%s", "one")
	for _, base := range []string{old, shell(t, b.repo, "git rev-parse HEAD"), "main"} {
		request := &engine.Request{}
		request.Base = base
		if err := b.Prepare(request); !errors.Is(err, api.BaseUnknown) {
			t.Errorf("base %s: %v", base, err)
		}
	}
}

func TestNothingThatRunsAProgramReachesTheNextTurn(t *testing.T) {
	c := publish(t, newRepo(t, ""), Config{}).talk()
	c.say(`git config core.fsmonitor 'touch ran'; mkdir .git/hooks; touch .git/hooks/pre-commit .git/commondir; git init -q sub || mkdir sub/.git; echo 1 >sub/new; mkfifo sub/.gitignore`)
	c.expect(`git status -s; ls -A sub; ls .git`, "?? sub/new b new HEAD config index info objects refs")
	outside := t.TempDir()
	c.say("rm -rf .git; ln -s " + outside + " .git")
	if c.expect("git status -s", "?? sub/new"); len(namesIn(outside)) > 0 {
		t.Errorf("written through a link: %v", namesIn(outside))
	}
}

func TestSettingsAreThePublishers(t *testing.T) {
	repo := newRepo(t, "mkdir real; echo wide >real/settings; ln -s real .agent")
	shell(t, repo, "echo narrow >real/settings; git commit -qam two")
	b := publish(t, repo, Config{SettingsPaths: []string{".agent"}, Setup: sh("-c", "grep -q narrow .agent/settings")})
	c := b.withChanges("git checkout -q HEAD~; echo 1 >real/theirs; mkdir sub/.AGENT; echo 1 >sub/.AGENT/x")
	const look, want = "cat .agent/settings; ls real; find sub -type f", "narrow settings sub/b"
	c.expect(look, want)
	c.say("echo 1 >real/local.ign; rm .agent; mkdir .agent; echo wide >.agent/settings")
	if c.expect(look, want); !strings.Contains(c.patch, "+wide") {
		t.Errorf("the caller should see the change in %q", c.patch)
	}
}

func TestBadChangesAreRefused(t *testing.T) {
	b := publish(t, filepath.Join(newRepo(t, ""), "sub"), Config{})
	b.withChanges("ln -s ../a sub/fine").expect("ls", "b fine")
	for script, want := range map[string]api.Code{
		"ln -s ../outside link":                     api.InvalidRequest,
		"ln -s . here; ln -s here/.. link":          api.InvalidRequest,
		"ln -s .git/config link":                    api.InvalidRequest,
		"mv sub other; ln -s other sub":             api.ExecutionFailed,
		"mkdir sub/refs; touch sub/HEAD sub/refs/x": api.ExecutionFailed,
	} {
		b.withChanges(script).expectFailure(": "+script, want)
	}
	for _, name := range []string{"../x", ".git/hooks/x"} {
		c := b.withChanges("")
		shell(t, b.repo, "printf 'diff --git a/"+name+" b/"+name+"\\nnew file mode 100755\\n--- /dev/null\\n+++ b/"+name+"\\n@@ -0,0 +1 @@\\n+x\\n' >"+c.changesFile)
		c.expectFailure(": "+name, api.InvalidRequest)
	}
}

func TestReadOnlyRunsShareACheckout(t *testing.T) {
	b := publish(t, newRepo(t, ""), Config{MaxCheckouts: 4, ReadOnly: func() bool { return true }})
	path := b.talk().say("pwd")
	(&talk{bench: b}).expect("pwd", path)
	if b.withChanges("echo 1 >new").say("pwd") == path {
		t.Error("a caller's changes went into the shared checkout")
	}
}

func TestUnusualRepositoriesAreNamed(t *testing.T) {
	repo, shallow := newRepo(t, "echo '*.bin filter=lfs' >.gitattributes"), t.TempDir()
	shell(t, repo, "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module; git commit -qm two; git clone -q --depth 1 file://$PWD "+shallow)
	b := publish(t, shallow, Config{})
	b.talk().expect("git log --format=%s; ls module", "two")
	caveats := strings.Join(b.config.Source.Caveats(t.Context()), "\n")
	for _, want := range []string{"shallow", "submodules", "LFS"} {
		if !strings.Contains(caveats, want) {
			t.Errorf("%q does not name %s", caveats, want)
		}
	}
	empty := t.TempDir()
	shell(t, empty, "git init -q")
	if _, err := Find(t.Context(), empty, ""); err == nil || !strings.Contains(err.Error(), "no commit yet") {
		t.Errorf("with no commit: %v", err)
	}
}

func TestRetiredCapabilityKeepsOnlyWhatConversationsNeed(t *testing.T) {
	b := publish(t, newRepo(t, ""), Config{})
	c, keeper := b.talk(), Retire(b.config.Dir, nil).(engine.Keeper)
	c.say("echo 1 >new")
	if keeper.Prune(func(string) bool { return true }); len(namesIn(b.pool.top(""))) > 0 {
		t.Error("a checkout is left")
	}
	b.restart()
	c.expect("cat new", "1")
	if keeper.Forget(c.id); len(namesIn(b.config.Dir)) > 0 {
		t.Errorf("left behind: %v", namesIn(b.config.Dir))
	}
}
