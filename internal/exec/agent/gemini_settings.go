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

	"github.com/go-json-experiment/json"
	"github.com/tailscale/hujson"

	"relay/internal/text"
)

// geminiJSON is one of Gemini's JSON files, or several merged.
type geminiJSON map[string]any

func (j geminiJSON) at(path string) any {
	var value any = map[string]any(j)
	for key := range strings.SplitSeq(path, ".") {
		parent, _ := value.(map[string]any)
		value = parent[key]
	}
	return value
}

func (j geminiJSON) text(path string) string {
	value, _ := j.at(path).(string)
	return value
}

func (j geminiJSON) list(path string) []string { return geminiStrings(j.at(path)) }

// geminiStrings returns a string, the strings of an array, or the keys of an object.
func geminiStrings(value any) (all []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case map[string]any:
		return slices.Collect(maps.Keys(value))
	case []any:
		for _, item := range value {
			all = append(all, geminiStrings(item)...)
		}
	}
	return all
}

// mergeGemini lays over on top of base, and changes neither. Lists of hooks and of what is barred add up.
func mergeGemini(base, over map[string]any, addUp bool) geminiJSON {
	merged := geminiJSON{}
	maps.Copy(merged, base)
	for key, value := range over {
		adds := addUp || slices.Contains([]string{"hooks", "exclude", "confirmationRequired", "customIgnoreFilePaths", "excludedEnvVars", "disabled"}, key)
		if object, is := value.(map[string]any); is {
			earlier, _ := merged[key].(map[string]any)
			value = map[string]any(mergeGemini(earlier, object, adds))
		} else if list, is := value.([]any); is && adds {
			earlier, _ := merged[key].([]any)
			value = slices.Concat(earlier, list)
		}
		merged[key] = value
	}
	return merged
}

// geminiSettings is how the publisher has Gemini set up.
type geminiSettings struct {
	setup
	// folder is their ~/.gemini.
	userHome, folder string
	// theirs is the user's settings with the workspace's. Gemini reads the system's by itself. all is both.
	theirs, system, all geminiJSON
	// untrusted names workspace settings that Gemini would not load.
	untrusted string
	dotenv    map[string]string
	// rules are those of their policies, the strongest first.
	rules, checkers []geminiRule
	systemPolicies  bool
	servers, hooks  []string
	// reads are the paths that Gemini itself has to read.
	reads []string
	err   error
}

func readGeminiSettings(s setup) (*geminiSettings, error) {
	g := &geminiSettings{setup: s, userHome: s.getenv("HOME")}
	systemFolder := "/etc/gemini-cli"
	switch runtime.GOOS {
	case "darwin":
		systemFolder = "/Library/Application Support/GeminiCli"
	case "windows":
		systemFolder, g.userHome = `C:\ProgramData\gemini-cli`, s.getenv("USERPROFILE")
	}
	if g.userHome == "" {
		g.userHome, _ = os.UserHomeDir()
	}
	g.dir, g.err = filepath.Abs(s.dir)
	g.folder = filepath.Join(pathFrom(g.dir, cmp.Or(s.getenv("GEMINI_CLI_HOME"), g.userHome)), ".gemini")
	systemPath := cmp.Or(s.getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), filepath.Join(systemFolder, "settings.json"))
	defaultsPath := cmp.Or(s.getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), filepath.Join(filepath.Dir(systemPath), "system-defaults.json"))
	defaults, overrides := g.readJSON(defaultsPath), g.readJSON(systemPath)
	merge := func(settings geminiJSON) {
		g.theirs = mergeGemini(g.theirs, settings, false)
		g.all = mergeGemini(mergeGemini(defaults, g.theirs, false), overrides, false)
	}
	g.system = mergeGemini(defaults, overrides, false)
	merge(g.readJSON(filepath.Join(g.folder, "settings.json")))
	trusted := g.trusted()
	if path := filepath.Join(g.dir, ".gemini", "settings.json"); filepath.Dir(path) != g.folder {
		workspace := g.readJSON(path)
		delete(workspace, "experimental") // it names programs that Gemini takes only from the user
		if !trusted && len(workspace) > 0 {
			g.untrusted, workspace = path, workspace.only("tools.exclude", "tools.confirmationRequired", "context.fileFiltering.customIgnoreFilePaths")
		}
		merge(workspace)
	}
	g.readDotenv(trusted)
	g.servers = g.all.list("mcpServers")
	if g.all.text("mcp.serverCommand") != "" {
		g.servers = append(g.servers, "mcp.serverCommand")
	}
	for _, event := range g.all.list("hooks") {
		if len(g.all.list("hooks."+event)) > 0 {
			g.hooks = append(g.hooks, event)
		}
	}
	g.readPolicies(true, g.paths("adminPolicyPaths")...)
	if paths := g.paths("policyPaths"); len(paths) > 0 {
		g.readPolicies(true, paths...)
	} else {
		g.readPolicies(true, filepath.Join(g.folder, "policies"))
	}
	g.readExtensions()
	g.systemPolicies = len(g.policyFiles(filepath.Join(systemFolder, "policies"))) > 0
	for _, path := range append(g.paths(geminiIgnoreFiles), systemFolder, systemPath, defaultsPath) {
		// A workspace must not open a folder in the sandbox by calling it an ignore file.
		if info, err := os.Stat(path); err == nil && (info.Mode().IsRegular() || path == systemFolder) {
			g.reads = append(g.reads, path)
		}
	}
	if s.checkout != nil {
		g.enterCheckout()
	}
	return g, g.err
}

const geminiIgnoreFiles = "context.fileFiltering.customIgnoreFilePaths"

func (j geminiJSON) only(paths ...string) (kept geminiJSON) {
	for _, path := range paths {
		if value := j.at(path); value != nil {
			kept = kept.with(path, value)
		}
	}
	return kept
}

func (j geminiJSON) with(path string, value any) geminiJSON {
	for _, key := range slices.Backward(strings.Split(path, ".")) {
		value = map[string]any{key: value}
	}
	return mergeGemini(j, value.(map[string]any), false)
}

// narrowed is the settings.json of a turn.
func (g *geminiSettings) narrowed() geminiJSON {
	settings := g.theirs
	for path, value := range map[string]any{
		"tools.core": g.tools(), "tools.allowed": []string{}, "tools.discoveryCommand": "", "context.includeDirectories": []string{},
		"ide.enabled": false, "general.plan.enabled": false, "experimental.autoMemory": false,
	} {
		settings = settings.with(path, value)
	}
	delete(settings, "mcpServers")
	return settings
}

// read returns a file's text, or nothing if there is no such file.
func (g *geminiSettings) read(path string) string {
	content, err := text.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		g.fail(path, err)
	}
	return content
}

func (g *geminiSettings) fail(path string, err error) {
	if err != nil && g.err == nil {
		g.err = fmt.Errorf("cannot use gemini's settings in %s: %w; mend or remove that file", path, err)
	}
}

func (g *geminiSettings) readJSON(path string) (settings geminiJSON) {
	if content := g.read(path); strings.TrimSpace(content) != "" {
		// A parser's own message could quote a secret.
		if plain, err := hujson.Standardize([]byte(content + "\n")); err != nil || json.Unmarshal(plain, &settings, lenient) != nil {
			g.fail(path, errors.New("it is not a JSON object"))
		}
	}
	return settings
}

func (g *geminiSettings) trusted() bool {
	switch asked := g.getenv("GEMINI_CLI_TRUST_WORKSPACE"); {
	case asked == "false" || g.getenv("GEMINI_RESTRICTED_MODE") == "true":
		return false
	case asked == "true" || g.all.at("security.folderTrust.enabled") == false:
		return true
	}
	longest, trusted := 0, false
	for folder, level := range g.readJSON(cmp.Or(g.getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), filepath.Join(g.folder, "trustedFolders.json"))) {
		length := len(folder)
		if level == "TRUST_PARENT" {
			folder = filepath.Dir(folder)
		}
		if within(realPath(folder), realPath(g.dir)) && length > longest {
			longest, trusted = length, level == "TRUST_FOLDER" || level == "TRUST_PARENT"
		}
	}
	return trusted
}

// readDotenv reads the one .env file that Gemini would.
func (g *geminiSettings) readDotenv(trusted bool) {
	var folders []string
	for folder := g.dir; !slices.Contains(folders, folder) && g.all.at("advanced.ignoreLocalEnv") != true; folder = filepath.Dir(folder) {
		folders = append(folders, folder)
	}
	g.dotenv = map[string]string{}
	for _, folder := range append(folders, filepath.Dir(g.folder)) {
		for _, path := range []string{filepath.Join(folder, ".gemini", ".env"), filepath.Join(folder, ".env")} {
			content, err := text.ReadFile(path)
			if err != nil {
				continue
			}
			g.dotenv = parseDotenv(content)
			maps.DeleteFunc(g.dotenv, func(name, _ string) bool {
				isLogin := slices.Contains([]string{"GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"}, name)
				return strings.HasPrefix(name, "GEMINI_CLI_") || !isLogin && !trusted && folder != filepath.Dir(g.folder)
			})
			return
		}
	}
}

func (g *geminiSettings) env(name string) string { return cmp.Or(g.getenv(name), g.dotenv[name]) }

func (g *geminiSettings) expand(value string) string {
	return os.Expand(value, func(variable string) string {
		name, fallback, _ := strings.Cut(variable, ":-")
		return cmp.Or(g.env(name), fallback, "$"+name)
	})
}

// paths returns a setting that lists files or folders.
func (g *geminiSettings) paths(key string) (paths []string) {
	for _, path := range g.all.list(key) {
		if path = g.expand(path); path == "~" || strings.HasPrefix(filepath.ToSlash(path), "~/") {
			path = filepath.Join(filepath.Dir(g.folder), path[1:])
		}
		paths = append(paths, pathFrom(g.dir, path))
	}
	return paths
}

// readExtensions takes each as switched on, which errs on the narrow side.
func (g *geminiSettings) readExtensions() {
	entries, _ := os.ReadDir(filepath.Join(g.folder, "extensions"))
	for _, entry := range entries {
		folder := filepath.Join(g.folder, "extensions", entry.Name())
		if info, err := os.Stat(folder); err != nil || !info.IsDir() {
			continue
		}
		if installed := g.readJSON(filepath.Join(folder, ".gemini-extension-install.json")); installed.text("type") == "link" {
			folder = pathFrom(g.dir, installed.text("source"))
		}
		g.reads = append(g.reads, folder)
		g.servers = append(g.servers, g.readJSON(filepath.Join(folder, "gemini-extension.json")).list("mcpServers")...)
		if len(g.readJSON(filepath.Join(folder, "hooks", "hooks.json")).list("hooks")) > 0 {
			g.hooks = append(g.hooks, "those of the extension "+entry.Name())
		}
		g.readPolicies(false, filepath.Join(folder, "policies"))
	}
}

func (g *geminiSettings) hasProjectMemory() bool {
	var index struct {
		Projects map[string]string `json:"projects"`
	}
	content, _ := os.ReadFile(filepath.Join(g.folder, "projects.json"))
	_ = json.Unmarshal(content, &index)
	notes, _ := fs.Glob(os.DirFS(filepath.Join(g.folder, "tmp", index.Projects[realPath(g.dir)])), "memory/*.md")
	return len(notes) > 0
}
