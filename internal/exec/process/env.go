package process

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
)

// RunIDVariable tells a command its run. It also marks the run's descendants.
const RunIDVariable = "RELAY_RUN_ID"

// unbuffered makes Python write as it prints. Into a pipe it would hold its output until it exits.
const unbuffered = "PYTHONUNBUFFERED"

// withheld never passes from relay's environment to a command.
var withheld = []string{
	"RELAY_ACCESS_KEY", "RELAY_CALLER_ID", "RELAY_RUNNER_KEY", "RELAY_TARGET", "RELAY_STATE_DIR", RunIDVariable,
	"RELAY_INPUT_DIR", "RELAY_OUTPUT_DIR", "RELAY_CALLER_NAME", "RELAY_OUTPUT_SCHEMA",
	// These can hang a nested Claude Code.
	"CLAUDECODE", "CLAUDE_CODE_ENTRYPOINT",
}

var (
	essential = []string{"PATH", "HOME", "USER", "LOGNAME", "LANG", "LANGUAGE"}
	// Few Windows programs start without these.
	essentialOnWindows = []string{"SYSTEMROOT", "USERPROFILE", "PATHEXT", "COMSPEC", "TEMP", "TMP", "USERNAME"}
)

// Environment says which variables a command gets.
type Environment struct {
	// Clean inherits only PATH, HOME, the user's name and the locale.
	Clean bool
	// Extra holds NAME=VALUE to set, or NAME to inherit.
	Extra []string
	// Secrets are values that no variable may hold, under whatever name.
	Secrets []string
}

// Build returns the variables for a command that runs in dir.
func (e Environment) Build(dir string) ([]string, error) {
	var env []string
	if _, chosen := os.LookupEnv(unbuffered); e.Clean || !chosen {
		env = append(env, unbuffered+"=1")
	}
	for _, entry := range os.Environ() {
		name := variableName(entry)
		if isWithheld(name) || e.holdsSecret(entry) || e.Clean && !isEssential(name) {
			continue
		}
		if name == "PWD" {
			entry = "PWD=" + dir
		}
		env = append(env, entry)
	}
	for _, entry := range e.Extra {
		entry, err := e.resolve(entry)
		if err != nil {
			return nil, err
		}
		env = overridden(env, []string{entry})
	}
	return env, nil
}

// overridden returns a copy of env with these entries set.
func overridden(env, entries []string) []string {
	merged := make([]string, 0, len(env)+len(entries))
	for _, old := range env {
		name := variableName(old)
		if !slices.ContainsFunc(entries, func(entry string) bool { return variableName(entry) == name }) {
			merged = append(merged, old)
		}
	}
	return append(merged, entries...)
}

// Getenv returns the value that the command gets for a variable.
func (c Command) Getenv(name string) string {
	for _, entry := range c.Env {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

func (e Environment) resolve(entry string) (string, error) {
	name, _, hasValue := strings.Cut(entry, "=")
	if !hasValue {
		value, set := os.LookupEnv(name)
		if !set && !e.holdsSecret(name) {
			return "", fmt.Errorf("--env %s: that variable is not set here; export it, or write --env %s=VALUE", name, name)
		}
		entry += "=" + value
	}
	switch {
	case name == "" || strings.ContainsRune(entry, 0):
		return "", fmt.Errorf("--env takes NAME or NAME=VALUE")
	case e.holdsSecret(entry):
		return "", fmt.Errorf("an --env value holds the access key, which the command never gets: remove it")
	case isWithheld(variableName(entry)):
		return "", fmt.Errorf("--env %s: relay never passes that variable to the command; remove it", name)
	}
	return entry, nil
}

func (e Environment) holdsSecret(entry string) bool {
	return slices.ContainsFunc(e.Secrets, func(secret string) bool { return strings.Contains(entry, secret) })
}

func variableName(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	if runtime.GOOS == "windows" {
		return strings.ToUpper(name)
	}
	return name
}

func isWithheld(name string) bool {
	return slices.Contains(withheld, name) || strings.HasPrefix(name, "RELAY_PARAM_")
}

func isEssential(name string) bool {
	return slices.Contains(essential, name) || strings.HasPrefix(name, "LC_") ||
		runtime.GOOS == "windows" && slices.Contains(essentialOnWindows, name)
}
