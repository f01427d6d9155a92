package agent

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	codexStarted = `{"type":"thread.started","thread_id":"t"}` + "\n"
	codexAside   = `{"type":"item.completed","item":{"type":"agent_message","text":"let me look"}}` + "\n"
	codexRetry   = `{"type":"error","message":"Reconnecting... 1/5 (unexpected status 401 Unauthorized)"}` + "\n"
	codexCut     = `{"type":"turn.failed","error":{"message":"Incomplete response returned, reason: max_output_tokens"}}` + "\n"
	codexDone    = `{"type":"turn.completed","usage":{"input_tokens":1,"output_tokens":2}}` + "\n"
)

func FuzzCodexEvents(f *testing.F) {
	fuzzEvents(f, codex{}, codexStarted+codexAside+codexDone, codexStarted+codexRetry+codexAside+codexCut, `{"type":"turn.completed","usage":{"cost_usd":1e300}}`)
}

func TestCodexLosesNoLastMessageSilently(t *testing.T) {
	for last, want := range map[string]loss{
		`{"type":"item.completed","item":{"type":"agent_message","text":"the ans`:  unreadable,
		`{"type":"item.completed","item":{"type":"agent_message","text":["the"]}}`: unreadable,
		`{"type":"item.completed","item":7}`:                                       unreadable,
		`{"type":"novelty","item":7}`:                                              0,
	} {
		if said := readEvents(codex{}, bytes.Lines([]byte(codexStarted+codexAside+last+"\n"+codexDone))); said.lost != want {
			t.Errorf("%s: lost is %v, want %v", last, said.lost, want)
		}
	}
}

func TestCodexDraftsAreItsOwnWords(t *testing.T) {
	others := `{"type":"item.completed","item":{"type":"reasoning","text":"thought"}}
{"type":"item.completed","item":{"type":"command_execution","aggregated_output":"output"}}
`
	if got := readEvents(codex{}, bytes.Lines([]byte(codexAside+others+codexAside))).drafted.String(); got != "let me look\n\nlet me look" {
		t.Errorf("got %q", got)
	}
}

func codexSettingsFrom(t *testing.T, files map[string]string) (*codexSettings, error) {
	t.Helper()
	top := realPath(t.TempDir())
	for name, content := range files {
		path := filepath.Join(top, name)
		_ = os.MkdirAll(filepath.Dir(path), 0o700)
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(content, "TOP/", top+string(filepath.Separator))), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return readCodexLayers(setup{dir: filepath.Join(top, "work")}, filepath.Join(top, "etc"), filepath.Join(top, "home"))
}

func TestCodexSettingsThatCannotBeNarrowedAreRefused(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"line 2":                      {"home/config.toml": "\ufeffmodel = 'm'\r\ntoken = hunter2\r\n"},
		"extends itself":              {"home/config.toml": "default_permissions = 'a'\npermissions.a.extends = 'a'"},
		"rename it":                   {"home/config.toml": "projects.'TOP/work'.trust_level = 'trusted'", "work/.codex/config.toml": "[permissions.relay-turn]"},
		"allowed_permission_profiles": {"etc/requirements.toml": "[allowed_permission_profiles]\n':workspace' = true"},
	} {
		if _, err := codexSettingsFrom(t, files); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestCodexSettingsComeFromTheAdministratorButNoUntrustedFolder(t *testing.T) {
	settings, err := codexSettingsFrom(t, map[string]string{
		"etc/config.toml":         "default_permissions = 'a'\npermissions.a.filesystem.'/secret' = 'deny'\nmcp_servers.db.url = 'http://localhost/?key=hunter2'",
		"etc/managed_config.toml": "sandbox_mode = 'workspace-write'",
		"work/.codex/config.toml": "default_permissions = ':workspace'",
	})
	if err != nil {
		t.Fatal(err)
	}
	if settings.profile.table("filesystem")["/secret"] != "deny" || settings.profile["extends"] != nil || !slices.Equal(settings.enforced, []string{"sandbox_mode"}) {
		t.Errorf("got %+v", settings)
	}
	if off := inlineTOML(settings.serversOff); !strings.Contains(off, "db = {enabled = false") || strings.Contains(off, "hunter2") {
		t.Errorf("got %s", off)
	}
}
