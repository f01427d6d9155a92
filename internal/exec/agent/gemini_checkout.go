package agent

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// enterCheckout makes the settings, which were read in the publisher's folder, hold in the checkout.
func (g *geminiSettings) enterCheckout() {
	c := g.checkout
	// No setting keeps Gemini from loading this file.
	for _, folder := range c.folders() {
		path := filepath.Join(folder, ".gemini", ".env")
		if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || g.read(path) != g.read(c.original(path))) {
			g.fail(path, fmt.Errorf("it differs from %s", c.original(path)))
		}
	}
	// Gemini takes each name to start at the workspace, and lets the first file win.
	var ignoreFiles []string
	for _, path := range append(g.paths(geminiIgnoreFiles), filepath.Join(g.dir, ".geminiignore")) {
		if _, err := os.Stat(path); err == nil {
			name, err := filepath.Rel(c.dir, path)
			g.fail(path, err)
			ignoreFiles, g.reads = append(ignoreFiles, name), append(g.reads, path)
		}
	}
	g.theirs = g.theirs.with(geminiIgnoreFiles, append(ignoreFiles, g.all.list(geminiIgnoreFiles)...)).with("advanced.ignoreLocalEnv", true)
	g.reads = append(g.reads, c.pinScripts(g.theirs["hooks"], "GEMINI_PROJECT_DIR")...)
	var spellings []string
	for from, to := range map[string]string{c.origin: c.top, g.dir: c.dir} {
		for _, spell := range []func(string) string{regexp.QuoteMeta, strings.Clone, func(path string) string { return strings.ReplaceAll(regexp.QuoteMeta(path), "/", `\/`) }} {
			spellings = append(spellings, spell(from), regexp.QuoteMeta(to))
		}
	}
	toCheckout := strings.NewReplacer(spellings...)
	for i, rule := range slices.Backward(slices.Clone(g.rules)) {
		if pattern, _ := rule["argsPattern"].(string); toCheckout.Replace(pattern) != pattern {
			twin := maps.Clone(rule)
			twin["argsPattern"] = toCheckout.Replace(pattern)
			g.rules = slices.Insert(g.rules, i, twin)
		}
	}
}
