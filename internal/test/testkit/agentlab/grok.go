package agentlab

import (
	"fmt"
	"path/filepath"
	"testing"
)

const grokConfig = `[models]
default = "mock"

[model.mock]
model = "mock"
base_url = "%s/v1"
env_key = "MOCK_MODEL_KEY"

[ui]
permission_mode = "always-approve"
`

// Grok returns a lab in which `grok` talks to the mock model, and may do anything.
func Grok(t testing.TB) *Lab {
	t.Helper()
	l := newLab(t, "grok")
	WriteFile(t, filepath.Join(l.Home, ".grok", "config.toml"), fmt.Sprintf(grokConfig, l.Model.URL))
	l.env = append(l.env, "MOCK_MODEL_KEY="+madeUpKey)
	return l
}
