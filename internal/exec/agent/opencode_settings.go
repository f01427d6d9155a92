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

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"relay/internal/text"
)

const opencodeInline = "OPENCODE_CONFIG_CONTENT"

// opencodeSettings is the little that relay must know of all scopes together. Permissions are left to opencode.
type opencodeSettings struct {
	getenv func(string) string
	// top is the repository's root, or else the file system's.
	home, config, data, top string
	// files and folders are where it looks for settings, and included what those pull in.
	files, folders, included []string
	inline                   map[string]jsontext.Value
	// projectFolders are the .opencode folders in the repository, and firstProjectFile where its files start.
	projectFolders   []string
	firstProjectFile int

	defaultAgent, model string
	agents              map[string]opencodeAgent
	providers           map[string]opencodeProvider
	logins              map[string]struct {
		Type string `json:"type"`
	}
	// unchecked are the sources that outrank relay's settings, or that it cannot see.
	servers, plugins, tools, unchecked []string
}

type opencodeAgent struct {
	Model   string `json:"model"`
	Disable *bool  `json:"disable"`
}

type opencodeProvider struct {
	BaseURL string `json:"baseURL"`
	APIKey  string `json:"apiKey"`
}

func readOpencodeSettings(s setup) (*opencodeSettings, error) {
	o := &opencodeSettings{getenv: s.getenv, agents: map[string]opencodeAgent{}, providers: map[string]opencodeProvider{}}
	if o.home = s.getenv("HOME"); o.home == "" || runtime.GOOS == "windows" {
		o.home, _ = os.UserHomeDir()
	}
	o.config, o.data = o.folder("XDG_CONFIG_HOME", ".config"), o.folder("XDG_DATA_HOME", ".local/share")
	o.locate(s.dir)
	for _, file := range o.files {
		if err := o.addFile(file, false); err != nil {
			return nil, err
		}
	}
	if inline := strings.TrimSpace(s.getenv(opencodeInline)); inline != "" {
		if opencodeDecode(inline, &o.inline) != nil || o.add(inline, opencodeInline, s.dir, false) != nil {
			return nil, fmt.Errorf("%s must be a JSON object of settings, as relay adds to it: fix it or unset it", opencodeInline)
		} else if o.inline["mode"] != nil {
			return nil, fmt.Errorf(`relay needs "mode" in %s for itself: rename yours to "agent"`, opencodeInline)
		}
	}
	for _, file := range opencodeFiles(o.managed()) {
		if err := o.addFile(file, true); err != nil {
			return nil, err
		}
	}
	// opencode would go on without them.
	if rules := s.getenv("OPENCODE_PERMISSION"); rules != "" && !jsontext.Value(rules).IsValid(lenient) {
		return nil, errors.New("OPENCODE_PERMISSION is not JSON, so its rules would be lost: fix it or unset it")
	}
	o.findPrograms()
	saved, _ := text.ReadFile(filepath.Join(o.data, "auth.json"))
	_ = opencodeDecode(cmp.Or(s.getenv("OPENCODE_AUTH_CONTENT"), saved), &o.logins) // to opencode too, a broken one is none
	for address, login := range o.logins {
		if login.Type == "wellknown" {
			o.unchecked = append(o.unchecked, address)
		}
	}
	if s.worktree {
		return o, o.checkProject()
	}
	return o, nil
}

// locate lists the scopes, weakest first.
func (o *opencodeSettings) locate(dir string) {
	dir, _ = filepath.Abs(dir)
	dir = realPath(dir)
	var project []string
	o.folders = []string{o.config}
	for o.top = dir; ; o.top = filepath.Dir(o.top) {
		if !o.isOn("OPENCODE_DISABLE_PROJECT_CONFIG") {
			project, o.folders = append(opencodeFiles(o.top), project...), append(o.folders, filepath.Join(o.top, ".opencode"))
		}
		if _, err := os.Stat(filepath.Join(o.top, ".git")); err == nil || o.top == filepath.Dir(o.top) {
			break
		}
	}
	o.projectFolders = slices.Clone(o.folders[1:])
	if own := filepath.Join(o.home, ".opencode"); !slices.Contains(o.folders, own) {
		o.folders = append(o.folders, own)
	}
	if folder := o.getenv("OPENCODE_CONFIG_DIR"); folder != "" {
		o.folders = append(o.folders, pathFrom(dir, folder))
	}
	o.files = append([]string{filepath.Join(o.config, "config.json")}, opencodeFiles(o.config)...)
	if file := o.getenv("OPENCODE_CONFIG"); file != "" {
		o.files = append(o.files, pathFrom(dir, file))
	}
	o.firstProjectFile = len(o.files)
	o.files = append(o.files, project...)
	for _, folder := range o.folders[1:] {
		o.files = append(o.files, opencodeFiles(folder)...)
	}
}

func (o *opencodeSettings) addFile(path string, managed bool) error {
	saved, err := text.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || err == nil && strings.TrimSpace(saved) == "" {
		return nil
	} else if err != nil {
		return fmt.Errorf("opencode's settings cannot be read: %w", err)
	}
	if o.add(saved, path, filepath.Dir(path), managed) != nil { // its error may quote a key
		return fmt.Errorf("%s is not valid opencode settings: fix it; opencode debug config shows where", path)
	}
	return nil
}

var opencodeReference = lazyRegexp(`(?m)^\s*//.*|\{(env|file):([^}]+)\}`)

// expand fills in {env:NAME} and {file:PATH}.
func (o *opencodeSettings) expand(saved, dir string) string {
	for _, kind := range []string{"env", "file"} {
		saved = opencodeReference().ReplaceAllStringFunc(saved, func(found string) string {
			parts := opencodeReference().FindStringSubmatch(found)
			if parts[1] != kind {
				return found
			} else if kind == "env" {
				return o.getenv(parts[2])
			}
			path := pathFrom(dir, parts[2])
			if rest, inHome := strings.CutPrefix(parts[2], "~/"); inHome {
				path = filepath.Join(o.home, rest)
			}
			o.included = append(o.included, path)
			content, _ := text.ReadFile(path) // opencode refuses to start without it
			quoted, _ := jsontext.AppendQuote(nil, strings.TrimSpace(content))
			return string(quoted[1 : len(quoted)-1])
		})
	}
	return saved
}

func (o *opencodeSettings) add(saved, source, dir string, managed bool) error {
	var scope struct {
		DefaultAgent string                   `json:"default_agent"`
		Model        any                      `json:"model"`
		LSP          any                      `json:"lsp"`
		Formatter    any                      `json:"formatter"`
		Agent        map[string]opencodeAgent `json:"agent"`
		Mode         map[string]any           `json:"mode"`
		Provider     map[string]struct {
			Options opencodeProvider `json:"options"`
		} `json:"provider"`
		MCP    map[string]map[string]any `json:"mcp"`
		Plugin []any                     `json:"plugin"`
	}
	if err := opencodeDecode(o.expand(saved, dir), &scope); err != nil {
		return err
	}
	model, _ := scope.Model.(string)
	o.defaultAgent, o.model = cmp.Or(scope.DefaultAgent, o.defaultAgent), cmp.Or(model, o.model)
	for name, agent := range scope.Agent {
		o.agents[name] = opencodeAgent{cmp.Or(agent.Model, o.agents[name].Model), cmp.Or(agent.Disable, o.agents[name].Disable)}
	}
	for name, p := range scope.Provider {
		o.providers[name] = opencodeProvider{cmp.Or(p.Options.BaseURL, o.providers[name].BaseURL), cmp.Or(p.Options.APIKey, o.providers[name].APIKey)}
	}
	for name, server := range scope.MCP {
		switch isServer := server["type"] != nil || server["enabled"] != nil; {
		case name == "servers" && !isServer: // the newer layout
			o.servers = slices.AppendSeq(o.servers, maps.Keys(server))
		case isServer && server["enabled"] != false:
			o.servers = append(o.servers, name)
		}
	}
	for _, plugin := range scope.Plugin {
		if withOptions, is := plugin.([]any); is && len(withOptions) > 0 {
			plugin = withOptions[0]
		}
		name := strings.TrimPrefix(fmt.Sprint(plugin), "file://")
		if strings.HasPrefix(name, ".") {
			name = pathFrom(dir, name)
		} else if _, host, hasUser := strings.Cut(name, "@"); hasUser && strings.Contains(name, "://") {
			name = host
		}
		o.plugins = append(o.plugins, name)
	}
	isOn := func(setting any) bool { return setting != nil && setting != false }
	if managed && (len(scope.MCP)+len(scope.Mode) > 0 || isOn(scope.LSP) || isOn(scope.Formatter)) {
		o.unchecked = append(o.unchecked, source)
	}
	return nil
}

func (o *opencodeSettings) findPrograms() {
	scripts := func(folder, kind string) (paths []string) {
		for _, folder := range []string{filepath.Join(folder, kind), filepath.Join(folder, kind+"s")} {
			entries, _ := os.ReadDir(folder)
			for _, entry := range entries {
				if ending := filepath.Ext(entry.Name()); ending == ".js" || ending == ".ts" {
					paths = append(paths, filepath.Join(folder, entry.Name()))
				}
			}
		}
		return paths
	}
	for _, folder := range o.folders {
		o.plugins, o.tools = append(o.plugins, scripts(folder, "plugin")...), append(o.tools, scripts(folder, "tool")...)
	}
	if o.isOn("OPENCODE_PURE") {
		o.plugins = nil
	}
	for _, user := range []string{"", o.getenv("USER")} {
		profile, _ := filepath.Glob(filepath.Join("/Library/Managed Preferences", user, "ai.opencode.managed.plist"))
		o.unchecked = append(o.unchecked, profile...)
	}
}

// agent names the one that opencode run would use.
func (o *opencodeSettings) agent() string {
	if off := o.agents["build"].Disable; o.defaultAgent == "" && off != nil && *off {
		return "plan"
	}
	return cmp.Or(o.defaultAgent, "build")
}

func (o *opencodeSettings) modelFor(s setup) string {
	return cmp.Or(s.model, o.agents[o.agent()].Model, o.model)
}

func (o *opencodeSettings) providerFor(s setup) string {
	provider, _, _ := strings.Cut(o.modelFor(s), "/")
	if provider == "" && len(o.logins) > 0 {
		return slices.Min(slices.Collect(maps.Keys(o.logins)))
	}
	return provider
}

// readable is what the sandbox must not hide, or a rule or an instruction would be lost unsaid.
func (o *opencodeSettings) readable() []string {
	paths := slices.Concat(o.files, o.folders, []string{o.managed(), filepath.Join(o.home, ".claude", "CLAUDE.md"),
		filepath.Join(o.home, ".gitconfig"), filepath.Join(filepath.Dir(o.config), "git", "config"), filepath.Join(filepath.Dir(o.config), "git", "ignore")})
	return slices.DeleteFunc(paths, func(path string) bool {
		_, err := os.Stat(path)
		return err != nil
	})
}

func (o *opencodeSettings) managed() string {
	usual := map[string]string{"darwin": "/Library/Application Support", "windows": cmp.Or(o.getenv("ProgramData"), `C:\ProgramData`)}[runtime.GOOS]
	return cmp.Or(o.getenv("OPENCODE_TEST_MANAGED_CONFIG_DIR"), filepath.Join(cmp.Or(usual, "/etc"), "opencode"))
}

func (o *opencodeSettings) folder(variable, usual string) string {
	return filepath.Join(cmp.Or(o.getenv(variable), filepath.Join(o.home, usual)), "opencode")
}

func (o *opencodeSettings) isOn(variable string) bool {
	return o.getenv(variable) == "1" || strings.EqualFold(o.getenv(variable), "true")
}

func opencodeFiles(folder string) []string {
	return []string{filepath.Join(folder, "opencode.json"), filepath.Join(folder, "opencode.jsonc")}
}

// opencodeDecode reads JSON with comments and trailing commas.
func opencodeDecode(saved string, into any) error {
	plain, err := hujson.Standardize([]byte(saved + "\n"))
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, into, lenient)
}
