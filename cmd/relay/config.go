package main

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"relay/caller/api"
	"relay/internal/text"
	"relay/server"
)

const configHint = `each [capabilities.NAME] table has command = ["program", "argument"] or agent = "NAME", and serve's flags for one command, ` +
	`with underscores; --host, --port and the like stay flags`

// readConfig returns the capabilities of a config file, by name.
func readConfig(path string) ([]server.Capability, error) {
	saved, err := text.ReadFile(path)
	if err != nil {
		return nil, api.LocalError.Errorf("cannot read --config: %v", err).WithHint("give the path of a TOML file")
	}
	var file struct {
		Capabilities map[string]capabilityFlags `toml:"capabilities"`
	}
	if err := toml.NewDecoder(strings.NewReader(saved)).DisallowUnknownFields().EnableUnmarshalerInterface().Decode(&file); err != nil {
		return nil, api.LocalError.Errorf("%s, %s", path, describeTOMLError(err)).WithHint(configHint)
	}
	if len(file.Capabilities) == 0 {
		return nil, api.LocalError.Errorf("%s has no capability", path).WithHint(configHint)
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	var capabilities []server.Capability
	for _, name := range slices.Sorted(maps.Keys(file.Capabilities)) {
		table := file.Capabilities[name]
		table.Name = name
		table.resolvePaths(folder)
		capability, err := table.capability()
		if err != nil {
			return nil, api.LocalError.Errorf("%s, [capabilities.%s]: %v", path, name, err).WithHint(configHint)
		}
		capabilities = append(capabilities, capability)
	}
	return capabilities, nil
}

func (f *capabilityFlags) resolvePaths(folder string) {
	resolve := func(path *string) {
		// No shell has been there to expand it.
		if home, err := os.UserHomeDir(); err == nil && (*path == "~" || strings.HasPrefix(*path, "~/")) {
			*path = filepath.Join(home, (*path)[1:])
		} else if !filepath.IsAbs(*path) {
			*path = filepath.Join(folder, *path)
		}
	}
	resolve(&f.Dir)
	for _, paths := range [][]string{f.SandboxRead, f.SandboxWrite} {
		for i := range paths {
			resolve(&paths[i])
		}
	}
	if f.Instructions != "" {
		resolve(&f.Instructions)
	}
	if len(f.Command) > 0 && f.Command[0] != "" && filepath.Base(f.Command[0]) != f.Command[0] {
		resolve(&f.Command[0])
	}
}

// Left to itself, the library would skip these types' checks, and read a bare 5 as 5 ns.
func (d *duration) UnmarshalTOML(raw []byte) error  { return unmarshalAsFlag(raw, d) }
func (l *timeLimit) UnmarshalTOML(raw []byte) error { return unmarshalAsFlag(raw, l) }
func (c *count) UnmarshalTOML(raw []byte) error     { return unmarshalAsFlag(raw, c) }
func (l *limit) UnmarshalTOML(raw []byte) error     { return unmarshalAsFlag(raw, l) }

func unmarshalAsFlag(raw []byte, into encoding.TextUnmarshaler) error {
	if err := into.UnmarshalText(bytes.ReplaceAll(bytes.Trim(raw, `"'`), []byte("_"), nil)); err != nil {
		return unstable.NewParserError(raw, "%v", err)
	}
	return nil
}

func describeTOMLError(err error) string {
	if strict, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		var unknown []string
		for _, one := range strict.Errors {
			line, _ := one.Position()
			unknown = append(unknown, fmt.Sprintf("line %d: unknown key %s", line, strings.Join(one.Key(), ".")))
		}
		return strings.Join(unknown, "; ")
	}
	decoding, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return err.Error()
	}
	line, _ := decoding.Position()
	// The library goes on to name Go's types.
	message, _, wrongType := strings.Cut(strings.TrimPrefix(decoding.Error(), "toml: "), " into ")
	if wrongType {
		message = "wrong type: it cannot be a " + strings.TrimPrefix(message, "cannot decode ")
	}
	if key := decoding.Key(); len(key) > 0 {
		message = key[len(key)-1] + ": " + message
	}
	return fmt.Sprintf("line %d: %s", line, message)
}
