package agent

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"relay/caller/api"
)

// ACP is the agent whose program the publisher names. It speaks the Agent Client Protocol on stdin and stdout.
const ACP = "acp"

func init() {
	register(acpAgent{name: ACP, start: func(t turn) invocation { return invocation{args: t.extraArgs} }})
	register(acpAgent{
		name: "grok", tested: "1.0.41", install: "npm install -g @xai-official/grok@1.0.41",
		homeVariable: "GROK_HOME", takesModel: true, start: startGrok,
	})
	register(acpAgent{
		name: "qwen", tested: "0.24.4", install: "npm install -g @qwen-code/qwen-code@0.24.4",
		homeVariable: "QWEN_HOME", takesModel: true, start: startQwen,
	})
	register(acpAgent{
		name: "hermes", install: "the installer of Hermes Agent, and add its acp extra", homeVariable: "HERMES_HOME",
		start: func(t turn) invocation { return invocation{args: append([]string{"acp"}, t.extraArgs...)} },
	})
}

// acpAgent is the adapter of any program that speaks ACP, or a preset for one.
type acpAgent struct {
	name, tested, install string
	// homeVariable moves the folder of its login and sessions, which is otherwise ~/.NAME.
	homeVariable string
	takesModel   bool
	start        func(turn) invocation
}

// acpSettingsPaths has those of many agents, as they read each other's and relay may not know which one runs.
var acpSettingsPaths = []string{
	".agents", ".claude", ".codex", ".cursor", ".env", ".envrc", ".gemini", ".grok", ".hermes", ".mcp.json", ".opencode", ".qwen",
	"opencode.json", "opencode.jsonc",
}

func startGrok(t turn) invocation {
	return invocation{
		// A leader is a process that is shared with the publisher, and outside any sandbox.
		args: slices.Concat([]string{"--no-auto-update", "--permission-mode=default", "agent", "--no-leader"}, option("--model", t.model), t.extraArgs, []string{"stdio"}),
		// Memory would pass between callers. The rest is for a person at its terminal.
		env: []string{"GROK_MEMORY=0", "GROK_ASK_USER_QUESTION=0", "GROK_TURN_SUMMARY=0", "GROK_TITLE_REFRESH=0"},
	}
}

func startQwen(t turn) invocation {
	args := []string{"--acp", "--approval-mode=default"}
	for _, folder := range t.folders {
		args = append(args, "--include-directories="+folder)
	}
	return invocation{
		args: slices.Concat(args, option("--model", t.model), t.extraArgs),
		env:  []string{"QWEN_RUNTIME_DIR=" + t.home, "QWEN_CODE_MEMORY_BASE_DIR=" + t.home}, writes: []string{t.home},
	}
}

func (a acpAgent) facts() Facts {
	return Facts{
		Agent:  api.Agent{Name: a.name, Resume: true, Usage: true},
		Tested: a.tested, Install: a.install, SpeaksACP: true,
		SettingsPaths: acpSettingsPaths, costAccumulates: true, rulesGoByName: true,
	}
}

func (a acpAgent) review(s setup) ([]Caveat, error) {
	if s.model != "" && !a.takesModel {
		return nil, fmt.Errorf("relay cannot pass --model to --agent %s: choose the model in the agent's own arguments or settings", a.name)
	}
	caveat := Caveat{
		Message: "ACP cannot limit an agent: with its own settings, hooks and MCP servers, it may run commands and change any file of yours without asking",
		Fix:     "on Linux, add --sandbox", Writes: true, runsPrograms: true,
	}
	if s.sandboxed {
		caveat = Caveat{
			Message: "ACP cannot limit an agent: it may run commands, and read or change all that the sandbox opens to it",
			Fix:     "open only what it needs, and give it a login of its own", Writes: true,
		}
	}
	caveats := caveatList{caveat}
	caveats.note(a.name != ACP && a.tested == "", false, "relay is untested with "+a.name, "try it with relay doctor and relay ask before you share it")
	return caveats, nil
}

func (a acpAgent) needs(s setup) needs {
	if a.homeVariable == "" {
		return needs{}
	}
	return needs{writes: []string{cmp.Or(s.getenv(a.homeVariable), filepath.Join(s.getenv("HOME"), "."+a.name))}}
}

func (acpAgent) login(setup) (Login, error) { return Login{}, errors.ErrUnsupported }

func (a acpAgent) invoke(t turn) (invocation, error) { return a.start(t), nil }

func (acpAgent) newReader() reader { return &acpReader{tools: map[string]acpTool{}} }
