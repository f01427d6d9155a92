package capability

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"relay/caller/api"
	"relay/internal/option"
	"relay/internal/params"
	"relay/internal/text"
)

const configHint = `each [capabilities.NAME] table has command = ["program", "argument"] or agent = "NAME", and serve's flags for one command, ` +
	`with underscores; --host, --port and the like go in [relay]`

// ReadFile returns the capabilities of a config file, by name.
func ReadFile(path string, mayBeEmpty bool) ([]Spec, error) {
	saved, err := text.ReadFile(path)
	if err != nil {
		return nil, api.LocalError.Errorf("cannot read --config: %v", err).WithHint("give the path of a TOML file")
	}
	specs, err := decode(saved)
	if err != nil {
		return nil, api.LocalError.Errorf("%s, %s", path, describeTOMLError(err)).WithHint(configHint)
	}
	if len(specs) == 0 && !mayBeEmpty {
		return nil, api.LocalError.Errorf("%s has no capability", path).WithHint(configHint)
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	for i, spec := range specs {
		spec.resolvePaths(folder)
		if specs[i], err = spec.Load(); err != nil {
			return nil, api.LocalError.Errorf("%s, [capabilities.%s]: %v", path, spec.Name, err).WithHint(configHint)
		}
	}
	return specs, nil
}

// ReadRelayTable returns what the [relay] table of a config file sets, which must be among keys.
func ReadRelayTable(path string, keys []string) (map[string]any, error) {
	saved, err := text.ReadFile(path)
	if err != nil {
		return nil, api.LocalError.Errorf("cannot read --config: %v", err).WithHint("give the path of a TOML file")
	}
	// A struct, so that an unknown key is reported with its line.
	var fields []reflect.StructField
	for i, key := range keys {
		fields = append(fields, reflect.StructField{Name: fmt.Sprint("Key", i), Tag: reflect.StructTag(`toml:"` + key + `"`), Type: reflect.TypeFor[any]()})
	}
	file := reflect.New(reflect.StructOf([]reflect.StructField{
		{Name: "Relay", Tag: `toml:"relay"`, Type: reflect.StructOf(fields)},
		{Name: "Capabilities", Tag: `toml:"capabilities"`, Type: reflect.TypeFor[any]()},
	}))
	if err := toml.NewDecoder(strings.NewReader(saved)).DisallowUnknownFields().Decode(file.Interface()); err != nil {
		return nil, api.LocalError.Errorf("%s, %s", path, describeTOMLError(err)).WithHint(configHint)
	}
	table := map[string]any{}
	for i, key := range keys {
		if value := file.Elem().Field(0).Field(i); !value.IsNil() {
			table[key] = value.Interface()
		}
	}
	return table, nil
}

// decode reads each table into a Spec whose numbers have the types that check them.
func decode(saved string) (specs []Spec, err error) {
	fields, types := slices.Collect(reflect.TypeFor[Spec]().Fields()), option.Types()
	for i, field := range fields {
		fields[i].Type = cmp.Or(types[field.Tag.Get("type")], field.Type)
	}
	fields = append(fields, reflect.StructField{Name: "ParamsTable", Tag: `toml:"params"`, Type: reflect.TypeFor[map[string]params.Param]()})
	file := reflect.New(reflect.StructOf([]reflect.StructField{
		{Name: "Capabilities", Tag: `toml:"capabilities"`, Type: reflect.MapOf(reflect.TypeFor[string](), reflect.StructOf(fields))},
		{Name: "Relay", Tag: `toml:"relay"`, Type: reflect.TypeFor[map[string]any]()},
	}))
	if err := toml.NewDecoder(strings.NewReader(saved)).DisallowUnknownFields().EnableUnmarshalerInterface().Decode(file.Interface()); err != nil {
		return nil, err
	}
	for name, table := range file.Elem().Field(0).Seq2() {
		var spec Spec
		copyFields(reflect.ValueOf(&spec).Elem(), table)
		declared, _ := reflect.TypeAssert[map[string]params.Param](table.FieldByName("ParamsTable"))
		spec.Name, spec.Params = name.String(), inFileOrder(saved, name.String(), declared)
		specs = append(specs, spec)
	}
	slices.SortFunc(specs, func(a, b Spec) int { return cmp.Compare(a.Name, b.Name) })
	return specs, nil
}

// Load completes a Spec that came from flags or a table, where Instructions
// names a file. From here on it is that file's text.
func (s Spec) Load() (Spec, error) {
	if len(s.Command) > 0 && s.Command[0] == "--" {
		s.Command = s.Command[1:]
	}
	if len(s.Command) == 0 && s.Agent == "" {
		return s, api.UsageError.Errorf("there is no command to publish").
			WithHint("name one after --, as in: relay serve -- codex exec; or pass --agent or --config")
	}
	if s.Instructions == "" {
		return s, nil
	}
	saved, err := text.ReadFile(s.Instructions)
	if err != nil {
		return s, api.LocalError.Errorf("cannot read the instructions: %v", err).WithHint("--instructions takes the path of a text file")
	}
	s.Instructions = strings.TrimSpace(strings.ReplaceAll(saved, "\r\n", "\n"))
	return s, nil
}

// ResolvePath reads a path as it is meant in a config file in this folder.
func ResolvePath(folder, path string) string {
	// No shell has been there to expand it.
	if home, err := os.UserHomeDir(); err == nil && (path == "~" || strings.HasPrefix(path, "~/")) {
		return filepath.Join(home, path[1:])
	} else if !filepath.IsAbs(path) {
		return filepath.Join(folder, path)
	}
	return path
}

func (s *Spec) resolvePaths(folder string) {
	resolve := func(path *string) { *path = ResolvePath(folder, *path) }
	resolve(&s.Dir)
	for _, paths := range [][]string{s.SandboxRead, s.SandboxWrite} {
		for i := range paths {
			resolve(&paths[i])
		}
	}
	if s.Instructions != "" {
		resolve(&s.Instructions)
	}
	if len(s.Command) > 0 && s.Command[0] != "" && filepath.Base(s.Command[0]) != s.Command[0] {
		resolve(&s.Command[0])
	}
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
