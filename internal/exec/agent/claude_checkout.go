package agent

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"relay/internal/text"
)

var claudeAbsoluteRule = lazyRegexp(`^((?:Read|Edit|Write|Glob|Grep)\()(//|~/)(.*)\)$`)

// enterCheckout makes the settings, which were read in the publisher's folder, hold in the checkout.
func (c *claudeSettings) enterCheckout() {
	own, twins := c.dir, func(glob string) (patterns []string) {
		for _, inside := range c.checkout.patternsInside(glob) {
			patterns = append(patterns, strings.TrimSuffix(claudePattern(c.checkout.top)+"/"+inside, "/"))
		}
		return patterns
	}
	for _, rule := range append(slices.Clone(c.denied), c.checkoutDenials()...) {
		if !slices.Contains(c.denied, rule) {
			c.denied = append(c.denied, rule)
		}
		if parts := claudeAbsoluteRule().FindStringSubmatch(rule); parts != nil {
			start := map[string]string{"//": "/", "~/": filepath.ToSlash(c.userHome)}[parts[2]]
			for _, pattern := range twins(path.Join(start, parts[3])) {
				c.denied = append(c.denied, parts[1]+pattern+")")
			}
		}
	}
	excluded, _ := c.merged["claudeMdExcludes"].([]any)
	for _, glob := range excluded {
		for _, pattern := range twins(fmt.Sprint(glob)) {
			mergeClaude(c.merged, map[string]any{"claudeMdExcludes": []any{pattern[1:]}})
		}
	}
	c.pinned = c.scripts()
	c.pinned = slices.DeleteFunc(c.pinned, func(script string) bool { return !within(c.checkout.origin, script) })
	c.pinned = append(c.pinned, c.checkout.pinScripts(c.merged["hooks"], "CLAUDE_PROJECT_DIR")...)
	// A login helper has no business in the checkout.
	for _, helper := range []string{"apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"} {
		if command, _ := c.merged[helper].(string); command != "" && runtime.GOOS == "windows" {
			c.merged[helper] = `cd /d "` + own + `" && ` + command
		} else if command != "" {
			c.merged[helper] = fmt.Sprintf("export CLAUDE_PROJECT_DIR=%s; cd \"$CLAUDE_PROJECT_DIR\" || exit; %s", text.ShellWord(own), command)
		}
	}
	c.dir = c.checkout.dir
}

// checkoutDenials returns the checkout's own deny rules, as the publisher may be on a branch without them.
func (c *claudeSettings) checkoutDenials() (denied []string) {
	const maxSettingsBytes = 1 << 20
	name := filepath.Join(c.checkout.dir, ".claude", "settings.json")
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > maxSettingsBytes || !within(c.checkout.top, realPath(name)) {
		return nil
	}
	theirs := claudeSettings{merged: map[string]any{}}
	theirs.add(name, c.checkout.dir, true)
	return theirs.denied
}
