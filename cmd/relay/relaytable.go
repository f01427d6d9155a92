package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"relay/caller/api"
	"relay/internal/capability"
)

// relayTable is the [relay] table of the config file, which stands in for serve's relay-wide flags.
type relayTable struct {
	path string
	// flags are those that it takes, by key.
	flags map[string]*kong.Flag
	// overridden has the keys that the command line has decided.
	overridden []string
	atStart    map[string]any
}

// rivals returns the keys that a flag overrides beside its own.
func rivals(key string) []string {
	switch key {
	case "access_key", "access_key_file", "no_shared_key":
		return []string{"access_key", "access_key_file", "no_shared_key"}
	case "no_tls":
		return []string{"tls", "tls_cert", "tls_key"}
	case "tls", "tls_cert":
		return []string{"no_tls"}
	}
	return nil
}

func keyOf(flag *kong.Flag) string { return strings.ReplaceAll(flag.Name, "-", "_") }

// BeforeResolve has the table fill in the flags that were not given.
func (c *serveCommand) BeforeResolve(parsed *kong.Context) error { //nolint:unparam // kong sets the signature
	t := relayTable{flags: map[string]*kong.Flag{}}
	relayWide := []any{&c.Name, &c.RedactEnv}
	for field, value := range reflect.ValueOf(c).Elem().Fields() {
		if field.IsExported() && !field.Anonymous && field.Type != reflect.TypeFor[helpAllFlag]() {
			relayWide = append(relayWide, value.Addr().Interface())
		}
	}
	for _, flag := range parsed.Flags() {
		if flag.Name == "config" {
			t.path, _ = parsed.FlagValue(flag).(string)
		} else if flag.Target.CanAddr() && slices.Contains(relayWide, flag.Target.Addr().Interface()) {
			t.flags[keyOf(flag)] = flag
		}
	}
	for _, given := range parsed.Path {
		if given.Flag != nil {
			t.overridden = append(append(t.overridden, keyOf(given.Flag)), rivals(keyOf(given.Flag))...)
		}
	}
	t.atStart, _ = t.read() // capabilities reports a bad file, as doctor has a finding for it
	c.table = t
	parsed.AddResolver(kong.ResolverFunc(func(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
		return t.atStart[keyOf(flag)], nil
	}))
	return nil
}

// read returns the values that count, as they would be written after their flags.
func (t relayTable) read() (map[string]any, error) {
	if t.path == "" {
		return nil, nil
	}
	values, err := capability.ReadRelayTable(t.path, slices.Collect(maps.Keys(t.flags)))
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if values[key], err = t.asFlag(t.flags[key], values[key]); err != nil {
			return nil, api.LocalError.Errorf("%s, [relay]: %s: %v", t.path, key, err).WithHint("give it what --%s takes", t.flags[key].Name)
		}
	}
	if values["no_shared_key"] == false && cmp.Or(values["access_key"], values["access_key_file"]) != nil {
		delete(values, "no_shared_key") // as flags, they exclude each other
	}
	maps.DeleteFunc(values, func(key string, _ any) bool { return slices.Contains(t.overridden, key) })
	return values, nil
}

func (t relayTable) asFlag(flag *kong.Flag, value any) (any, error) {
	kind := flag.Target.Kind()
	written, isText := value.(string)
	switch list, isList := value.([]any); {
	case flag.IsBool():
		if _, isBool := value.(bool); !isBool {
			return nil, errors.New("it must be true or false")
		}
		return value, nil
	case flag.IsSlice():
		var items []string
		for _, item := range list {
			if one, isText := item.(string); isText {
				items = append(items, one)
			}
		}
		if !isList || len(items) < len(list) {
			return nil, errors.New("it must be a list of texts in quotes")
		}
		written = kong.JoinEscaped(items, ',')
	case !isText && (kind == reflect.String || kind == reflect.Pointer):
		return nil, errors.New("it must be text in quotes")
	case !isText:
		written = fmt.Sprint(value)
	case flag.Enum != "" && !flag.EnumMap()[written]:
		return nil, fmt.Errorf("it must be one of %s", flag.Enum)
	case written != "" && (flag.PlaceHolder == "FILE" || flag.PlaceHolder == "DIR"):
		return filepath.Abs(capability.ResolvePath(filepath.Dir(t.path), written))
	}
	scan := kong.Scan().PushTyped(written, kong.FlagValueToken)
	return written, flag.Mapper.Decode(&kong.DecodeContext{Value: flag.Value, Scan: scan}, reflect.New(flag.Target.Type()).Elem())
}

// changed returns the keys whose values are no longer those at start.
func (t relayTable) changed() (keys []string, err error) {
	now, err := t.read()
	for _, key := range slices.Sorted(maps.Keys(t.flags)) {
		if now[key] != t.atStart[key] {
			keys = append(keys, key)
		}
	}
	return keys, err
}
