package main

import (
	"fmt"
	"strings"

	"github.com/alecthomas/kong"
)

const serveExamples = `Examples:
  relay serve -- tr a-z A-Z                 on this computer only
  relay serve --lan --files -- ./report.sh  for the LAN, with files both ways
  relay serve --lan --agent codex           a coding agent, read-only`

const upExamples = `Examples:
  relay up --agent codex     in a repository; then: relay invite NAME
  relay up -- ./report.sh    a plain command
  relay down                 stop it, and keep its keys`

// shortHelp is the one screen of a command that has too many flags for one.
var shortHelp = map[string]struct{ examples, flags string }{
	"serve": {serveExamples, "lan port state-dir config name dir files agent allow-write worktree budget"},
	"up":    {upExamples, "foreground replace no-worktree config name dir agent allow-write budget"},
}

// helpAllFlag is --help with every flag.
type helpAllFlag bool

// BeforeReset is kong's first hook, so nothing else on the line need be valid.
func (helpAllFlag) BeforeReset(ctx *kong.Context) error {
	err := kong.DefaultHelpPrinter(kong.HelpOptions{Compact: true, ValueFormatter: kong.DefaultHelpValueFormatter}, ctx)
	if err == nil {
		ctx.Exit(0)
	}
	return err
}

func printHelp(options kong.HelpOptions, ctx *kong.Context) error {
	node := ctx.Selected()
	if node == nil || shortHelp[node.Name].flags == "" {
		return kong.DefaultHelpPrinter(options, ctx)
	}
	short := shortHelp[node.Name]
	var rows [][]string
	for name := range strings.FieldsSeq(short.flags) {
		for _, flag := range node.Flags {
			if flag.Name == name {
				// The first clause is enough here.
				help, _, _ := strings.Cut(strings.NewReplacer(" (default", ". ", "; ", ". ", ": ", ". ").Replace(flag.Help)+" ", ". ")
				rows = append(rows, []string{flag.String(), help})
			}
		}
	}
	_, err := fmt.Fprintf(ctx.Stdout, "Usage: relay %s [FLAGS] [-- COMMAND...]\n%s\n\n%s\n\n%s\nEvery flag: relay %[1]s --help-all\n",
		node.Name, node.Help, short.examples, table(rows))
	return err
}
