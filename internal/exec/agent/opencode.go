package agent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"relay/caller/api"
	"relay/internal/text"
	"relay/internal/wire"
)

func init() { register(opencode{}) }

type opencode struct{}

func (opencode) facts() Facts {
	return Facts{
		Agent:  api.Agent{Name: "opencode", Resume: true, Fork: true, Usage: true},
		Tested: "1.19.5", Install: "npm install -g opencode-ai@1.19.5",
		ReadOnly: true, ReportsCost: true, forksInPlace: true, rulesGoByName: true, SettingsPaths: []string{"opencode.json", "opencode.jsonc", ".opencode"},
	}
}

// invoke runs the publisher's default agent, with rules added that only deny.
// So opencode itself applies their rules, wherever they are written.
func (opencode) invoke(t turn) (invocation, error) {
	own, err := readOpencodeSettings(t.setup)
	if err != nil {
		return invocation{}, err
	}
	env := []string{"OPENCODE_DB=" + filepath.Join(t.home, "threads.db"), "PWD=" + t.workDir()} // it takes its workspace from PWD
	if t.checkout != nil {
		if err := own.enterCheckout(t.setup); err != nil {
			return invocation{}, err
		}
		env = append(env, "OPENCODE_DISABLE_PROJECT_CONFIG=1")
	}
	name, servers := own.agent(), map[string]any{}
	for _, server := range own.servers {
		servers[server] = map[string]bool{"enabled": false}
	}
	experimental := map[string]jsontext.Value{}
	_ = wire.Unmarshal(own.inline["experimental"], &experimental) // as a rule there is none
	config := map[string]any{}
	for key, value := range own.inline {
		config[key] = value
	}
	maps.Copy(config, map[string]any{
		// "mode" is merged after every scope's "agent", and the last rule that matches wins.
		"mode":          mergeInOrder(own.inline["mode"], wire.Marshal(map[string]any{name: map[string]any{"name": name, "permission": opencodeRules(t, own)}})),
		"default_agent": name, "mcp": servers, "lsp": false, "formatter": false, "snapshot": false, "share": "disabled",
		"experimental": opencodeGoesOn(experimental),
	})
	// A title spares the model call that would make one up. Only the log tells of retries and summaries.
	args := []string{"run", "--format=json", "--title=relay", "--print-logs", "--log-level=INFO", "--agent=" + name}
	if t.fork {
		args = append(args, "--fork")
	}
	_, images, err := t.copyImages()
	if err != nil {
		return invocation{}, err
	}
	for _, path := range images {
		args = append(args, "--file="+path)
	}
	return invocation{
		args:  slices.Concat(args, option("--session", t.thread), option("--model", t.model), t.extraArgs),
		env:   append(env, opencodeInline+"="+string(wire.Marshal(config))),
		reads: own.readable(), writes: []string{t.home},
	}, nil
}

// opencodeGoesOn keeps a rule that says "ask", which nobody can answer, from ending the turn.
func opencodeGoesOn(experimental map[string]jsontext.Value) map[string]jsontext.Value {
	merged := map[string]jsontext.Value{"continue_loop_on_deny": jsontext.Value("true")}
	maps.Copy(merged, experimental)
	return merged
}

func (opencode) review(s setup) ([]Caveat, error) {
	own, err := readOpencodeSettings(s)
	if err != nil {
		return nil, err
	}
	var caveats caveatList
	caveats.name(own.servers, false, "opencode's MCP servers are switched off for callers", "to offer them, publish opencode run as a plain command")
	caveats.programs(own.plugins, "opencode's plugins run for callers too, and can write", "if none of them restricts it or logs it in, add --env OPENCODE_PURE=1")
	caveats.name(own.tools, true, "opencode's custom tools are not offered to callers, but their files are loaded, and can write", "move them out of the settings folder")
	caveats.name(own.unchecked, true, "an administrator's settings can start programs in opencode, or choose its agent, and relay cannot undo that", "add --sandbox, which keeps it from writing")
	if opencodeHasOrganisation(s, own) {
		caveats.name([]string{"its models and its rules"}, false, "callers' threads are in a database of their own, without what opencode console login brings", "copy those into opencode.json")
	}
	if model := own.modelFor(s); s.allowWrite && (model == "" || strings.Contains(model, "gpt-")) {
		caveats.name([]string{"it can replace the workspace's opencode.json, and so widen later turns"}, true,
			"with a GPT model, opencode checks no edit rule on where a file is moved to", "name another kind of model with --model, or leave out --allow-write")
	}
	return caveats, nil
}

// opencodeOrganisations remembers the answer for each database, as asking takes seconds.
var opencodeOrganisations sync.Map

func opencodeHasOrganisation(s setup, own *opencodeSettings) bool {
	database := pathFrom(own.data, cmp.Or(s.getenv("OPENCODE_DB"), "opencode.db"))
	if _, err := os.Stat(database); err != nil {
		return false
	}
	has, known := opencodeOrganisations.Load(database)
	if !known {
		said, _, _ := s.ask("db", "select 'member' as found from account_state where active_org_id is not null")
		has = strings.Contains(said, "member")
		opencodeOrganisations.Store(database, has)
	}
	return has == true
}

func (opencode) needs(s setup) needs {
	own, err := readOpencodeSettings(s)
	if err != nil {
		return needs{} // review has refused
	}
	writes := []string{own.data, own.folder("XDG_STATE_HOME", ".local/state"), own.folder("XDG_CACHE_HOME", ".cache")}
	for _, folder := range append(writes, own.config) {
		_ = os.MkdirAll(folder, 0o700) // as opencode does at each start, but cannot in the sandbox
	}
	// Rules name files from the top of the repository, so it must be able to find that.
	reads := slices.Clone(own.included)
	if _, err := os.Stat(filepath.Join(own.top, ".git")); err == nil && !s.worktree {
		reads = append(reads, own.top)
	}
	return needs{reads: reads, writes: writes, modelURL: cmp.Or(own.providers[own.providerFor(s)].BaseURL, s.getenv(strings.ToUpper(own.providerFor(s))+"_BASE_URL"), "https://opencode.ai")}
}

// login reads what opencode reads: "opencode auth list" leaves out keys in settings, and does not say which login the model uses.
func (opencode) login(s setup) (Login, error) {
	own, err := readOpencodeSettings(s)
	if err != nil {
		return Login{}, err
	}
	provider := own.providerFor(s)
	variable := strings.ToUpper(strings.ReplaceAll(cmp.Or(provider, "anthropic"), "-", "_")) + "_API_KEY"
	login := Login{LoggedIn: true, Fix: "run opencode auth login, and choose an API key for " + cmp.Or(provider, "your provider")}
	switch saved, options := own.logins[provider].Type, own.providers[provider]; {
	case saved == "oauth":
		login.Method, login.Subscription = provider+" account", true
	case saved != "", options.APIKey != "":
		login.Method = provider + " API key"
	case s.getenv(variable) != "":
		login.Method = variable
	case provider == "anthropic", provider == "openai", provider == "openrouter":
		login.LoggedIn = false
	case provider == "":
		return Login{}, errors.New("its settings name no model; choose one with --model")
	default:
		return Login{}, fmt.Errorf("no key was found for %s, which may need none or take it another way", text.ShellWord(provider))
	}
	return login, nil
}
