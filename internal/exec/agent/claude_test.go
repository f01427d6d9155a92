package agent

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const (
	claudeFirstPiece = `{"type":"system","subtype":"init","session_id":"s"}
{"type":"stream_event","event":{"type":"message_start","message":{"id":"1","usage":{"input_tokens":100,"output_tokens":1}}}}
{"type":"stream_event","event":{"type":"content_block_delta","delta":{"type":"thinking_delta","thinking":"hmm"}}}
{"type":"stream_event","event":{"type":"content_block_delta","delta":{"type":"text_delta","text":"one "}}}
{"type":"assistant","message":{"id":"1","content":[{"type":"text","text":"one "}]}}
`
	claudeLimit = `{"type":"stream_event","event":{"type":"message_delta","delta":{"stop_reason":"max_tokens"},"usage":{"output_tokens":10}}}
{"type":"user","message":{"content":"go on"}}
{"type":"assistant","parent_tool_use_id":"t","message":{"id":"9","content":[{"type":"text","text":"a sub-agent"}]}}
`
	claudeLastPiece = `{"type":"assistant","message":{"id":"2","content":[{"type":"text","text":"two"}]}}
{"type":"result","result":"two"}
`
)

func FuzzClaudeEvents(f *testing.F) {
	fuzzEvents(f, claude{}, claudeFirstPiece+claudeLimit+claudeLastPiece,
		`{"type":"result","total_cost_usd":1e300,"usage":{"input_tokens":-1}}`, `{"type":"system","subtype":"api_retry","error_status":401}`)
}

func TestClaudeEvents(t *testing.T) {
	read := func(stdout string) *heardTurn { return readEvents(claude{}, bytes.Lines([]byte(stdout))) }
	if said := read(claudeFirstPiece + claudeLimit + claudeLastPiece); string(said.answer) != "one two" || said.drafted.String() != "one two" || said.truncated {
		t.Errorf("pieces: got %q, with the drafts %q", said.answer, &said.drafted)
	}
	if said := read(claudeFirstPiece + claudeLastPiece); string(said.answer) != "two" {
		t.Errorf("after a retry in mid-message: got %q", said.answer)
	}
	if said := read(claudeFirstPiece + claudeLimit[:50] + "\n" + claudeLastPiece); said.lost == 0 {
		t.Errorf("with a broken line between pieces: got %q", said.answer)
	}
	if said := read(claudeFirstPiece + claudeLimit); said.finished || said.usage.InputTokens != 100 || said.usage.OutputTokens != 10 {
		t.Errorf("with no result: finished is %v, and the usage %+v", said.finished, said.usage)
	}
}

// claudeWith makes files, named from a folder that has home, admin and work in it.
func claudeWith(t *testing.T, files map[string]string) setup {
	root, usual := t.TempDir(), claudeManagedDir
	claudeManagedDir = filepath.Join(root, "admin")
	t.Cleanup(func() { claudeManagedDir = usual })
	for name, content := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	env := map[string]string{"HOME": filepath.Join(root, "home"), "USERPROFILE": filepath.Join(root, "home")}
	return setup{dir: filepath.Join(root, "work"), homes: filepath.Join(root, "private"), getenv: func(name string) string { return env[name] }}
}

func TestClaudeCaveats(t *testing.T) {
	const hook = `{"hooks":{"Stop":[]}}`
	for name, c := range map[string]struct {
		files  map[string]string
		want   string
		writes bool
	}{
		"no settings":      {},
		"hooks off":        {files: map[string]string{"home/.claude/settings.json": hook, "work/.claude/settings.local.json": `{"disableAllHooks":true}`}},
		"managed hooks":    {map[string]string{"admin/managed-settings.d/a.json": hook}, "managed hooks", true},
		"managed servers":  {map[string]string{"admin/managed-mcp.json": `{"mcpServers":{"wiki":{}}}`}, "wiki", false},
		"an agent":         {map[string]string{"work/.claude/settings.json": `{"agent":"mine"}`}, "agent", false},
		"nested":           {map[string]string{"work/api/CLAUDE.md": "x"}, "api/CLAUDE.md", false},
		"nested, by a dot": {files: map[string]string{"work/my api/CLAUDE.md": "x", "work/CLAUDE.md": `@./my\ api/CLAUDE.md`}},
		"nested, misspelt": {map[string]string{"work/my api/CLAUDE.md": "x", "work/CLAUDE.md": "@my api/CLAUDE.md"}, "my api/CLAUDE.md", false},
		"nested, fixed":    {files: map[string]string{"work/api/CLAUDE.md": "x", "work/CLAUDE.md": "@api/CLAUDE.md"}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := claude{}.review(claudeWith(t, c.files))
			if err != nil || len(got) != min(len(c.want), 1) || len(got) == 1 && (!strings.Contains(got[0].Message, c.want) || got[0].Writes != c.writes) {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
}

func TestClaudeRefusesSettingsThatItCannotRead(t *testing.T) {
	for _, saved := range []string{`{"env":{"KEY":"hunter2"},}`, `["hunter2"]`, `{"permissions":{"deny":"hunter2"}}`} {
		_, err := claude{}.review(claudeWith(t, map[string]string{"work/.claude/settings.json": saved}))
		if err == nil || !strings.Contains(err.Error(), "settings.json") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", saved, err)
		}
	}
}
