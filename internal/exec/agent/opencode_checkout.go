package agent

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"relay/internal/text"
	"relay/internal/wire"
)

// In a checkout, opencode is told to load none of the project's settings.
// What it would load from the publisher's folder goes inline instead.

// checkProject refuses a project whose restrictions would not reach a checkout.
func (o *opencodeSettings) checkProject() error {
	for _, folder := range o.projectFolders {
		for _, kind := range []string{"agent", "agents", "mode", "modes"} {
			file := filepath.Join(folder, kind, o.agent()+".md")
			if _, err := os.Stat(file); err == nil && folder != filepath.Join(o.home, ".opencode") {
				return fmt.Errorf("opencode would not load %s in a checkout: move it to opencode.json, or leave out --worktree", file)
			}
		}
	}
	return nil
}

// enterCheckout puts the project's scopes inline, with those that outrank them.
func (o *opencodeSettings) enterCheckout(s setup) error {
	c := s.checkout
	if err := o.checkPrograms(s); err != nil {
		return err
	}
	merged, instructions := jsontext.Value("{}"), []string{}
	add := func(saved, dir string) error {
		plain, err := hujson.Standardize([]byte(o.expand(saved, dir) + "\n"))
		var scope struct {
			Instructions []string `json:"instructions"`
		}
		_ = opencodeDecode(string(plain), &scope) // add has read it
		merged, instructions = mergeInOrder(merged, plain), append(instructions, scope.Instructions...)
		return err
	}
	for _, file := range o.files[o.firstProjectFile:] {
		if saved, _ := text.ReadFile(file); strings.TrimSpace(saved) != "" && add(saved, filepath.Dir(file)) != nil {
			return fmt.Errorf("%s is not valid opencode settings", file)
		}
	}
	if o.inline != nil {
		_ = add(string(wire.Marshal(o.inline)), c.original(c.dir))
	}
	for i, name := range instructions {
		if !strings.Contains(name, "://") && !strings.HasPrefix(name, "~") {
			instructions[i] = pathFrom(c.dir, name)
		}
	}
	for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
		before := len(instructions)
		for _, folder := range c.folders() {
			if _, err := os.Stat(filepath.Join(folder, name)); err == nil {
				instructions = append(instructions, filepath.Join(folder, name))
			}
		}
		if len(instructions) > before {
			break
		}
	}
	o.inline = nil
	if err := opencodeDecode(string(merged), &o.inline); err != nil {
		return err
	}
	var plugins []any
	_ = wire.Unmarshal(o.inline["plugin"], &plugins) // as a rule there are none
	plugins = slices.DeleteFunc(plugins, func(plugin any) bool { return strings.HasPrefix(strings.TrimPrefix(fmt.Sprint(plugin), "["), ".") })
	for _, plugin := range o.plugins {
		if within(c.origin, plugin) {
			plugins = append(plugins, "file://"+filepath.ToSlash(plugin))
		}
	}
	o.inline["instructions"], o.inline["plugin"] = wire.Marshal(instructions), wire.Marshal(append([]any{}, plugins...))
	return nil
}

// checkPrograms refuses a checkout with programs that the publisher's folder lacks, as opencode loads its plugins regardless.
func (o *opencodeSettings) checkPrograms(s setup) error {
	c := s.checkout
	s.dir, s.worktree = c.dir, false
	theirs, err := readOpencodeSettings(s)
	if err != nil {
		return err
	}
	for _, name := range slices.Concat(theirs.plugins, theirs.tools, theirs.servers) {
		own, same := c.original(name), true
		if own != name {
			a, _ := text.ReadFile(name)
			b, _ := text.ReadFile(own)
			same = a == b
		}
		if !same || !slices.Contains(slices.Concat(o.plugins, o.tools, o.servers), own) {
			return fmt.Errorf("the published ref has a plugin, tool or server that your folder lacks or has changed: make %s the same in both", own)
		}
	}
	return nil
}

// mergeInOrder lays over on base as opencode does. A key keeps its first place, which ranks a rule.
func mergeInOrder(base, over jsontext.Value) jsontext.Value {
	if base.Kind() != '{' || over.Kind() != '{' {
		return over
	}
	var keys []string
	values := map[string]jsontext.Value{}
	for _, object := range []jsontext.Value{base, over} {
		decoder := jsontext.NewDecoder(bytes.NewReader(object), lenient)
		for _, err := decoder.ReadToken(); err == nil && decoder.PeekKind() == '"'; {
			token, _ := decoder.ReadToken()
			key := token.String()
			if values[key] == nil {
				keys = append(keys, key)
			}
			var value jsontext.Value
			value, err = decoder.ReadValue()
			values[key] = mergeInOrder(values[key], value.Clone())
		}
	}
	for i, key := range keys {
		keys[i] = string(wire.Marshal(key)) + ":" + string(values[key])
	}
	return jsontext.Value("{" + strings.Join(keys, ",") + "}")
}
