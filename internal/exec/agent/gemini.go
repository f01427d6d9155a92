package agent

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"relay/caller/api"
)

func init() { register(gemini{}) }

type gemini struct{}

func (gemini) facts() Facts {
	return Facts{
		Agent:  api.Agent{Name: "gemini", Resume: true, Usage: true},
		Tested: "0.72.0", Install: "npm install -g @google/gemini-cli@0.72.0",
		ReadOnly: true, rulesGoByName: true,
		SettingsPaths: []string{".gemini", ".geminiignore", ".gitignore", ".agents", ".env", "GEMINI.md"},
	}
}

func (gemini) invoke(t turn) (invocation, error) {
	own, err := readGeminiSettings(t.setup)
	if err != nil {
		return invocation{}, err
	}
	thread, home, err := openGeminiHome(t, own)
	if err != nil {
		return invocation{}, err
	}
	args := []string{
		"--skip-trust", "--output-format=stream-json", "--allowed-mcp-server-names=" + rand.Text(),
		// The second flag only displaces adminPolicyPaths, whose rules are in the first.
		"--policy=" + t.scratch, "--admin-policy=" + filepath.Join(t.scratch, "none"),
	}
	mode := "default"
	if t.allowWrite {
		mode = "auto_edit"
	}
	imageFolder, images, err := t.copyImages()
	if err != nil {
		return invocation{}, err
	}
	args = append(args, option("--include-directories", imageFolder)...)
	for _, folder := range t.folders {
		args = append(args, "--include-directories="+folder)
	}
	if t.thread == "" {
		args = append(args, "--session-id="+thread)
	}
	if own.recordable() {
		args = append(args, "--record-responses="+filepath.Join(home, geminiRecording))
	}
	how := invocation{
		args:  slices.Concat(args, option("--approval-mode", mode), option("--resume", t.thread), option("--model", t.model), t.extraArgs),
		reads: own.reads, writes: []string{home},
	}
	env := map[string]string{}
	for name, value := range own.dotenv {
		// These decide the login, before Gemini gets to the file.
		if t.getenv(name) == "" && (strings.HasPrefix(name, "GEMINI_") || strings.HasPrefix(name, "GOOGLE_")) {
			env[name] = value
		}
	}
	maps.Copy(env, map[string]string{
		// Gemini loads settings before it sees --skip-trust, so the workspace's come only by way of home.
		"GEMINI_CLI_HOME": home, "GEMINI_CLI_TRUST_WORKSPACE": "false",
		"GEMINI_SANDBOX": "false", "GEMINI_WRITE_SYSTEM_MD": "false", "GEMINI_CLI_IDE_WORKSPACE_PATH": "",
		"GEMINI_CLI_NO_RELAUNCH": "true", // or it loads itself twice, for a larger heap
	})
	for name, value := range env {
		how.env = append(how.env, name+"="+value)
	}
	command, err := writeGeminiImageCommand(home, images)
	how.adapt = func(prompt string) string {
		if own.restrictsReading() {
			// No rule applies to a file that a prompt names as @path.
			prompt = strings.NewReplacer(`\@`, `\@`, "@", `\@`).Replace(prompt)
		}
		return command + prompt
	}
	return how, errors.Join(err, own.writePolicy(t.scratch))
}

func (gemini) review(s setup) ([]Caveat, error) {
	own, err := readGeminiSettings(s)
	if err != nil {
		return nil, err
	}
	var caveats caveatList
	caveats.name(own.servers, false, "gemini's MCP servers are switched off for callers", "to offer their tools, publish gemini as a plain command")
	if own.all.at("hooksConfig.enabled") != false {
		caveats.programs(own.hooks, "gemini's hooks run in callers' turns, and can write", "remove them, or set hooksConfig.enabled to false in gemini's settings")
	}
	caveats.note(own.all.at("tools.discoveryCommand") != nil, false, "the tools of gemini's tools.discoveryCommand are switched off for callers", "to offer them, publish gemini as a plain command")
	for _, key := range []string{"context.includeDirectories", "tools.discoveryCommand"} {
		caveats.note(len(own.system.list(key)) > 0, key == "tools.discoveryCommand", "gemini's system settings have "+key+", which relay cannot keep from callers' turns", "have it moved to your own settings.json")
	}
	caveats.note(own.systemPolicies && s.allowWrite, false, "gemini's system policies outrank relay's, so one that allows writing lets callers change gemini's workspace settings", "leave out --allow-write")
	caveats.note(own.untrusted != "", false, "gemini does not trust this folder, so only the lists of barred tools and files in "+own.untrusted+" apply", "run gemini in the folder, and trust it")
	sandbox := cmp.Or(strings.ToLower(own.env("GEMINI_SANDBOX")), fmt.Sprint(own.all.at("tools.sandbox")))
	caveats.note(!s.sandboxed && !slices.Contains([]string{"<nil>", "", "0", "false"}, sandbox) && own.all.at("tools.sandbox.enabled") != false, false,
		"gemini's own sandbox is off for callers, as relay's rules would not reach into it", "on Linux, use relay's --sandbox")
	caveats.note(!own.recordable(), false, "with a Google login, gemini does not show that an answer was cut short, nor what a cancelled turn spent", geminiKeyFix)
	caveats.note(own.hasProjectMemory(), false, "gemini's private memory of this project is kept from callers", "put what they should know in the workspace's GEMINI.md")
	return caveats, nil
}

const geminiKeyFix = `set GEMINI_API_KEY, and security.auth.selectedType to "gemini-api-key" in gemini's settings.json`

func (g *geminiSettings) authType() string {
	switch chosen := g.all.text("security.auth.selectedType"); {
	case chosen != "":
		return g.expand(chosen)
	case g.env("GOOGLE_GENAI_USE_GCA") == "true":
		return "oauth-personal"
	case g.env("GOOGLE_GENAI_USE_VERTEXAI") == "true":
		return "vertex-ai"
	case g.env("GOOGLE_GEMINI_BASE_URL") != "":
		return "gateway"
	case g.env("GEMINI_API_KEY") != "":
		return "gemini-api-key"
	case g.env("CLOUD_SHELL") == "true" || g.env("GEMINI_CLI_USE_COMPUTE_ADC") == "true":
		return "compute-default-credentials"
	}
	return ""
}

// recordable is false for Google's logins, whose administrator's controls Gemini skips while it records.
func (g *geminiSettings) recordable() bool {
	return !slices.Contains([]string{"oauth-personal", "compute-default-credentials", "cloud-shell"}, g.authType())
}

// login goes by the settings, as Gemini has no command that tells.
func (gemini) login(s setup) (Login, error) {
	own, err := readGeminiSettings(s)
	if err != nil {
		return Login{}, err
	}
	login, inKeychain := Login{Method: own.authType(), Fix: geminiKeyFix}, false
	switch login.Method {
	case "gemini-api-key":
		login.LoggedIn, inKeychain = own.env("GEMINI_API_KEY") != "", true
	case "oauth-personal":
		_, err := os.Stat(filepath.Join(own.folder, "oauth_creds.json"))
		login.LoggedIn, inKeychain = err == nil || own.env("GOOGLE_CLOUD_ACCESS_TOKEN") != "", own.env("GEMINI_FORCE_ENCRYPTED_FILE_STORAGE") == "true"
		login.Subscription = own.env("GOOGLE_CLOUD_PROJECT") == ""
	case "vertex-ai":
		login.LoggedIn = own.env("GOOGLE_API_KEY") != "" || own.env("GOOGLE_CLOUD_PROJECT") != "" && own.env("GOOGLE_CLOUD_LOCATION") != ""
	case "compute-default-credentials", "cloud-shell":
		return login, errors.ErrUnsupported
	}
	_, err = os.Stat(filepath.Join(own.folder, "gemini-credentials.json"))
	hasKeychain := err == nil || runtime.GOOS != "linux" || s.getenv("DBUS_SESSION_BUS_ADDRESS") != ""
	if !login.LoggedIn && (inKeychain && hasKeychain || own.all.at("security.auth.useExternal") == true) {
		return login, errors.ErrUnsupported
	}
	return login, nil
}

func (gemini) needs(s setup) needs {
	own, err := readGeminiSettings(s)
	if err != nil {
		return needs{} // review has said why
	}
	const google = "https://googleapis.com"
	needed := needs{modelURL: cmp.Or(own.env("GOOGLE_GEMINI_BASE_URL"), google)}
	if own.authType() == "vertex-ai" {
		needed.modelURL = cmp.Or(own.env("GOOGLE_VERTEX_BASE_URL"), google)
		if own.env("GOOGLE_API_KEY") == "" {
			needed.reads = []string{cmp.Or(own.env("GOOGLE_APPLICATION_CREDENTIALS"), filepath.Join(own.userHome, ".config", "gcloud", "application_default_credentials.json"))}
		}
	} else if !own.recordable() {
		needed.modelURL = cmp.Or(own.env("CODE_ASSIST_ENDPOINT"), google)
	}
	return needed
}
