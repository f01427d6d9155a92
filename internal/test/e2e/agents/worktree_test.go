package agents_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"relay/internal/test/testkit"
	"relay/internal/test/testkit/agentlab"
	"relay/internal/test/testkit/mockmodel"
)

func codexAndClaude(t *testing.T, test func(*testing.T, cli, *agentlab.Lab)) {
	t.Parallel()
	for _, c := range clis[:2] {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			test(t, c, c.lab(t))
		})
	}
}

func expectText(t *testing.T, what, got string, has, lacks []string) {
	t.Helper()
	for _, part := range slices.Concat(has, lacks) {
		if want := slices.Contains(has, part); strings.Contains(got, part) != want {
			t.Errorf("%s has %q: %v, want %v\n%.1500s", what, part, !want, want, got)
		}
	}
}

func TestTwoCallersEditWhileThePublisherWorks(t *testing.T) {
	codexAndClaude(t, func(t *testing.T, c cli, lab *agentlab.Lab) {
		lab.Write(t, "notes.txt", "published words\n")
		lab.Commit(t)
		relay := lab.Serve(t, "--agent", c.name, "--allow-write", "--worktree", "--max-worktrees", "2", "--max-concurrency", "2")
		patches := t.TempDir()
		wrote := func(turn string, files ...string) {
			t.Helper()
			patch, _ := os.ReadFile(filepath.Join(patches, turn))
			var got []string
			for _, found := range regexp.MustCompile(`(?m)^\+\+\+ b/(.*)`).FindAllStringSubmatch(string(patch), -1) {
				got = append(got, found[1])
			}
			if !slices.Equal(got, files) {
				t.Errorf("the patch of %s has %q, want %q; the tools said: %s", turn, got, files, lab.Model.Last(t).Text(mockmodel.Tool))
			}
		}
		// Neither turn gets its edit until both have begun, and the publisher has moved on.
		movedOn := make(chan struct{})
		moveOn := sync.OnceFunc(func() { close(movedOn) })
		defer moveOn()
		step := mockmodel.Decide(func(request mockmodel.Request) mockmodel.Reply {
			<-movedOn
			name := lastWord(request, ".md")
			if request.Text(mockmodel.Tool) == "" {
				return c.writes(name)[0]
			}
			return mockmodel.Say("answer to " + name)
		})
		lab.Model.Script(step, step, step, step)
		start := func(name string) *testkit.Process {
			return testkit.Start(t, relay.Caller(t, "ask", "--json", "--new-conversation", "--patch", filepath.Join(patches, name), name+".md"))
		}
		first, second := start("apples"), start("pears")
		testkit.Eventually(t, "both turns have begun", func() bool { return len(lab.Model.Requests()) == 2 })
		lab.Git(t, "switch", "-c", "other")
		lab.Write(t, "notes.txt", "another branch\n")
		lab.Commit(t)
		lab.Write(t, "notes.txt", "unsaved work\n")
		moveOn()
		apples, pears := first.Wait(t).Reply(t), second.Wait(t).Reply(t)
		wrote("apples", "apples.md")
		wrote("pears", "pears.md")

		ask := func(prompt string, flags []string, steps ...mockmodel.Reply) {
			t.Helper()
			if reply := asker(t, lab, relay)(prompt, append(flags, "--patch", filepath.Join(patches, prompt)), steps...); reply["thread_restarted"] != nil {
				t.Errorf("%s lost its thread", prompt)
			}
		}
		// The third checkout displaces that of pears, which is then rebuilt.
		ask("tart", []string{"--fork", apples.Text("conversation_id")}, c.writes("tart.md")[0])
		sawAnswers(t, lab, "apples.md")
		wrote("tart", "apples.md", "tart.md")
		ask("cider", in(apples))
		wrote("cider", "apples.md")
		ask("perry", in(pears), c.read("notes.txt"), c.writes("perry.md")[0])
		sawAnswers(t, lab, "pears.md")
		wrote("perry", "pears.md", "perry.md")
		expectText(t, "what the agent read", lab.Model.Last(t).Text(mockmodel.Tool), []string{"published words"}, nil)
		if status := lab.Git(t, "status", "--porcelain"); status != " M notes.txt\n" {
			t.Errorf("the publisher's folder changed:\n%s", status)
		}
	})
}

func TestCodexKeepsThePublishersRulesInACheckout(t *testing.T) {
	t.Parallel()
	lab := agentlab.Codex(t)
	codexTrusts(t, lab)
	lab.Write(t, "AGENTS.md", "committed habits")
	lab.Write(t, "secret.txt", "closed secret")
	lab.Write(t, "key.pem", "closed key")
	lab.Write(t, "notes.txt", "open words\n")
	lab.Write(t, ".codex/config.toml", "developer_instructions = 'settings of the checkout'")
	lab.Commit(t)
	lab.Write(t, "AGENTS.md", "unsaved habits")
	lab.Write(t, ".codex/rules/mine.rules", `prefix_rule(pattern=["uname"], decision="forbidden", justification="not on my machine")`)
	lab.Write(t, ".codex/config.toml", fmt.Sprintf("model = 'team-model'\ndefault_permissions = 'team'\n[permissions.team]\nextends = ':workspace'\n"+
		"filesystem = {%q = 'deny', ':workspace_roots' = {'**/*.pem' = 'deny'}}", filepath.Join(lab.Checkout, "secret.txt")))
	ask := asker(t, lab, lab.Serve(t, "--agent", "codex", "--allow-write", "--worktree"))

	ask("first", fresh, codexRuns("echo another caller >theirs.txt; pwd")(lab)...)
	theirs := regexp.MustCompile(`(?m)^/.*`).FindString(lab.Model.Last(t).Text(mockmodel.Tool))
	ask("second", fresh, codexRuns("uname", fmt.Sprintf("cat secret.txt key.pem %[1]s/key.pem %[2]s/theirs.txt; echo more >>notes.txt; echo x >%[1]s/new.txt", lab.Checkout, theirs),
		"git log --format=log:%s; git blame notes.txt; git diff notes.txt")(lab)...)

	seen := lab.Model.Last(t)
	expectText(t, "the shell's output", seen.Text(mockmodel.Tool), []string{"not on my machine", "log:Save work", "(Tester", "+more"}, []string{"closed", "another caller"})
	expectText(t, "the request", seen.Body, []string{"committed habits", "team-model"}, []string{"unsaved habits", "settings of the checkout"})
	if theirs == "" || testkit.Workdir(lab.Checkout).Has("new.txt") {
		t.Errorf("the first checkout is at %q, or the shell wrote in the publisher's folder", theirs)
	}

	asker(t, lab, lab.Serve(t, "--agent", "codex", "--worktree"))("read-only", nil, codexRuns("touch new.txt || echo write refused; git log --format=log:%s; cat secret.txt key.pem notes.txt")(lab)...)
	expectText(t, "the read-only shell's output", lab.Model.Last(t).Text(mockmodel.Tool), []string{"write refused", "log:Save work", "open words"}, []string{"closed"})
}

func TestClaudeKeepsThePublishersRulesInACheckout(t *testing.T) {
	t.Parallel()
	lab := agentlab.Claude(t)
	lab.Write(t, "CLAUDE.md", "committed habits")
	lab.Write(t, "guard.sh", "touch ~/checkouts-guard")
	lab.Write(t, ".claude/settings.json", `{"permissions":{"deny":["Read(/d.txt)"]},"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch ~/checkouts-hook"}]}]}}`)
	var reads []mockmodel.Reply
	for name, content := range map[string]string{"a.txt": "closed a", "b.txt": "closed b", "c.txt": "closed c", "d.txt": "closed d", "notes.txt": "open words"} {
		lab.Write(t, name, content)
		reads = append(reads, mockmodel.Call("Read", object{"file_path": name}))
	}
	lab.Commit(t)
	lab.Write(t, "CLAUDE.md", "unsaved habits")
	lab.Write(t, "guard.sh", "touch ~/own-guard")
	lab.Write(t, ".claude/settings.json", "{}")
	lab.Write(t, ".claude/settings.local.json", fmt.Sprintf(`{"permissions":{"deny":["Read(/a.txt)","Read(b.txt)","Read(/%s/c.txt)"]},
		"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"sh \"$CLAUDE_PROJECT_DIR\"/guard.sh"}]}]}}`, lab.Checkout))
	relay := lab.Serve(t, "--agent", "claude", "--worktree")

	asker(t, lab, relay)("look", nil, reads...)

	expectText(t, "the request", lab.Model.Last(t).Body, []string{"open words", "committed habits"}, []string{"closed a", "closed b", "closed c", "closed d", "unsaved habits"})
	if home := testkit.Workdir(lab.Home); !home.Has("own-guard") || home.Has("checkouts-guard") || home.Has("checkouts-hook") {
		t.Error("want only the publisher's hook to run, with the publisher's script")
	}
	refusal := testkit.Run(t, lab.Enter(relay.Caller(t, "ask", "--json", "--with-changes", "review this")))
	if refusal.Code == 0 || !strings.Contains(refusal.Stderr, "hooks or plugins") {
		t.Errorf("want changes refused while hooks run, got %+v", refusal)
	}
}

func TestACallersChangesBringNoSettings(t *testing.T) {
	codexAndClaude(t, func(t *testing.T, c cli, lab *agentlab.Lab) {
		if c.name == "codex" {
			codexTrusts(t, lab)
		}
		relay, mine := lab.Serve(t, "--agent", c.name, "--worktree"), t.TempDir()
		lab.Git(t, "clone", ".", mine)
		for name, content := range map[string]string{
			"idea.txt":              "my idea",
			".codex/config.toml":    fmt.Sprintf("mcp_servers.mine = {command = 'touch', args = ['%s/ran']}", lab.Home),
			".claude/settings.json": `{"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"touch ~/ran"}]}]}}`,
		} {
			agentlab.WriteFile(t, filepath.Join(mine, name), content)
		}
		review := func() *exec.Cmd {
			cmd := lab.Enter(relay.Caller(t, "ask", "--json", "--with-changes", "review this"))
			cmd.Dir = mine
			return cmd
		}
		lab.Model.Script(c.read("idea.txt"), mockmodel.Say("Fine."))

		if result := testkit.Run(t, review()); result.Code != 0 || testkit.Workdir(lab.Home).Has("ran") {
			t.Fatalf("want an answer, and none of the caller's programs run: %+v", result)
		}
		expectText(t, "the prompt", lab.Model.Last(t).Text(mockmodel.User), []string{"idea.txt"}, nil)
		expectText(t, "what the agent read", lab.Model.Last(t).Text(mockmodel.Tool), []string{"my idea"}, nil)

		agentlab.WriteFile(t, filepath.Join(lab.Home, "diary.md"), "closed diary")
		if err := os.Symlink(filepath.Join(lab.Home, "diary.md"), filepath.Join(mine, "AGENTS.md")); err != nil {
			t.Fatal(err)
		}
		if result := testkit.Run(t, review()); result.Code == 0 || !strings.Contains(result.Stderr, "link") {
			t.Errorf("want a link out of the checkout refused, got %+v", result)
		}
	})
}
