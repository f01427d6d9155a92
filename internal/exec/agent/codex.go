package agent

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"relay/caller/api"
	"relay/internal/schema"
	"relay/internal/wire"
)

func init() { register(codex{}) }

type codex struct{}

func (codex) facts() Facts {
	return Facts{
		Agent:  api.Agent{Name: "codex", Resume: true, Fork: true, Usage: true},
		Tested: "0.177.3", Install: "npm install -g @openai/codex@0.177.3",
		ReadOnly: true, SettingsPaths: []string{".codex", ".agents"}, tokensAccumulate: true,
	}
}

// codexFeaturesOff act outside the sandbox, ask to leave it, or carry one caller's words to another.
var codexFeaturesOff = []string{
	"apps", "browser_use", "browser_use_external", "computer_use", "config_tools", "exec_permission_approvals",
	"memories", "remote_plugin", "request_permissions_tool", "skill_mcp_dependency_install", "tool_suggest",
}

func (codex) invoke(t turn) (invocation, error) {
	settings, err := readCodexSettings(t.setup)
	if err != nil {
		return invocation{}, err
	}
	how, err := settings.prepareHome(t)
	if err != nil {
		return how, err
	}
	// A thread inherits none of this, and it goes before the subcommand.
	args := []string{"exec", "--json", "--skip-git-repo-check"}
	set := func(key string, value any) { args = append(args, "--config="+key+"="+inlineTOML(value)) }
	set("approval_policy", "never")
	set("approvals_reviewer", "user")
	set("notify", []string{})
	set("sqlite_home", codexDatabases(t.setup))
	set("mcp_servers", settings.serversOff)
	if t.checkout != nil {
		set("projects", codexDistrust(t.checkout))
		set("project_root_markers", []string{".git"})
		if instructions := settings.instructionsIn(t.checkout); instructions != "" && t.thread == "" {
			how.adapt = func(prompt string) string { return instructions + "Request:\n\n" + prompt }
		}
	}
	off := slices.Clone(codexFeaturesOff)
	if len(settings.plugins()) == 0 {
		off = append(off, "plugins")
	}
	if settings.hasRoles() {
		off = append(off, "multi_agent", "multi_agent_v2")
	}
	for _, feature := range off {
		args = append(args, "--disable="+feature)
	}
	if mode := settings.merged.text("web_search"); mode != "disabled" {
		set("web_search", "cached")
	}
	if t.sandboxed {
		// Its own sandbox needs mounts, which Landlock forbids. relay's takes its place.
		args = append(args, "--sandbox=danger-full-access")
	} else {
		set("default_permissions", codexProfile)
		set("permissions."+codexProfile, settings.narrowedProfile(t))
	}
	args = slices.Concat(args, option("--model", t.model), t.extraArgs)
	if t.fork {
		args = append(args, "fork", t.thread)
	} else if t.thread != "" {
		args = append(args, "resume", t.thread)
	}
	ofRequest, err := codexRequestArgs(t)
	how.args = slices.Concat(args, ofRequest, []string{"-"})
	return how, err
}

// codexRequestArgs hands over the images, and a schema unless the model would refuse it.
func codexRequestArgs(t turn) (args []string, err error) {
	_, images, err := t.copyImages()
	for _, path := range images {
		args = append(args, "--image="+path)
	}
	if wanted, unusable := schema.Compile(t.schema); unusable == nil && wanted.Strict() {
		file := filepath.Join(t.scratch, "schema.json")
		args, err = append(args, "--output-schema="+file), errors.Join(err, os.WriteFile(file, t.schema, 0o600))
	}
	return args, err
}

func (codex) review(s setup) ([]Caveat, error) {
	settings, err := readCodexSettings(s)
	if err != nil {
		return nil, err
	}
	var caveats caveatList
	const dropSandbox = "leave out --sandbox, and Codex uses its own"
	caveats.note(s.sandboxed, true, "codex runs in relay's sandbox in place of its own, so its shell can change every --sandbox-write path", dropSandbox)
	caveats.note(s.sandboxed && len(settings.profile.table("filesystem")) > 0, false, "the filesystem rules of codex's permission profile do not hold in relay's sandbox", dropSandbox)
	caveats.name(settings.servers(), false, "codex's MCP servers are switched off for callers", "to offer their tools, publish a plain command: relay serve -- codex exec")
	caveats.programs(settings.hooks, "codex's hooks run outside its sandbox, and may write", "remove the hooks from those files")
	caveats.programs(settings.plugins(), "codex's plugins keep their hooks and MCP servers, which may write", "set enabled = false for each under [plugins] in config.toml")
	notify, _ := settings.merged["notify"].([]any)
	caveats.note(len(notify) > 0, false, "codex's notify program is not run for callers", "to hear of their turns, read relay's log")
	caveats.note(settings.hasRoles(), false, "codex starts no sub-agents for callers, as its custom agents can bring their own MCP servers", "remove the agents folder, and each config_file under [agents]")
	caveats.name(settings.enforced, true, "codex's managed settings outrank relay's", "ask the administrator to move them to the system's config.toml")
	caveats.note(settings.sharesHome(), false, "codex keeps callers' threads with yours, where its resume --last can land in one, as its login cannot be linked from another folder",
		"use a folder for nothing else: set CODEX_HOME to it, run codex login, and pass --env CODEX_HOME=FOLDER")
	return caveats, nil
}

func (codex) needs(s setup) (needed needs) {
	settings, err := readCodexSettings(s)
	if err != nil {
		return needed // review reports it
	}
	provider, usual := settings.provider(), "https://api.openai.com/v1"
	auth := filepath.Join(settings.home, "auth.json")
	var saved struct {
		Tokens any `json:"tokens"`
	}
	data, _ := os.ReadFile(auth)
	_ = wire.Unmarshal(data, &saved)
	switch {
	case settings.sharesHome():
		needed.writes = []string{settings.home}
	case !settings.usesOpenAILogin() || s.getenv("CODEX_API_KEY") != "":
	case saved.Tokens != nil: // which it renews
		needed.writes, usual = []string{auth}, "https://chatgpt.com"
	default:
		needed.reads = []string{auth}
	}
	needed.reads = append(needed.reads, codexSystemDir(s), filepath.Join(settings.home, ".env"))
	needed.modelURL = cmp.Or(provider.text("base_url"), settings.merged.text("openai_base_url"), usual)
	return needed
}

func (codex) login(s setup) (Login, error) {
	settings, err := readCodexSettings(s)
	if err != nil {
		return Login{}, err
	}
	login := Login{LoggedIn: true, Method: "an API key", Fix: "set CODEX_API_KEY for relay, or run: printenv OPENAI_API_KEY | codex login --with-api-key"}
	if name := settings.provider().text("env_key"); name != "" {
		login.LoggedIn = s.getenv(name) != "" || settings.dotenv()[name] != ""
		login.Fix = fmt.Sprintf("set %s for relay; under --clean-env, pass it with --env", name)
		return login, nil
	}
	if !settings.usesOpenAILogin() {
		return Login{}, errors.ErrUnsupported
	}
	if s.getenv("CODEX_API_KEY") != "" {
		return login, nil // exec prefers it, and login status does not know it
	}
	// What it prints holds part of the key, so none of it is passed on.
	stdout, stderr, err := s.ask("login", "status")
	switch said := stdout + stderr; {
	case strings.Contains(said, "Not logged in"):
		return Login{Fix: login.Fix}, nil
	case strings.Contains(said, "Logged in using ChatGPT"):
		login.Subscription, login.Method = true, "a ChatGPT account"
	case err != nil:
		return Login{}, err
	case !strings.Contains(said, "API key"):
		login.Method = "a token"
	}
	return login, nil
}
