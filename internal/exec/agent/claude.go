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

	"relay/caller/api"
	"relay/internal/wire"
)

func init() { register(claude{}) }

// claude runs Claude Code with --restricted, which confines its tools and reads
// none of the publisher's files. What should apply is then handed back to it.
type claude struct{}

func (claude) facts() Facts {
	return Facts{
		Agent:  api.Agent{Name: "claude", Resume: true, Fork: true, Usage: true},
		Tested: "2.1.358", Install: "npm install -g @anthropic-ai/claude-code@2.1.358",
		ReadOnly: true, ReportsCost: true, costAccumulates: true,
		SettingsPaths: []string{".claude", ".mcp.json", "CLAUDE.md", "CLAUDE.local.md"},
	}
}

func (claude) newReader() reader { return &claudeReader{} }

func (claude) invoke(t turn) (invocation, error) {
	own, err := readClaudeSettings(t.setup)
	if err != nil {
		return invocation{}, err
	}
	instructions := filepath.Join(t.scratch, "instructions")
	how, err := own.install(t.home, t.scratch)
	if err == nil {
		err = own.writeInstructions(instructions)
	}
	if err != nil {
		return invocation{}, err
	}
	args := append(how.args, "--print", "--output-format=stream-json", "--verbose", "--include-partial-messages", "--disable-slash-commands")
	if !own.managesServers { // or it will not start; those are denied by name
		args = append(args, "--strict-mcp-config")
	}
	if t.allowWrite {
		args = append(args, "--tools=Read,Grep,Glob,Edit,Write", "--permission-mode=acceptEdits")
	} else {
		args = append(args, "--tools=Read,Grep,Glob", "--permission-mode=dontAsk")
	}
	// Under --restricted, only added folders have their CLAUDE.md read.
	for _, folder := range append([]string{instructions, own.dir}, t.folders...) {
		args = append(args, "--add-dir="+folder)
	}
	for _, name := range slices.Sorted(maps.Keys(own.plugins)) {
		args, how.reads = append(args, "--plugin-dir="+own.plugins[name]), append(how.reads, own.plugins[name])
	}
	how.reads = append(how.reads, own.pinned...)
	if t.fork {
		args = append(args, "--fork-session")
	}
	if _, err := os.Stat(claudeManagedDir); err == nil {
		how.reads = append(how.reads, claudeManagedDir)
	}
	if how.adapt, err = claudeInput(t); err != nil {
		return invocation{}, err
	} else if how.adapt != nil {
		args = append(args, "--input-format=stream-json")
	}
	how.args, how.writes = slices.Concat(args, option("--resume", t.thread), option("--model", t.model), t.extraArgs), []string{t.home}
	return how, nil
}

// install readies home as Claude's config folder, and puts the settings in scratch.
func (c *claudeSettings) install(home, scratch string) (how invocation, err error) {
	if home, err = filepath.Abs(home); err != nil {
		return how, err
	}
	env := map[string]string{
		"CLAUDE_CONFIG_DIR":     home,
		"OWN_CLAUDE_CONFIG_DIR": c.getenv("CLAUDE_CONFIG_DIR"),
		// The login stays where it is, and is renewed there. Empty means the usual file and Keychain entry.
		"CLAUDE_SECURESTORAGE_CONFIG_DIR":              c.loginDir(),
		"CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "1",
		"CLAUDE_CODE_DISABLE_AUTO_MEMORY":              "1", // it would carry one caller's words to the next
	}
	for name, value := range env {
		how.env = append(how.env, name+"="+value)
		delete(claudeSection(c.merged, "env"), name)
	}
	file := filepath.Join(scratch, "settings.json")
	how.args = []string{"--restricted", "--settings=" + file}
	// Hooks and helpers that look for their scripts there mean the publisher's folder.
	settings := strings.NewReplacer("$CLAUDE_CONFIG_DIR", "$OWN_CLAUDE_CONFIG_DIR", "${CLAUDE_CONFIG_DIR", "${OWN_CLAUDE_CONFIG_DIR").Replace(string(wire.Marshal(c.merged)))
	err = errors.Join(os.WriteFile(file, []byte(settings), 0o600), replaceClaudeFile(home, ".claude.json", wire.Marshal(c.account)))
	// An organisation's policy holds from these while its server is out of reach.
	for _, name := range []string{"remote-settings.json", "policy-limits.json"} {
		if cached, unread := os.ReadFile(filepath.Join(c.configDir, name)); unread == nil {
			err = errors.Join(err, replaceClaudeFile(home, name, cached))
		} else {
			_ = os.Remove(filepath.Join(home, name)) // the policy has been lifted
		}
	}
	if err == nil && len(c.files) > 0 {
		err = c.validate(how.args, filepath.Join(scratch, "check"))
	}
	return how, err
}

// replaceClaudeFile never shows half a file to a turn that is already running.
func replaceClaudeFile(dir, name string, data []byte) error {
	next, err := os.CreateTemp(dir, name+".*")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(next.Name()) }()
	_, err = next.Write(data)
	if err = errors.Join(err, next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), filepath.Join(dir, name))
}

var claudeFaultyKey = lazyRegexp(`settings\.json \(([^)]+)\)`)

// validate starts Claude with no prompt. Given one, it would go on without
// any of the settings if a single value was wrong.
func (c *claudeSettings) validate(args []string, emptyHome string) error {
	env := []string{"CLAUDE_CONFIG_DIR=" + emptyHome, "CLAUDE_SECURESTORAGE_CONFIG_DIR=" + emptyHome}
	_, said, err := c.askWith(env, append(slices.Clone(args), "--safe-mode", "--print")...)
	if strings.Contains(said, "did not load") {
		key := "a value"
		if found := claudeFaultyKey().FindStringSubmatch(said); found != nil {
			key = oneLine(found[1], maxToolName)
		}
		return fmt.Errorf("claude rejects %s in %s, and would drop your deny rules with it: run claude doctor, and correct that", key, strings.Join(c.files, " or "))
	}
	if said == "" && err != nil {
		return fmt.Errorf("claude could not check its settings: %w", err)
	}
	return nil
}

func (claude) review(s setup) ([]Caveat, error) {
	own, err := readClaudeSettings(s)
	if err != nil {
		return nil, err
	}
	var caveats caveatList
	caveats.name(own.servers, false, "callers do not get claude's MCP servers", "to offer them, publish claude -p as a plain command")
	if own.merged["disableAllHooks"] != true {
		hooks := slices.Concat(slices.Collect(maps.Keys(claudeSection(own.merged, "hooks"))), slices.Collect(maps.Keys(own.plugins)))
		caveats.programs(hooks, "claude's hooks run for callers, and may write", `if none of them is a guard, set "disableAllHooks": true in the workspace's .claude/settings.local.json`)
	}
	caveats.programs(own.managedHooks, "claude's managed hooks run for callers, and may write", "ask the admin of "+claudeManagedDir+" to remove them")
	caveats.name(own.lost, false, "callers do not get these of claude's settings", "put their instructions in CLAUDE.md, and their limits in permissions.deny")
	caveats.name(own.nestedInstructions(), false, "claude does not load these for callers", "import each in the workspace's CLAUDE.md, as @PATH with a \\ before each space")
	return caveats, nil
}

func (claude) needs(s setup) (needed needs) {
	own, err := readClaudeSettings(s)
	if err != nil {
		return needed // review has reported it
	}
	needed.modelURL = cmp.Or(own.env("ANTHROPIC_BASE_URL"), "https://api.anthropic.com")
	for _, script := range own.scripts() {
		if within(own.userHome, script) {
			needed.reads = append(needed.reads, script)
		}
	}
	key := cmp.Or(own.env("ANTHROPIC_API_KEY"), own.env("ANTHROPIC_AUTH_TOKEN"), own.env("CLAUDE_CODE_OAUTH_TOKEN"))
	stored := cmp.Or(own.loginDir(), own.configDir)
	if _, err := os.Stat(filepath.Join(stored, ".credentials.json")); err == nil && key == "" && own.merged["apiKeyHelper"] == nil {
		needed.writes = []string{stored} // renewing the login replaces that file
	}
	return needed
}

func (claude) login(s setup) (Login, error) {
	own, err := readClaudeSettings(s)
	if err != nil {
		return Login{}, err
	}
	home, err := os.MkdirTemp("", "relay-claude-")
	if err != nil {
		return Login{}, err
	}
	defer func() { _ = os.RemoveAll(home) }()
	how, err := own.install(home, home)
	if err != nil {
		return Login{}, err
	}
	said, _, err := s.askWith(how.env, append(how.args, "auth", "status")...)
	status, ok := decode[struct {
		LoggedIn  bool   `json:"loggedIn"`
		Method    string `json:"authMethod"`
		KeySource string `json:"apiKeySource"`
	}]([]byte(said))
	if !ok {
		return Login{}, cmp.Or(err, errors.New("claude auth status gave no JSON"))
	}
	plan := status.Method == "claude.ai" && status.KeySource == "" || status.Method == "oauth_token" && own.env("ANTHROPIC_AUTH_TOKEN") == ""
	return Login{LoggedIn: status.LoggedIn, Subscription: plan, Method: status.Method, Fix: "export ANTHROPIC_API_KEY, and pass --env ANTHROPIC_API_KEY"}, nil
}
