package service

import (
	"os"
	"path"
	"slices"
	"strings"

	"relay/internal/capability"
)

// Each list has patterns for path.Match.
var (
	// sessionVariables come from the service manager, new at each login.
	sessionVariables = []string{"XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS", "TMPDIR", "SHELL"}
	basicVariables   = []string{"PATH", "HOME", "USER", "LOGNAME", "LANG", "LANGUAGE", "LC_*", "TZ", "XDG_*_HOME"}
	// networkVariables get an agent to its model.
	networkVariables = []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy", "SSL_CERT_*", "NODE_EXTRA_CA_CERTS"}

	// loginVariables leave out those that an agent sets for its own shell, as relay up may be run from one.
	loginVariables = map[string][]string{
		"codex": {"CODEX_API_KEY", "CODEX_ACCESS_TOKEN", "CODEX_HOME", "CODEX_CA_CERTIFICATE", "OPENAI_*"},
		"claude": {"ANTHROPIC_*", "CLAUDE_CONFIG_DIR", "CLAUDE_SECURESTORAGE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_USE_*",
			"CLAUDE_CODE_SKIP_*_AUTH", "CLAUDE_CODE_PLUGIN_*", "CLOUD_ML_REGION"},
		"gemini": {"GEMINI_API_KEY*", "GEMINI_MODEL", "GEMINI_SANDBOX", "GEMINI_RESTRICTED_MODE", "GEMINI_FORCE_*", "GEMINI_CLI_HOME", "GEMINI_CLI_SYSTEM_*",
			"GEMINI_CLI_TRUST*", "GEMINI_CLI_USE_COMPUTE_ADC", "GOOGLE_*", "CODE_ASSIST_ENDPOINT"},
		"grok":     {"XAI_API_KEY", "GROK_HOME"},
		"qwen":     {"QWEN_HOME", "DASHSCOPE_API_KEY", "OPENAI_*"},
		"hermes":   {"HERMES_HOME", "OPENROUTER_API_KEY", "OPENAI_*", "ANTHROPIC_*"},
		"opencode": {"OPENCODE_*", "ANTHROPIC_*", "OPENAI_*", "OPENROUTER_API_KEY", "GEMINI_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"},
	}
	// cloudVariables go with the variable that has Claude Code use that cloud.
	cloudVariables = map[string]string{"CLAUDE_CODE_USE_BEDROCK": "AWS_*", "CLAUDE_CODE_USE_VERTEX": "GOOGLE_*"}
)

// Environment returns the variables of this process that a service of these capabilities gets.
func Environment(specs []capability.Spec, more ...string) []string {
	patterns, names := slices.Clone(basicVariables), more
	for _, spec := range specs {
		names = slices.Concat(names, spec.Env, spec.RedactEnv) // NAME=VALUE matches no name
		if spec.Agent != "" {
			patterns = slices.Concat(patterns, networkVariables, loginVariables[spec.Agent])
		}
		for chooser, pattern := range cloudVariables {
			if spec.Agent == "claude" && os.Getenv(chooser) != "" {
				patterns = append(patterns, pattern)
			}
		}
	}
	return variables(patterns, names)
}

func variables(patterns, names []string) []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return !slices.Contains(names, name) && !slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := path.Match(pattern, name)
			return matches
		})
	})
}

// Adopt gives this process the environment of a service: env, and the session's own variables.
func Adopt(env []string) (restore func()) {
	before := os.Environ()
	setEnvironment(append(variables(sessionVariables, nil), env...))
	return func() { setEnvironment(before) }
}

func setEnvironment(env []string) {
	os.Clearenv()
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		_ = os.Setenv(name, value)
	}
}
