package agent

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"relay/caller/api"
)

func FuzzGeminiEvents(f *testing.F) {
	fuzzEvents(f, gemini{}, `{"type":"init","session_id":"a"}
{"type":"message","role":"assistant","content":"Let me look."}
{"type":"tool_use","tool_name":"glob"}
Attempt 1 failed with status 429. Retrying with backoff... slow down
{"type":"message","role":"assistant","content":"Done."}
{"type":"result","status":"success","stats":{"input_tokens":-1,"cost_usd":1e300}}`,
		`{"type":"error","severity":"warning","message":"Loop detected"}`+"\n  status: 401\n"+`{"type":"result","error":{"message":"no"}}`)
}

// geminiTurn makes the files under a folder that has home and work, and is ROOT in their text.
func geminiTurn(t *testing.T, files map[string]string) turn {
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(content, "ROOT", filepath.ToSlash(root))), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	env := map[string]string{"HOME": filepath.Join(root, "home"), "USERPROFILE": filepath.Join(root, "home"), "GEMINI_CLI_SYSTEM_SETTINGS_PATH": filepath.Join(root, "system.json")}
	return turn{setup: setup{dir: filepath.Join(root, "work"), home: t.TempDir(), getenv: func(name string) string { return env[name] }}, scratch: t.TempDir()}
}

func TestGeminiCaveats(t *testing.T) {
	const user, hook = "home/.gemini/settings.json", `"hooks":{"AfterTool":[{"hooks":[]}]}`
	for name, c := range map[string]struct {
		path, content, want string
		writes              bool
	}{
		"no settings":         {"work/a.txt", "", "", false},
		"as saved on Windows": {user, "\ufeff{\r\n" + hook + "} // mine", "AfterTool", true},
		"hooks switched off":  {user, `{"hooksConfig":{"enabled":false},` + hook + `}`, "", false},
		"an extension's hook": {"home/.gemini/extensions/x/hooks/hooks.json", "{" + hook + "}", "extension x", true},
		"an untrusted hook":   {"work/.gemini/settings.json", "{" + hook + "}", "does not trust", false},
		"the system's folder": {"system.json", `{"context":{"includeDirectories":["/srv"]}}`, "includeDirectories", false},
		"a name with escapes": {user, `{"mcpServers":{"a\nb":{}}}`, "callers: a b", false},
		"its own sandbox":     {user, `{"tools":{"sandbox":"docker"}}`, "own sandbox", false},
		"a Google login":      {user, `{"security":{"auth":{"selectedType":"oauth-personal"}}}`, "cut short", false},
	} {
		caveats, err := gemini{}.review(geminiTurn(t, map[string]string{c.path: c.content}).setup)
		if err != nil || len(caveats) != min(len(c.want), 1) || c.want != "" && (!strings.Contains(caveats[0].Message, c.want) || caveats[0].Writes != c.writes) {
			t.Errorf("%s: got %+v, %v", name, caveats, err)
		}
	}
}

func TestGeminiDoesNotStartOnBrokenSettings(t *testing.T) {
	for _, c := range [][2]string{
		{"work/.gemini/settings.json", `{"key":sesame}`}, {"home/.gemini/policies/a.toml", "[[rule"}, {"home/.gemini/policies/a.toml", "[[rule]]\ndecision = 'deny'"},
	} {
		_, err := gemini{}.invoke(geminiTurn(t, map[string]string{c[0]: c[1]}))
		if err == nil || !strings.Contains(err.Error(), filepath.FromSlash(c[0])) || strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: got %v", c[1], err)
		}
	}
}

func TestGeminiLoginIsLentForOneTurn(t *testing.T) {
	turn := geminiTurn(t, map[string]string{
		"home/.gemini/settings.json": `{"security":{"auth":{"selectedType":"oauth-personal"}}}`, "home/.gemini/oauth_creds.json": "made-up", "home/.gemini/tmp/work/chat": "mine",
	})
	if login, err := (gemini{}).login(turn.setup); err != nil || !login.LoggedIn || !login.Subscription {
		t.Errorf("got %+v, %v", login, err)
	}
	if _, err := (gemini{}).invoke(turn); err != nil {
		t.Fatal(err)
	}
	lent := func() (names []string) {
		paths, _ := filepath.Glob(filepath.Join(turn.home, "*", ".gemini", "*"))
		for _, path := range paths {
			names = append(names, filepath.Base(path))
		}
		return names
	}
	if !slices.Equal(lent(), []string{"oauth_creds.json", "settings.json"}) {
		t.Errorf("the turn has %q", lent())
	}
	geminiReader{}.finish(turn, &report{finished: true})
	if homes, _ := os.ReadDir(turn.home); len(lent()) > 0 || len(homes) != 1 {
		t.Errorf("%q are left, in %v", lent(), homes)
	}
}

func TestGeminiDropsTheWordsOfABrokenStream(t *testing.T) {
	said := readEvents(gemini{}, bytes.Lines([]byte(`{"type":"message","role":"assistant","content":"SteSteps."}`)))
	readGeminiRecording(strings.NewReader(`{"response":[{"candidates":[{"content":{"parts":[{"text":"Ste"}]}}]}]}
{"response":[{"candidates":[{"content":{"parts":[{"text":"Hm.","thought":true},{"text":"Steps."}]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":7}}]}
`), said.report)
	if string(said.answer) != "Steps." || said.truncated || *said.usage != (api.Usage{InputTokens: 7}) {
		t.Errorf("got %q in %+v", said.answer, said.report)
	}
}
