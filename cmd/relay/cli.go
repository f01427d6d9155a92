package main

import (
	"errors"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"relay/caller/api"
	"relay/internal/option"
	"relay/internal/wire"
)

// command is one of relay's commands: its flags, and what it does.
type command interface {
	run(out *output) error
}

type listing struct {
	name, group, help string
	// command is a command, or a struct of them.
	command any
}

func commands() []listing {
	return []listing{
		{"serve", "Start here", "Publish a command: each request is its stdin, and its stdout is the answer.", &serveCommand{}},
		{"up", "Start here", "Publish as a service that stays on, for callers whom you invite.", &upCommand{}},
		{"ask", "Start here", "Call a published command and print its answer.", &askCommand{}},
		{"result", "Long runs", "Collect a run's answer, as ask would have printed it.", &resultCommand{}},
		{"runs", "Long runs", "List your runs.", &runsCommand{}},
		{"conversations", "Long runs", "List your conversations, or show one.", &conversationsCommand{}},
		{"cancel", "Long runs", "Stop a run.", &cancelCommand{}},
		{"forget", "Long runs", "Remove finished runs or conversations from the relay.", &forgetCommand{}},
		{"login", "Saved links", "Check the link on stdin, and save it.", &loginCommand{}},
		{"logins", "Saved links", "List your saved links, with their keys masked.", &loginsCommand{}},
		{"logout", "Saved links", "Forget a saved link.", &logoutCommand{}},
		{"mcp", "For agents", "Offer relays as MCP tools, on stdio.", &mcpCommand{}},
		{"guide", "For agents", "Print instructions to paste into AGENTS.md.", &guideCommand{}},
		{"room", "For agents", "Work with other live agents on one task, or manage their rooms.", &roomCommands{}},
		{"status", "Your running relay", "Show its runs, usage and the link to its owner's page.", &statusCommand{}},
		{"invite", "Your running relay", "Make a key for one caller, and print its link and a message to send.", &inviteCommand{}},
		{"keys", "Your running relay", "List the keys from relay invite.", &keysCommand{}},
		{"usage", "Your running relay", "Show what each caller has used.", &usageCommand{}},
		{"revoke", "Your running relay", "End a key and its runs, and delete its results and conversations.", &revokeCommand{}},
		{"pause", "Your running relay", "Refuse new work and hold the queue; running work finishes.", &pauseCommand{}},
		{"resume", "Your running relay", "End a pause.", &resumeCommand{}},
		{"reload", "Your running relay", "Read its config file again, while running work goes on.", &reloadCommand{}},
		{"approve", "Your running relay", "Let a waiting run start.", &decideCommand{decision: "approve"}},
		{"deny", "Your running relay", "Refuse a waiting run.", &decideCommand{decision: "deny"}},
		{"down", "Your running relay", "Stop and remove the service of relay up.", &downCommand{}},
		{"discover", "Other", "List the relays that announce themselves on this network.", &discoverCommand{}},
		{"list", "Other", "List a relay's capabilities.", &listCommand{}},
		{"doctor", "Other", "Check serve's arguments, or the way to a relay, and say what to fix.", &doctorCommand{}},
		{"completion", "Other", "Print the line that gives a shell completion.", &completionCommand{}},
		{"version", "Other", "Print the version.", &versionCommand{}},
	}
}

// execute runs a command line and returns the exit code.
func execute(args []string) int {
	out := newOutput(args)
	if line := os.Getenv("COMP_LINE"); line != "" {
		cursor, _ := strconv.Atoi(os.Getenv("COMP_POINT"))
		return out.finish(complete(line, cursor, out))
	}
	parsed, err := parseLine(args)
	if err == nil {
		warnOfSeveralTargets(parsed, out)
		chosen := selected(parsed)
		err = withTargetInHint(chosen, chosen.run(out))
	}
	return out.finish(err)
}

func parse(args []string) (command, error) {
	parsed, err := parseLine(args)
	if err != nil {
		return nil, err
	}
	return selected(parsed), nil
}

func selected(parsed *kong.Context) command {
	return parsed.Selected().Target.Addr().Interface().(command)
}

func parseLine(args []string) (*kong.Context, error) {
	args = withUsualSpellings(args)
	listed := commands()
	// Modelling every command's flags would slow each call down.
	if i := slices.IndexFunc(listed, func(l listing) bool { return l.name == args[0] }); i >= 0 {
		listed = listed[i : i+1]
	}
	parser, err := newParser(listed)
	if err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(shieldText(args))
	if err != nil {
		usage := api.UsageError.Errorf("%s", strings.ReplaceAll(err.Error(), textShield, ""))
		if len(listed) == 1 {
			usage = usage.WithHint("see relay %s --help", listed[0].name)
		}
		return nil, usage
	}
	return parsed, nil
}

// warnOfSeveralTargets does not quote them, as they may be links.
func warnOfSeveralTargets(parsed *kong.Context, out *output) {
	given := 0
	for _, step := range parsed.Path {
		if step.Flag != nil && step.Flag.Name == "target" && !step.Flag.IsSlice() {
			given++
		}
	}
	if given > 1 {
		out.warn("--target was given %d times, and only the last was used", given)
	}
}

func newParser(listed []listing) (*kong.Kong, error) {
	options := []kong.Option{
		kong.Name("relay"),
		kong.Description("Let a teammate, or their agent, call a command that works on your computer."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: len(listed) > 1}),
		kong.Help(printHelp),
		kong.KindMapper(reflect.String, kong.MapperFunc(decodeExactString)),
		kong.NamedMapper("shell", kong.MapperFunc(decodeShellLine)),
	}
	for name, kind := range option.Types() {
		options = append(options, kong.NamedMapper(name, decodeAs(kind)))
	}
	for _, l := range listed {
		options = append(options, kong.DynamicCommand(l.name, l.help, l.group+":", l.command))
	}
	return kong.New(&struct {
		HelpAll helpAllFlag `hidden:""`
	}{}, options...)
}

// withUsualSpellings accepts the ways in which people ask for help or the version.
func withUsualSpellings(args []string) []string {
	switch {
	case len(args) == 0:
		return []string{"--help"}
	case args[0] == "help":
		return append(slices.Clone(args[1:]), "--help")
	case args[0] == "--version":
		return []string{"version"}
	}
	return args
}

// textShield cannot occur in a real argument.
const textShield = "\x00"

// shieldText keeps kong from taking text such as "- fix this" for a flag.
func shieldText(args []string) []string {
	shielded := slices.Clone(args)
	for i, arg := range args {
		name, _, _ := strings.Cut(arg, "=")
		if strings.HasPrefix(arg, "-") && strings.ContainsAny(name, " \t\n") {
			shielded[i] = textShield + arg
		}
	}
	return shielded
}

// decodeExactString replaces kong's own decoder, which alters bytes that are not UTF-8.
func decodeExactString(ctx *kong.DecodeContext, target reflect.Value) error {
	token := ctx.Scan.Peek()
	// One in 64 of the keys that open-agent-relay generates starts with a dash.
	dashedKey := ctx.Value.Name == "access-key" && len(token.String()) >= wire.MinKeyLength
	if token.IsEOL() || !token.IsValue() && !dashedKey && ctx.Value.Name != "agent-arg" {
		return errors.New("it needs a value; write one that starts with a dash after an equals sign")
	}
	target.SetString(strings.TrimPrefix(ctx.Scan.Pop().String(), textShield))
	return nil
}

// setting returns a flag's value, or else a variable's, without the white
// space that copying and pasting adds.
func setting(flag, variable string) string {
	if flag == "" {
		flag = os.Getenv(variable)
	}
	return strings.TrimSpace(flag)
}
