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

	"github.com/pelletier/go-toml/v2"

	"relay/internal/text"
)

// codexTable is a TOML table.
type codexTable map[string]any

func (t codexTable) table(key string) codexTable {
	inner, _ := t[key].(map[string]any)
	return inner
}

func (t codexTable) text(key string) string {
	s, _ := t[key].(string)
	return s
}

// merge lays a copy of upper over t, as Codex does with its layers.
func (t codexTable) merge(upper codexTable) {
	for key, value := range upper {
		if inner := upper.table(key); inner != nil {
			if t.table(key) == nil {
				t[key] = map[string]any{}
			}
			t.table(key).merge(inner)
		} else {
			t[key] = value
		}
	}
}

// enabled lists the tables in t that are not switched off.
func (t codexTable) enabled() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(t)), func(name string) bool { return t.table(name)["enabled"] == false })
}

func inlineTOML(value any) string {
	var line strings.Builder
	_ = toml.NewEncoder(&line).SetTablesInline(true).Encode(codexTable{"v": value})
	return strings.TrimSpace(strings.TrimPrefix(line.String(), "v = "))
}

func readCodexTable(path string) (codexTable, error) {
	table := codexTable{}
	saved, err := text.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || err != nil && !codexIsDir(filepath.Dir(path)) && !errors.Is(err, fs.ErrPermission) {
		return table, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read codex's settings: %w", err)
	}
	// The parser's message can quote a secret.
	if err := toml.Unmarshal([]byte(saved), &table); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			path = fmt.Sprintf("%s, line %d,", path, line)
		}
		return nil, fmt.Errorf("%s is not valid TOML: mend it, so that none of codex's restrictions is lost", path)
	}
	return table, nil
}

// codexSettings is what Codex would load in a workspace.
type codexSettings struct {
	// home is the publisher's CODEX_HOME, and user the config.toml in it.
	home         string
	user, merged codexTable
	// profile is the chosen permission profile, with all that it extends.
	profile codexTable
	// serversOff switches off every MCP server, those of untrusted folders too.
	serversOff codexTable
	// hooks names the files that have some, and enforced the keys that outrank the command line.
	hooks, enforced []string
	roleFolder      bool
	// projectDirs are the trusted .codex folders, and project what a checkout gets of their config.toml.
	projectDirs []string
	project     codexTable
}

func codexSystemDir(s setup) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(cmp.Or(s.getenv("ProgramData"), `C:\ProgramData`), "OpenAI", "Codex")
	}
	return "/etc/codex"
}

func readCodexSettings(s setup) (*codexSettings, error) {
	ownHome, _ := os.UserHomeDir()
	home := cmp.Or(s.getenv("CODEX_HOME"), filepath.Join(cmp.Or(s.getenv("HOME"), ownHome), ".codex"))
	return readCodexLayers(s, codexSystemDir(s), realPath(pathFrom(s.dir, home)))
}

func readCodexLayers(s setup, system, home string) (*codexSettings, error) {
	c := &codexSettings{home: home, merged: codexTable{}, serversOff: codexTable{}, project: codexTable{}}
	var failed error
	read := func(dir, name string) codexTable {
		layer, err := readCodexTable(filepath.Join(dir, name))
		failed = cmp.Or(failed, err)
		return layer
	}
	apply := func(dir, name string) codexTable {
		layer := read(dir, name)
		c.add(layer, filepath.Join(dir, name))
		return layer
	}
	apply(system, "config.toml")
	c.user = apply(home, "config.toml")
	if name := codexProfileArgument(s.extraArgs); name != "" {
		apply(home, name+".config.toml")
	}
	folders, projects := codexProjectFolders(realPath(s.dir), c.merged), c.merged.table("projects")
	for _, folder := range folders {
		trust := func(path string) string { return projects.table(path).text("trust_level") }
		switch dir := filepath.Join(folder, ".codex"); {
		case dir == home:
		case cmp.Or(trust(folder), trust(folders[0]), trust(codexMainCheckout(folders[0]))) == "trusted":
			c.addProject(dir, apply(dir, "config.toml"))
		default:
			layer, _ := readCodexTable(filepath.Join(dir, "config.toml"))
			c.switchOffServers(layer)
		}
	}
	managedDir := system
	if runtime.GOOS == "windows" {
		managedDir = home
	}
	managed := apply(managedDir, "managed_config.toml")
	for _, key := range []string{"approvals_reviewer", "default_permissions", "mcp_servers", "notify", "sandbox_mode"} {
		if value, set := managed[key]; set && value != "user" {
			c.enforced = append(c.enforced, key)
		}
	}
	required := read(system, "requirements.toml")
	if len(required.table("hooks")) > 0 {
		c.hooks = append(c.hooks, filepath.Join(system, "requirements.toml"))
	}
	if required["allowed_permission_profiles"] != nil {
		failed = cmp.Or(failed, fmt.Errorf("allowed_permission_profiles in %s keeps relay from narrowing codex: publish it as a plain command, relay serve -- codex exec", filepath.Join(system, "requirements.toml")))
	}
	if s.worktree {
		failed = cmp.Or(failed, c.checkProject())
	}
	return c, cmp.Or(failed, c.resolveProfile())
}

func (c *codexSettings) add(layer codexTable, path string) {
	c.merged.merge(layer)
	c.switchOffServers(layer)
	if hooks := layer.table("hooks"); len(hooks) > 1 || len(hooks) == 1 && hooks["state"] == nil {
		c.hooks = append(c.hooks, path)
	}
	if dir, name := filepath.Split(path); name == "config.toml" {
		if codexExists(dir + "hooks.json") {
			c.hooks = append(c.hooks, dir+"hooks.json")
		}
		c.roleFolder = c.roleFolder || codexIsDir(dir+"agents")
	}
}

func (c *codexSettings) switchOffServers(layer codexTable) {
	servers := layer.table("mcp_servers")
	for name := range servers {
		// Codex wants a transport even of a server that is off, and the real one may hold a secret.
		if _, known := c.serversOff[name]; known {
			continue
		} else if servers.table(name)["url"] != nil {
			c.serversOff[name] = codexTable{"enabled": false, "url": "http://off.invalid"}
		} else {
			c.serversOff[name] = codexTable{"enabled": false, "command": "off"}
		}
	}
}

func (c *codexSettings) servers() []string { return c.merged.table("mcp_servers").enabled() }
func (c *codexSettings) plugins() []string { return c.merged.table("plugins").enabled() }

func (c *codexSettings) hasRoles() bool {
	agents := c.merged.table("agents")
	return c.roleFolder || slices.ContainsFunc(agents.enabled(), func(name string) bool { return agents.table(name)["config_file"] != nil })
}

func (c *codexSettings) dotenv() map[string]string {
	saved, _ := text.ReadFile(filepath.Join(c.home, ".env"))
	return parseDotenv(saved)
}

func (c *codexSettings) provider() codexTable {
	return c.merged.table("model_providers").table(c.merged.text("model_provider"))
}

func (c *codexSettings) usesOpenAILogin() bool {
	return cmp.Or(c.merged.text("model_provider"), "openai") == "openai" || c.provider()["requires_openai_auth"] == true
}

func codexProfileArgument(args []string) (name string) {
	for i, arg := range args {
		if flag, value, joined := strings.Cut(arg, "="); flag != "-p" && flag != "--profile" {
			continue
		} else if joined {
			name = value
		} else if i+1 < len(args) {
			name = args[i+1]
		}
	}
	return name
}

// codexProjectFolders returns the folders from the project's root down to dir.
func codexProjectFolders(dir string, settings codexTable) (folders []string) {
	markers, set := settings["project_root_markers"].([]any)
	if !set {
		markers = []any{".git"}
	}
	for folder := dir; ; folder = filepath.Dir(folder) {
		folders = slices.Insert(folders, 0, folder)
		if slices.ContainsFunc(markers, func(marker any) bool { return codexExists(filepath.Join(folder, fmt.Sprint(marker))) }) {
			return folders
		} else if folder == filepath.Dir(folder) {
			return []string{dir}
		}
	}
}

// codexMainCheckout returns the checkout whose trust a git worktree shares.
func codexMainCheckout(root string) string {
	pointer, _ := os.ReadFile(filepath.Join(root, ".git"))
	path := filepath.ToSlash(strings.TrimPrefix(string(pointer), "gitdir: "))
	if main, _, found := strings.Cut(path, "/.git/worktrees/"); found && filepath.IsAbs(main) {
		return filepath.Clean(main)
	} else if found {
		return filepath.Join(root, main)
	}
	return root
}

func codexExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func codexIsDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
