package agent

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"relay/internal/text"
	"relay/internal/wire"
)

var claudeManagedDir = cmp.Or(map[string]string{
	"darwin": "/Library/Application Support/ClaudeCode", "windows": `C:\Program Files\ClaudeCode`,
}[runtime.GOOS], "/etc/claude-code")

var (
	// Claude trusts the file that relay writes more than a workspace's, so only these move up from there.
	claudeWorkspaceKey = lazyRegexp(`^(permissions|hooks|env|apiKeyHelper|awsAuthRefresh|awsCredentialExport|gcpAuthRefresh|` +
		`model|fallbackModel|availableModels|modelOverrides|effortLevel|alwaysThinkingEnabled|language|outputStyle|agent|` +
		`claudeMdExcludes|respectGitignore|includeGitInstructions|enabledPlugins|disable.*)$`)
	// These choose programs to run, or files to write.
	claudeUnsafeVariable = lazyRegexp(`(?i)^(HOME|PATH|BASH_ENV|NODE_OPTIONS|(LD|DYLD|GIT|XDG|BUN|OTEL)_.*|CLAUDE_.*(DIRS?|FILE|PATH|PREFIX|WRAPPER))$`)
	claudeRootedRule     = lazyRegexp(`^((?:Read|Edit|Write|Glob|Grep)\()(/(?:[^/].*)?\))$`)
	claudeGlobEscaper    = strings.NewReplacer("[", `\[`, "]", `\]`, "*", `\*`)
)

// claudeSettings is what the publisher's own Claude would read in the workspace.
type claudeSettings struct {
	setup
	userHome, configDir string
	// merged is their settings less what widens, and files those that it came from.
	merged map[string]any
	files  []string
	denied []string
	// pinned are the publisher's scripts that a turn in a checkout runs.
	pinned []string
	// account is their .claude.json, less its history and servers.
	account map[string]any
	// plugins has the folder of each enabled plugin that has hooks.
	plugins                     map[string]string
	servers, managedHooks, lost []string
	managesServers              bool
	// err gathers the files that could not be understood.
	err error
}

func readClaudeSettings(s setup) (*claudeSettings, error) {
	c := &claudeSettings{setup: s, userHome: s.getenv("HOME"), merged: map[string]any{}, plugins: map[string]string{}}
	if runtime.GOOS == "windows" {
		c.userHome = s.getenv("USERPROFILE")
	}
	if c.userHome == "" {
		c.userHome, c.err = os.UserHomeDir()
	}
	if resolved, err := filepath.EvalSymlinks(s.dir); err == nil {
		c.dir = resolved // as Claude sees it
	}
	c.configDir = c.resolve(c.dir, cmp.Or(s.getenv("CLAUDE_CONFIG_DIR"), "~/.claude"))
	c.add(filepath.Join(c.configDir, "settings.json"), c.configDir, false)
	c.add(filepath.Join(c.dir, ".claude", "settings.json"), c.dir, true)
	for _, root := range slices.Compact(append([]string{c.dir}, claudeRepositoryRoots(c.dir)...)) {
		c.add(filepath.Join(root, ".claude", "settings.local.json"), c.dir, true)
	}
	c.readAccount()
	c.readManaged()
	c.readPlugins()
	if s.checkout != nil {
		c.enterCheckout()
	}
	c.narrow()
	return c, c.err
}

// claudeRepositoryRoots returns the top of dir's checkout and, for a worktree, that of the main one.
func claudeRepositoryRoots(dir string) []string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		link, err := text.ReadFile(filepath.Join(dir, ".git"))
		if main, _, linked := strings.Cut(strings.TrimPrefix(link, "gitdir: "), "/.git/worktrees/"); linked {
			if !filepath.IsAbs(main) {
				main = filepath.Join(dir, main)
			}
			return []string{dir, main}
		} else if !errors.Is(err, fs.ErrNotExist) {
			return []string{dir}
		}
	}
	return nil
}

// load returns a file's JSON object, which is nil if the file is missing or empty.
func (c *claudeSettings) load(path ...string) map[string]any {
	file := filepath.Join(path...)
	saved, err := text.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		c.err = errors.Join(c.err, fmt.Errorf("claude's settings cannot be read: %w", err))
	}
	object, ok := decode[map[string]any]([]byte(saved))
	if !ok && strings.TrimSpace(saved) != "" { // the decoder's own error could quote a key
		c.err = errors.Join(c.err, fmt.Errorf("%s is not a JSON object, so its restrictions would be lost: correct or remove it", file))
	}
	return object
}

// add merges a settings file, in whose rules /path starts at root.
func (c *claudeSettings) add(file, root string, workspace bool) {
	settings := c.load(file)
	if len(settings) == 0 || slices.Contains(c.files, file) {
		return
	}
	c.files = append(c.files, file)
	if workspace {
		maps.DeleteFunc(settings, func(key string, _ any) bool { return !claudeWorkspaceKey().MatchString(key) })
		maps.DeleteFunc(claudeSection(settings, "env"), func(name string, _ any) bool { return claudeUnsafeVariable().MatchString(name) })
	}
	rules, ok := decode[struct {
		Permissions struct {
			Deny []string `json:"deny"`
			Ask  []string `json:"ask"`
		} `json:"permissions"`
	}](wire.Marshal(settings))
	if !ok {
		c.err = errors.Join(c.err, fmt.Errorf("in %s, permissions.deny and permissions.ask must be lists of rules: correct them", file))
	}
	// Nobody is there to ask, and a hook must not answer instead.
	for _, rule := range append(rules.Permissions.Deny, rules.Permissions.Ask...) {
		if parts := claudeRootedRule().FindStringSubmatch(rule); parts != nil {
			rule = parts[1] + claudePattern(root) + parts[2]
		}
		if !strings.Contains(rule, "(!") { // once merged, an exception would reach the rules of other files
			c.denied = append(c.denied, rule)
		} else {
			c.lost = append(c.lost, rule)
		}
	}
	maps.DeleteFunc(claudeSection(settings, "permissions"), func(key string, value any) bool {
		return value == false || !strings.HasPrefix(key, "block") && !strings.HasPrefix(key, "disable")
	})
	mergeClaude(c.merged, settings)
}

// mergeClaude joins lists and objects, and lets any other later value win.
func mergeClaude(into, later map[string]any) {
	for key, value := range later {
		earlierList, wasList := into[key].([]any)
		if list, isList := value.([]any); isList && wasList && key != "fallbackModel" {
			into[key] = append(earlierList, list...)
		} else if claudeSection(into, key) != nil && claudeSection(later, key) != nil {
			mergeClaude(claudeSection(into, key), claudeSection(later, key))
		} else if value != nil {
			into[key] = value
		}
	}
}

func claudeSection(object map[string]any, key string) map[string]any {
	inner, _ := object[key].(map[string]any)
	return inner
}

// claudePattern returns the pattern of a rule for exactly this absolute path.
func claudePattern(path string) string {
	drive := filepath.VolumeName(path)
	path = strings.ToLower(strings.TrimSuffix(drive, ":")) + path[len(drive):]
	return "//" + claudeGlobEscaper.Replace(strings.Trim(filepath.ToSlash(path), "/"))
}

func (c *claudeSettings) readAccount() {
	if c.getenv("CLAUDE_CONFIG_DIR") == "" {
		c.account = c.load(c.userHome, ".claude.json")
	} else {
		c.account = c.load(c.configDir, ".claude.json")
	}
	scopes := []map[string]any{c.account, c.load(c.dir, ".mcp.json")}
	for _, dir := range append(claudeRepositoryRoots(c.dir), c.dir) {
		scopes = append(scopes, claudeSection(claudeSection(c.account, "projects"), filepath.ToSlash(dir)))
	}
	for _, scope := range scopes {
		c.servers = slices.AppendSeq(c.servers, maps.Keys(claudeSection(scope, "mcpServers")))
	}
	delete(c.account, "projects")
	delete(c.account, "mcpServers")
}

// readManaged only looks: Claude applies an admin's settings itself.
func (c *claudeSettings) readManaged() {
	dropIns, _ := filepath.Glob(filepath.Join(claudeManagedDir, "managed-settings.d", "*.json"))
	for _, file := range append(dropIns, filepath.Join(claudeManagedDir, "managed-settings.json"), filepath.Join(c.configDir, "remote-settings.json")) {
		c.managedHooks = slices.AppendSeq(c.managedHooks, maps.Keys(claudeSection(c.load(file), "hooks")))
	}
	if managed := c.load(claudeManagedDir, "managed-mcp.json"); managed != nil {
		c.managesServers = true
		for name := range claudeSection(managed, "mcpServers") {
			c.servers = append(c.servers, name)
			mergeClaude(c.merged, map[string]any{"deniedMcpServers": []any{map[string]any{"serverName": name}}})
		}
	}
}

func (c *claudeSettings) readPlugins() {
	installed := claudeSection(c.load(cmp.Or(c.env("CLAUDE_CODE_PLUGIN_CACHE_DIR"), filepath.Join(c.configDir, "plugins")), "installed_plugins.json"), "plugins")
	enabled := claudeSection(c.merged, "enabledPlugins")
	for _, folder := range filepath.SplitList(c.env("CLAUDE_CODE_PLUGIN_DIRS")) {
		c.plugins["plugin "+filepath.Base(folder)] = folder
	}
	for name, on := range enabled {
		if on == false || strings.HasSuffix(name, "@builtin") {
			continue
		}
		delete(enabled, name) // or Claude would install it again
		copies, _ := installed[name].([]any)
		for _, entry := range copies {
			place, _ := entry.(map[string]any)
			folder, _ := place["installPath"].(string)
			if _, err := os.Stat(filepath.Join(folder, "hooks")); folder != "" && (err == nil || c.load(folder, ".claude-plugin", "plugin.json")["hooks"] != nil) {
				c.plugins["plugin "+name] = folder
			}
		}
		if c.plugins["plugin "+name] == "" {
			c.lost = append(c.lost, "plugin "+name)
		}
	}
}

// narrow takes out what could widen a turn, or the next one.
func (c *claudeSettings) narrow() {
	delete(claudeSection(c.merged, "hooks"), "PermissionRequest") // it can only approve what is otherwise refused
	if c.merged["agent"] != nil {
		c.lost = append(c.lost, "agent")
	}
	if style := c.merged["outputStyle"]; style != nil && !slices.Contains([]string{"default", "explanatory", "learning"}, strings.ToLower(fmt.Sprint(style))) {
		c.lost = append(c.lost, "outputStyle")
	}
	delete(c.merged, "agent")
	delete(c.merged, "extraKnownMarketplaces")
	delete(c.merged, "cleanupPeriodDays")
	if home, err := filepath.EvalSymlinks(c.homes); err == nil && within(c.dir, home) {
		c.denied = append(c.denied, "Read("+claudePattern(home)+")", "Edit("+claudePattern(home)+")")
	}
	if c.allowWrite {
		guarded := slices.Concat(c.scripts(), c.pinned, []string{c.configDir})
		for _, name := range (claude{}).facts().SettingsPaths {
			c.denied, guarded = append(c.denied, "Edit(**/"+name+")"), append(guarded, filepath.Join(c.dir, name))
		}
		for _, path := range slices.Concat(guarded, c.files, keptIn(c.dir, c.configDir, filepath.Join(c.dir, ".claude"))) {
			if target, err := filepath.EvalSymlinks(c.checkout.twin(path)); err == nil && within(c.dir, target) {
				c.denied = append(c.denied, "Edit("+claudePattern(target)+")")
			}
		}
	}
	mergeClaude(c.merged, map[string]any{"permissions": map[string]any{
		"deny": c.denied,
		"blockFileToolReadsOutsideWorkingDirectories": true, // --restricted alone admits an admin's extra folders
	}})
}

// scripts returns the files that the commands of hooks and login helpers name.
func (c *claudeSettings) scripts() (paths []string) {
	commands := []any{c.merged["hooks"], c.merged["apiKeyHelper"], c.merged["awsAuthRefresh"], c.merged["awsCredentialExport"], c.merged["gcpAuthRefresh"]}
	known := map[string]string{"HOME": c.userHome, "CLAUDE_PROJECT_DIR": c.dir, "CLAUDE_CONFIG_DIR": c.configDir}
	for word := range strings.FieldsFuncSeq(strings.NewReplacer(`\"`, "", "'", "").Replace(string(wire.Marshal(commands))), func(r rune) bool { return strings.ContainsRune(` ";&|<>()`, r) }) {
		path := c.resolve(c.dir, os.Expand(word, func(name string) string { return known[strings.Split(name, ":")[0]] }))
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			paths = append(paths, path)
		}
	}
	return paths
}

// env returns a variable as Claude sees it.
func (c *claudeSettings) env(name string) string {
	set, _ := claudeSection(c.merged, "env")[name].(string)
	return cmp.Or(set, c.getenv(name))
}

// loginDir is the folder that the publisher's login is filed under, as they spell it, or empty for the usual one.
func (c *claudeSettings) loginDir() string {
	return cmp.Or(c.getenv("CLAUDE_SECURESTORAGE_CONFIG_DIR"), c.getenv("CLAUDE_CONFIG_DIR"))
}

func (c *claudeSettings) resolve(dir, path string) string {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		return filepath.Join(c.userHome, rest)
	} else if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
