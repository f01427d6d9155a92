package agent

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func opencodeStep(text, reason string) string {
	return `{"type":"step_start","sessionID":"s"}` + "\n" + `{"type":"text","part":{"text":"` + text + `"}}` + "\n" +
		`{"type":"step_finish","part":{"reason":"` + reason + `","tokens":{"input":5}}}` + "\n"
}

const opencodeOverflow = `{"type":"error","error":{"name":"ContextOverflowError"}}` + "\n"

func FuzzOpencodeEvents(f *testing.F) {
	fuzzEvents(f, opencode{}, opencodeStep("a", "length")+opencodeStep("b", "stop"), opencodeOverflow+opencodeStep("summary", "stop"),
		`{"type":"step_finish","part":{"cost":1e300}}`, `timestamp=1 message="stream error" error.error="no"`)
}

func TestOpencodeAnswersAreWhole(t *testing.T) {
	for _, c := range []struct {
		name, stdout, answer string
		finished, truncated  bool
	}{
		{"joined", opencodeStep("a", "length") + opencodeStep("b", "stop"), "ab", true, false},
		{"cut", opencodeStep("a", "length"), "a", true, true},
		{"an aside", opencodeStep("a", "tool-calls") + opencodeStep("b", "stop"), "b", true, false},
		{"only a summary", opencodeOverflow + opencodeStep("summary", "stop"), "", false, false},
		{"a step that never ends", opencodeStep("a", "stop") + `{"type":"step_start"}`, "", false, false},
		{"old results cleared", opencodeStep("a", "stop") + `{"type":"tool_use","part":{"state":{"time":{"compacted":1}}}}`, "a", true, false},
	} {
		said := readEvents(opencode{}, bytes.Lines([]byte(c.stdout)))
		if string(said.answer) != c.answer || said.finished != c.finished || said.truncated != c.truncated {
			t.Errorf("%s: got %+v", c.name, said.report)
		}
	}
}

func TestOpencodeSummariesAreNoDrafts(t *testing.T) {
	said, events := readEvents(opencode{}, bytes.Lines(nil)), opencode{}.newReader().(*opencodeReader)
	events.readLog("timestamp=1 level=INFO message=process session.id=s messageID=m", said.report)
	events.readLog("timestamp=1 level=INFO message=stream agent=compaction mode=primary", said.report)
	events.read([]byte(`{"type":"text","part":{"messageID":"m","text":"what a tool read"}}`), said.report)
	if said.endDraft(); said.drafted.Len() > 0 || len(said.answer) > 0 {
		t.Errorf("got %+v", said.report)
	}
}

func TestOpencodeDeniesEveryOtherTool(t *testing.T) {
	kept := []string{"read", "glob", "grep"}
	patterns := opencodeAllBut(kept)
	for _, name := range append([]string{"bash", "edit", "task", "ship", "r", "gre", "reader", "read_db", "Deploy", "9", "gl-ob"}, kept...) {
		denied := slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := path.Match(pattern, name)
			return matches
		})
		if denied == slices.Contains(kept, name) {
			t.Errorf("%s: denied is %v", name, denied)
		}
	}
}

// opencodeSetup writes the entries that have a "/" as files under HOME, and takes the rest as variables.
func opencodeSetup(t *testing.T, entries map[string]string) setup {
	home := t.TempDir()
	entries["work/.git/HEAD"], entries["HOME"], entries["OPENCODE_TEST_MANAGED_CONFIG_DIR"] = "", home, filepath.Join(home, "managed")
	t.Setenv("USERPROFILE", home)
	for name, content := range entries {
		if file := filepath.Join(home, name); strings.Contains(name, "/") && (os.MkdirAll(filepath.Dir(file), 0o700) != nil || os.WriteFile(file, []byte(content), 0o600) != nil) {
			t.Fatal("cannot write", file)
		}
	}
	return setup{dir: filepath.Join(home, "work"), home: t.TempDir(), getenv: func(name string) string { return entries[name] },
		ask: func(...string) (string, string, error) { return "found\nmember\n", "", nil }}
}

func TestOpencodeSaysWhatIsLost(t *testing.T) {
	for _, c := range []struct {
		name, content, want string
		writes, refused     bool
	}{
		{"work/opencode.jsonc", "\ufeff{ // mine\r\n\"model\":\"a/b\",} // end", "", false, false},
		{"work/opencode.json", `{"mcp":{"servers":{"db":{"type":"local"}}}}`, "callers: db", false, false},
		{"work/opencode.json", `{"plugin":[["guard",{"key":"hush"}]]}`, "write: guard", true, false},
		{".opencode/plugins/guard.ts", "", "guard.ts", true, false},
		{"work/.opencode/tool/ship.js", "", "ship.js", true, false},
		{"managed/opencode.json", `{"lsp":true}`, "administrator", true, false},
		{".local/share/opencode/auth.json", `{"https://corp.example":{"type":"wellknown","token":"hush"}}`, "corp.example", true, false},
		{".local/share/opencode/opencode.db", "", "console login", false, false},
		{".config/opencode/opencode.json", `{"key":hush}`, "opencode.json", false, true},
		{"OPENCODE_PERMISSION", `{"read":`, "OPENCODE_PERMISSION", false, true},
		{opencodeInline, `["hush"]`, opencodeInline, false, true},
	} {
		s := opencodeSetup(t, map[string]string{c.name: c.content})
		caveats, err := opencode{}.review(s)
		var got Caveat
		if err != nil {
			got.Message = err.Error()
		} else if len(caveats) > 0 {
			got = caveats[0]
		}
		if !strings.Contains(got.Message, c.want) || (got.Message == "") != (c.want == "") || strings.Contains(got.Message, "hush") || got.Writes != c.writes || (err != nil) != c.refused {
			t.Errorf("%s: got %+v, %v", c.name, caveats, err)
		}
		if _, err := (opencode{}).invoke(turn{setup: s}); (err != nil) != c.refused {
			t.Errorf("%s: a turn gives %v", c.name, err)
		}
	}
}

func TestOpencodeLogin(t *testing.T) {
	for _, c := range []struct {
		name, content          string
		loggedIn, subscription bool
	}{
		{"ANTHROPIC_API_KEY", "made-up", false, false},
		{"OPENAI_API_KEY", "made-up", true, false},
		{"work/opencode.json", `{"provider":{"openai":{"options":{"apiKey":"{env:UNSET}"}}}}`, false, false},
		{"work/opencode.json", `{"provider":{"openai":{"options":{"apiKey":"made-up"}}}}`, true, false},
		{".local/share/opencode/auth.json", `{"openai":{"type":"oauth"}}`, true, true},
	} {
		s := opencodeSetup(t, map[string]string{c.name: c.content})
		s.model = "openai/gpt-5"
		if got, err := (opencode{}).login(s); err != nil || got.LoggedIn != c.loggedIn || got.Subscription != c.subscription {
			t.Errorf("%s: got %+v, %v", c.name, got, err)
		}
	}
}
