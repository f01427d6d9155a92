package agent

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// A turn has one policy: relay's guards, the publisher's rules in their own
// order, the tools on offer, and a denial of the rest. Of rules with the same
// priority, Gemini takes the first that matches. Plan mode will not do: when
// nobody is there to ask, the model may leave it, and then has every tool.

// geminiPriority outranks what tools.core and tools.allowed allow, but not tools.confirmationRequired or tools.exclude.
const geminiPriority = 340

const geminiRules = "relay-rules.toml"

type geminiRule = map[string]any

// geminiPolicy is a policy file.
type geminiPolicy struct {
	Rules    []geminiRule `toml:"rule"`
	Checkers []geminiRule `toml:"safety_checker,omitempty"`
}

func (g *geminiSettings) policyFiles(path string) (found []string) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return []string{path}
	}
	entries, err := os.ReadDir(path)
	if !errors.Is(err, fs.ErrNotExist) {
		g.fail(path, err)
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".toml") && !entry.IsDir() {
			found = append(found, filepath.Join(path, entry.Name()))
		}
	}
	return found
}

// readPolicies adds a tier of rules below those so far. An extension's may only restrict.
func (g *geminiSettings) readPolicies(mayAllow bool, paths ...string) {
	var tier []geminiRule
	for _, path := range paths {
		for _, file := range g.policyFiles(path) {
			var policy geminiPolicy
			g.fail(file, toml.Unmarshal([]byte(g.read(file)), &policy))
			for _, rule := range policy.Rules {
				if g.fail(file, checkGeminiRule(rule)); mayAllow || rule["decision"] != "allow" {
					tier = append(tier, rule)
				}
			}
			g.checkers = append(g.checkers, policy.Checkers...)
		}
	}
	priority := func(rule geminiRule) int64 {
		value, _ := rule["priority"].(int64)
		return value
	}
	slices.SortStableFunc(tier, func(a, b geminiRule) int { return cmp.Compare(priority(b), priority(a)) })
	g.rules = append(g.rules, tier...)
}

// checkGeminiRule refuses what Gemini would skip with only a warning.
func checkGeminiRule(rule geminiRule) error {
	tools := geminiStrings(rule["toolName"])
	_, ranked := rule["priority"].(int64)
	if !ranked || len(tools) == 0 || slices.Contains(tools, "") || !slices.Contains([]string{"allow", "deny", "ask_user"}, geminiJSON(rule).text("decision")) {
		return errors.New("each rule needs a toolName, a priority, and a decision of allow, deny or ask_user")
	}
	for _, mode := range geminiStrings(rule["modes"]) {
		if !slices.Contains([]string{"default", "autoEdit", "yolo", "plan"}, mode) {
			return errors.New("a rule's modes can be default, autoEdit, yolo and plan")
		}
	}
	return nil
}

// tools are those that a turn may use.
func (g *geminiSettings) tools() []string {
	tools := []string{"glob", "grep_search", "list_directory", "read_file"}
	if g.allowWrite {
		tools = append(tools, "write_file", "replace")
	}
	if g.all.at("tools.core") == nil {
		return tools
	}
	return slices.DeleteFunc(tools, func(tool string) bool {
		return !slices.ContainsFunc(g.all.list("tools.core"), func(entry string) bool { return entry == tool || strings.HasPrefix(entry, tool+"(") })
	})
}

func (g *geminiSettings) restrictsReading() bool {
	barred := slices.Concat(g.all.list("tools.exclude"), g.all.list("tools.confirmationRequired"))
	for _, rule := range g.rules {
		if rule["decision"] != "allow" && rule["mcpName"] == nil {
			barred = append(barred, geminiStrings(rule["toolName"])...)
		}
	}
	return g.systemPolicies || !slices.Contains(g.tools(), "read_file") ||
		slices.ContainsFunc(barred, func(tool string) bool { return tool == "*" || strings.HasPrefix(strings.ToLower(tool), "read") })
}

// guards keep a turn from writing what a later one takes as settings.
func (g *geminiSettings) guards() []geminiRule {
	const path = `(?i)\x00"file_path":"`
	deny := func(pattern, message string, tools ...string) geminiRule {
		return geminiRule{"toolName": tools, "decision": "deny", "argsPattern": path + pattern, "denyMessage": message}
	}
	// Gemini decodes % and drops NUL, Windows has short names, and replace searches for a relative path.
	rules := []geminiRule{
		deny(`[^\x00]*(%[0-9a-f]{2}|\\u0000|(gem|git|age)[a-z]*~[0-9])`, "Give the file's plain name.", "write_file", "replace"),
		deny(`([^/a-z]|[a-z][^:])`, "Give file_path as an absolute path.", "replace"),
	}
	names := slices.Concat(gemini{}.facts().SettingsPaths, g.all.list("context.fileName"), g.paths(geminiIgnoreFiles), g.paths("policyPaths"), g.paths("adminPolicyPaths"),
		[]string{".gemini/settings.json", ".gemini/.env"}, keptIn(g.dir, g.folder, filepath.Join(g.folder, "policies"), filepath.Join(g.folder, "extensions")))
	for _, name := range names {
		name = pathFrom(g.dir, name)
		spellings := []string{filepath.Base(name), filepath.Base(realPath(name))}
		if spellings[0] == spellings[1] && filepath.Base(filepath.Dir(name)) == ".gemini" {
			continue // the folder's rule covers it
		}
		for _, base := range slices.Compact(spellings) {
			rules = append(rules, deny(`(|[^\x00]*[/\\@])`+regexp.QuoteMeta(base)+`[. ]*["/\\:]`, "Gemini's settings cannot be changed from here.", "write_file", "replace"))
		}
	}
	return rules
}

// writePolicy keeps the last denial in a file apart, so that no tool is left if Gemini rejects the other.
func (g *geminiSettings) writePolicy(folder string) error {
	var rules []geminiRule
	tools := g.tools()
	if g.allowWrite {
		rules = g.guards()
	}
	for _, rule := range g.rules {
		if rule["commandPrefix"] != nil || rule["commandRegex"] != nil || rule["mcpName"] != nil {
			continue // a turn has no shell and no MCP server
		}
		rule = maps.Clone(rule)
		named := geminiStrings(rule["toolName"])
		if rule["decision"] == "allow" {
			// It stays only as an exception to the publisher's own denials.
			rule["toolName"] = slices.DeleteFunc(slices.Clone(tools), func(tool string) bool { return !slices.Contains(named, tool) && !slices.Contains(named, "*") })
		} else if slices.Contains(geminiStrings(rule["modes"]), "default") {
			delete(rule, "modes") // --allow-write changes the mode
		}
		rules = append(rules, rule)
	}
	rules = append(rules, geminiRule{"toolName": tools, "decision": "allow"})
	for _, rule := range rules {
		rule["priority"] = geminiPriority
	}
	write := func(name string, policy geminiPolicy) error {
		content, err := toml.Marshal(policy)
		return errors.Join(err, os.WriteFile(filepath.Join(folder, name), content, 0o600))
	}
	rest := geminiRule{"toolName": "*", "decision": "deny", "priority": geminiPriority - 1}
	return errors.Join(write(geminiRules, geminiPolicy{Rules: rules, Checkers: g.checkers}), write("rest.toml", geminiPolicy{Rules: []geminiRule{rest}}))
}
