// Package agent runs coding-agent CLIs. Each has an adapter that knows its
// settings, its arguments and its stream of events.
//
// An adapter only narrows: what restricts the publisher's own use still holds,
// what makes the agent theirs still applies, and what widens it is left out.
package agent

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"relay/caller/api"
)

// Facts are what an adapter declares about its CLI.
type Facts struct {
	// Agent's Name is also that of the program, unless it is ACP.
	api.Agent
	// Tested is the version that the tests run, if any.
	Tested string
	// Install is the command that installs that version.
	Install string
	// ReadOnly says that a test shows it refusing to write.
	ReadOnly bool
	// SpeaksACP says that relay talks to it over the Agent Client Protocol, and cannot narrow it.
	SpeaksACP bool
	// SettingsPaths are the files and folders of a workspace that it takes settings or programs from.
	SettingsPaths []string
	// ReportsCost says that its usage has a cost as well as tokens.
	ReportsCost bool
	// The CLI reports these as totals of the thread, not of one turn.
	tokensAccumulate, costAccumulates bool
	// forksInPlace says that a fork works in its source's folder, wherever it is started.
	forksInPlace bool
	// rulesGoByName says that a link to a file gets round the rules for it.
	rulesGoByName bool
}

// setup is how the publisher has an agent run. No field holds a caller's text.
type setup struct {
	// dir is the publisher's workspace, which the settings come from.
	dir string
	// worktree says that turns work in checkouts, and checkout is that of this one.
	worktree bool
	checkout *checkout
	// home is a private folder for threads and settings, which goes with the
	// conversation and its forks. It is in homes, beside those of other callers.
	home, homes string
	allowWrite  bool
	sandboxed   bool
	model       string
	extraArgs   []string
	// getenv reads the environment that the CLI gets.
	getenv func(name string) string
	// ask runs the CLI there with other arguments, for a bounded time.
	ask func(args ...string) (stdout, stderr string, err error)
	// askWith is ask with further NAME=VALUE entries in the environment.
	askWith func(env []string, args ...string) (stdout, stderr string, err error)
}

// turn is one start of a CLI.
type turn struct {
	setup
	// thread, if set, is to be resumed or, with fork, branched.
	thread string
	fork   bool
	// folders are outside the workspace, and open to the agent as far as that is.
	folders []string
	// scratch is an empty folder that the CLI may read, and that goes with the turn.
	scratch string
	// schema is what the answer must fit, or nil. The prompt has it too.
	schema []byte
	images []image
}

// invocation is how to start a CLI so that it reads its prompt from stdin.
type invocation struct {
	args, env []string
	// reads and writes are the paths that relay's sandbox opens to it unasked.
	reads, writes []string
	// adapt, if set, fits the prompt to the CLI.
	adapt func(prompt string) string
}

// Caveat is a way in which the published agent differs from the publisher's own.
type Caveat struct {
	Message, Fix string
	// Writes says that it keeps relay from claiming read-only.
	Writes bool
	// runsPrograms says that it is about hooks or plugins.
	runsPrograms bool
}

// needs is what the publisher must open in relay's sandbox for a CLI to work.
type needs struct {
	reads, writes []string
	// modelURL is where the CLI finds its model.
	modelURL string
}

// Login is what a CLI says about its account.
type Login struct {
	LoggedIn bool
	// Subscription says that a personal plan pays, not an API key.
	Subscription bool
	// Method names the kind of login, and Fix says how to get one with an API key.
	Method, Fix string
}

type adapter interface {
	facts() Facts
	// review reads the publisher's settings, and changes nothing. It runs at
	// start and every few seconds while the card is asked for, so it must be quick.
	review(setup) ([]Caveat, error)
	needs(setup) needs
	login(setup) (Login, error)
	invoke(turn) (invocation, error)
	newReader() reader
}

// reader follows the events of one turn.
type reader interface {
	// read takes one JSON object of stdout, and skips what it does not know.
	// It reports false if the event may hold part of the answer, yet cannot be decoded.
	read(event []byte, into *report) (readable bool)
}

// logReader is a reader of a CLI that says some things only on stderr.
type logReader interface {
	readLog(line string, into *report)
}

// noisyReader is a reader that can tell, of a line or the start of an overlong one, that it holds none of the answer.
type noisyReader interface {
	ignores(line []byte, whole bool) bool
}

// finisher is a reader with something to settle once the CLI has ended, however it did.
type finisher interface {
	finish(t turn, into *report)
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
