package agent

import (
	"cmp"
	"errors"
	"slices"

	"relay/internal/wire"
)

func init() { register(codex{}) }

type codex struct{}

func (codex) facts() Facts {
	return Facts{
		Agent:  wire.Agent{Name: "codex", Resume: true, Fork: true, Usage: true},
		Tested: "0.177.3", Install: "npm install -g @openai/codex@0.177.3",
		ReadOnly: true, tokensAccumulate: true,
	}
}

func (codex) invoke(t turn) (invocation, error) {
	// A thread does not inherit the sandbox, and its flag goes before the subcommand.
	args := []string{"exec", "--json", "--skip-git-repo-check"}
	switch {
	case t.sandboxed:
		// Its own sandbox needs mounts, which Landlock forbids. relay's takes its place.
		args = append(args, "--sandbox=danger-full-access")
	case t.allowWrite:
		args = append(args, "--sandbox=workspace-write")
		for _, folder := range t.folders {
			args = append(args, "--add-dir="+folder)
		}
	default:
		args = append(args, "--sandbox=read-only")
	}
	args = slices.Concat(args, option("--model", t.model), t.extraArgs)
	if t.fork {
		args = append(args, "fork", t.thread)
	} else if t.thread != "" {
		args = append(args, "resume", t.thread)
	}
	return invocation{args: append(args, "-")}, nil
}

type codexEvent struct {
	Type     string `json:"type"`
	ThreadID string `json:"thread_id"`
	Item     struct {
		Type string `json:"type"`
		Text string `json:"text"`
		Tool string `json:"tool"`
	} `json:"item"`
	Usage wire.Usage `json:"usage"`
	Error struct {
		Message string `json:"message"`
	} `json:"error"`
}

func (codex) read(line []byte, into *report) bool {
	event, ok := decode[codexEvent](line)
	if !ok {
		return false
	}
	switch event.Type + " " + event.Item.Type {
	case "thread.started ":
		into.started(event.ThreadID)
	case "item.completed agent_message":
		into.setAnswer(event.Item.Text)
	case "item.started command_execution":
		into.usesTool("shell")
	case "item.started mcp_tool_call":
		into.usesTool(event.Item.Tool)
	case "item.completed file_change", "item.completed web_search":
		into.usesTool(event.Item.Type)
	case "turn.completed ":
		into.finished = true
		into.setUsage(event.Usage)
	case "turn.failed ":
		into.failure = cmp.Or(event.Error.Message, "it gave no reason")
	}
	return ok
}

func (codex) newReader() reader { return codex{} }

func (codex) review(s setup) ([]Caveat, error) {
	if s.sandboxed {
		return []Caveat{{Message: "codex runs in relay's sandbox in place of its own, so its shell can change every --sandbox-write path", Fix: "give it a home of its own there", Writes: true}}, nil
	}
	return nil, nil
}

func (codex) needs(setup) needs { return needs{} }

func (codex) login(setup) (Login, error) { return Login{}, errors.ErrUnsupported }
