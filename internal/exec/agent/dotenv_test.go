package agent

import "testing"

func TestCodexFindsItsKeyInDotenv(t *testing.T) {
	for saved, want := range map[string]bool{"KEY=a\r\n": true, "export KEY = 'a'": true, "# KEY=a": false, "OLD_KEY=a": false, "KEY=\n": false} {
		s := geminiTurn(t, map[string]string{"home/.codex/.env": saved, "home/.codex/config.toml": "model_provider='a'\n[model_providers.a]\nenv_key='KEY'"}).setup
		if login, err := (codex{}).login(s); err != nil || login.LoggedIn != want {
			t.Errorf("%q: got %+v, %v", saved, login, err)
		}
	}
}
