package agentlab

import (
	"fmt"
	"path/filepath"
	"testing"
)

const madeUpKey = "made-up-model-key"

const codexConfig = `model = "mock"
model_provider = "mock"
check_for_update_on_startup = false

[analytics]
enabled = false

[model_providers.mock]
name = "mock"
base_url = "%s/v1"
env_key = "MOCK_MODEL_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
`

// Codex returns a lab in which `codex` talks to the mock model.
func Codex(t testing.TB) *Lab {
	t.Helper()
	l := newLab(t, "codex")
	WriteFile(t, filepath.Join(l.Home, ".codex", "config.toml"), fmt.Sprintf(codexConfig, l.Model.URL))
	l.env = append(l.env, "MOCK_MODEL_KEY="+madeUpKey)
	return l
}

// Claude returns a lab in which `claude` talks to the mock model.
func Claude(t testing.TB) *Lab {
	t.Helper()
	l := newLab(t, "claude")
	l.env = append(l.env,
		"ANTHROPIC_BASE_URL="+l.Model.URL,
		"ANTHROPIC_API_KEY="+madeUpKey,
		"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1",
		"CLAUDE_CODE_MAX_RETRIES=0", // Or a model error takes three minutes.
	)
	return l
}

// Gemini returns a lab in which `gemini` talks to the mock model.
func Gemini(t testing.TB) *Lab {
	t.Helper()
	l := newLab(t, "gemini")
	WriteFile(t, filepath.Join(l.Home, ".gemini", "settings.json"),
		`{"security":{"auth":{"selectedType":"gemini-api-key"}},"model":{"name":"gemini-2.5-flash"},"privacy":{"usageStatisticsEnabled":false}}`)
	l.env = append(l.env, "GOOGLE_GEMINI_BASE_URL="+l.Model.URL, "GEMINI_API_KEY="+madeUpKey, "GEMINI_CLI_NO_RELAUNCH=true")
	return l
}

const opencodeConfig = `{"model":"anthropic/claude-sonnet-4-5","permission":{"*":"allow","edit":"allow","bash":"allow"},
"provider":{"anthropic":{"options":{"baseURL":"%s/v1"}}}}`

// Opencode returns a lab in which `opencode` talks to the mock model, and may do anything.
func Opencode(t testing.TB) *Lab {
	t.Helper()
	l := newLab(t, "opencode")
	WriteFile(t, filepath.Join(l.Home, ".config", "opencode", "opencode.json"), fmt.Sprintf(opencodeConfig, l.Model.URL))
	l.env = append(l.env, "ANTHROPIC_API_KEY="+madeUpKey, "OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1")
	return l
}
