package main

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"relay/internal/exec/agent"
)

// completionScripts make a shell call relay, with COMP_LINE set, for its suggestions.
var completionScripts = map[string]string{
	"bash": "complete -o default -C relay relay\n",
	"zsh":  "autoload -U +X bashcompinit && bashcompinit\ncomplete -o default -C relay relay\n",
	"fish": "complete -c relay -a '(COMP_LINE=(commandline -cp) relay)'\n",
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (c *completionCommand) run(out *output) error {
	return out.write([]byte(completionScripts[c.Shell]))
}

// complete prints what the word before the cursor may become. Where it prints nothing, the shell offers files.
func complete(line string, cursor int, out *output) error {
	parser, err := newParser(commands())
	if err != nil {
		return err
	}
	if letters := []rune(line); cursor > 0 && cursor < len(letters) {
		line = string(letters[:cursor])
	}
	words := strings.Fields(strings.ReplaceAll(line, "=", " "))
	if len(words) < 2 || strings.HasSuffix(line, " ") || strings.HasSuffix(line, "=") {
		words = append(words, "")
	}
	before, typed := words[:len(words)-1], words[len(words)-1]
	var matches strings.Builder
	for _, word := range suggestions(parser.Model.Node, before, strings.HasPrefix(typed, "-")) {
		if strings.HasPrefix(word, typed) {
			matches.WriteString(word + "\n")
		}
	}
	return out.write([]byte(matches.String()))
}

func suggestions(node *kong.Node, before []string, wantFlags bool) (words []string) {
	if len(before) == 0 || slices.Contains(before, "--") {
		return nil
	}
	for _, word := range before[1:] {
		if i := slices.IndexFunc(node.Children, func(child *kong.Node) bool { return child.Name == word }); i >= 0 {
			node = node.Children[i]
		}
	}
	for _, flag := range slices.Concat(node.AllFlags(true)...) {
		if before[len(before)-1] == "--"+flag.Name && !flag.IsBool() {
			return valuesOf(flag.Value)
		} else if wantFlags {
			words = append(words, "--"+flag.Name)
		}
	}
	if wantFlags {
		return words
	}
	for _, child := range node.Children {
		if !child.Hidden {
			words = append(words, child.Name)
		}
	}
	for _, argument := range node.Positional {
		words = append(words, valuesOf(argument)...)
	}
	return words
}

func valuesOf(value *kong.Value) []string {
	if value.Tag.Get("predictor") == "agent" {
		return agent.Names()
	} else if value.Enum != "" {
		return value.EnumSlice()
	}
	return nil
}
