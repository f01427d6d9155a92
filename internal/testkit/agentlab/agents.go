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
