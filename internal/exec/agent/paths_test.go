package agent

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// linkFrom makes a link, with both paths taken from the folder above the workspace.
func linkFrom(t *testing.T, s setup, name, target string) {
	t.Helper()
	root := filepath.Dir(s.dir)
	if err := os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(filepath.Join(root, target), filepath.Join(root, name)); err != nil {
		t.Skip("links cannot be made here:", err)
	}
}

func TestClaudeReadsLinkedInstructions(t *testing.T) {
	for _, c := range []struct {
		link, target, deny string
		read               bool
	}{
		{"CLAUDE.md", "a.md", "./other", true},
		{"CLAUDE.local.md", "a.md", "./other", true},
		{".claude/CLAUDE.md", "a.md", "./other", true},
		{"AGENTS.md", "a.md", "./other", true},
		{"CLAUDE.md", "id_rsa", "./other", false},
		{"CLAUDE.md", "a.md", "~/dotfiles/**", false},
		{"CLAUDE.local.md", "a.md", "*.local.md", false},
	} {
		s := claudeWith(t, map[string]string{"home/dotfiles/" + c.target: "house rule", "home/.claude/settings.json": `{"permissions":{"deny":["Read(` + c.deny + `)"]}}`})
		linkFrom(t, s, "work/"+c.link, "home/dotfiles/"+c.target)
		own, err := readClaudeSettings(s)
		if err != nil {
			t.Fatal(err)
		}
		own.userHome = realPath(own.userHome)
		folder := filepath.Join(t.TempDir(), "instructions")
		err = own.writeInstructions(folder)
		if got, _ := os.ReadFile(filepath.Join(folder, "CLAUDE.md")); err != nil || strings.Contains(string(got), "house rule") != c.read {
			t.Errorf("%+v: got %q, %v", c, got, err)
		}
	}
}

func TestGeminiGuardsSettingsThatAreLinkedFromTheWorkspace(t *testing.T) {
	for link, target := range map[string]string{"home/.gemini": "work/dots", "home/.gemini/settings.json": "work/dots/mine.json"} {
		s := geminiTurn(t, map[string]string{"work/dots/mine.json": "{}"}).setup
		linkFrom(t, s, link, target)
		own, err := readGeminiSettings(s)
		if err != nil {
			t.Fatal(err)
		}
		guarded := func(path string) bool {
			return slices.ContainsFunc(own.guards(), func(rule geminiRule) bool {
				return slices.Contains(rule["toolName"].([]string), "write_file") && regexp.MustCompile(rule["argsPattern"].(string)).MatchString("\x00\"file_path\":\""+path+`"`)
			})
		}
		if !guarded("dots/mine.json") || guarded("main.go") {
			t.Errorf("%s: got %v", link, own.guards())
		}
	}
}

func TestOpencodeGuardsSettingsThatAreLinkedFromTheWorkspace(t *testing.T) {
	for link, target := range map[string]string{".config/opencode": "dots", ".config/opencode/plugin": "dots", ".config/opencode/opencode.json": "dots/mine.json"} {
		s := opencodeSetup(t, map[string]string{"work/dots/mine.json": "{}"})
		linkFrom(t, s, link, "work/"+target)
		own, err := readOpencodeSettings(s)
		if err != nil {
			t.Fatal(err)
		}
		if patterns := opencodeProtected(s.dir, own); !slices.Contains(patterns, target) || slices.Contains(patterns, "*") {
			t.Errorf("%s: %s is open, or nothing is", link, target)
		}
	}
}

func TestClaudeGuardsSettingsThatAreLinkedFromTheWorkspace(t *testing.T) {
	for _, link := range []string{"home/.claude/settings.json", "home/.claude/CLAUDE.md", "work/.claude/settings.local.json"} {
		s := claudeWith(t, map[string]string{"work/mine": "{}"})
		linkFrom(t, s, link, "work/mine")
		s.allowWrite = true
		own, err := readClaudeSettings(s)
		if err != nil || !slices.Contains(own.denied, "Edit("+claudePattern(filepath.Join(own.dir, "mine"))+")") {
			t.Errorf("%s: got %v, %v", link, own.denied, err)
		}
	}
}
