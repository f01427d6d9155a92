package main

import (
	"os"

	suggest "github.com/posener/complete"

	"relay/internal/exec/agent"

	"github.com/willabides/kongplete"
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

// complete answers a shell that asks for suggestions, and exits. Otherwise it does nothing.
func complete() {
	if os.Getenv("COMP_LINE") == "" {
		return
	}
	if parser, err := newParser(commands()); err == nil {
		kongplete.Complete(parser, kongplete.WithPredictor("agent", suggest.PredictSet(agent.Names()...)))
	}
}
