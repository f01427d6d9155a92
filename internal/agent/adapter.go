// Package agent runs coding-agent CLIs. Each has an adapter, in a file of its
// own, that knows its arguments and its stream of events.
package agent

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"relay/internal/wire"
)

// Facts are what an adapter declares about its CLI.
type Facts struct {
	// Agent's Name is also that of the program.
	wire.Agent
	// Tested is the version that the tests run.
	Tested string
	// Install is the command that installs that version.
	Install string
	// ReadOnly says that a test shows it refusing to write.
	ReadOnly bool
	// NeedsOwnSandbox says that ReadOnly rests on a sandbox that cannot nest in relay's.
	NeedsOwnSandbox bool
	// The CLI reports these as totals of the thread, not of one turn.
	tokensAccumulate, costAccumulates bool
}

// turn is one start of a CLI. No field holds a caller's text.
type turn struct {
	allowWrite bool
	sandboxed  bool
	model      string
	extraArgs  []string
	// thread, if set, is to be resumed or, with fork, branched.
	thread string
	fork   bool
	// folders are outside the workspace, and open to the agent as far as that is.
	folders []string
	getenv  func(name string) string
}

// invocation is how to start a CLI so that it reads its prompt from stdin.
type invocation struct {
	args, env []string
	// settings, if set, is saved in a file whose path follows settingsFlag.
	settings, settingsFlag string
}

type adapter interface {
	facts() Facts
	invoke(turn) (invocation, error)
	// read takes one line of stdout, and skips what it does not know.
	read(line []byte, into *report)
}

// adapters is filled at initialisation, so that a new one needs no other edit.
var adapters = map[string]adapter{}

func register(a adapter) { adapters[a.facts().Name] = a }

// Names lists the agents.
func Names() []string { return slices.Sorted(maps.Keys(adapters)) }

// Lookup returns the facts of the agent with this name.
func Lookup(name string) (Facts, error) {
	if a, known := adapters[name]; known {
		return a.facts(), nil
	}
	return Facts{}, fmt.Errorf("there is no agent %q: choose one of %s, or publish a plain command", name, strings.Join(Names(), ", "))
}

// option returns --name=value, or nothing if there is no value.
func option(name, value string) []string {
	if value == "" {
		return nil
	}
	return []string{name + "=" + value}
}
