package agent

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"relay/internal/wire"
)

func init() { register(claude{}) }

type claude struct{}

func (claude) facts() Facts {
	return Facts{
		Agent:  wire.Agent{Name: "claude", Resume: true, Fork: true, Usage: true},
		Tested: "2.1.358", Install: "npm install -g @anthropic-ai/claude-code@2.1.358",
		ReadOnly: true, costAccumulates: true,
	}
}

func (claude) invoke(t turn) (invocation, error) {
	args := []string{
		"--print", "--output-format=stream-json", "--verbose",
		"--restricted", // or @/any/file in a prompt sends that file to the model
		"--disable-slash-commands", "--strict-mcp-config",
	}
	if t.allowWrite {
		args = append(args, "--tools=Read,Grep,Glob,Edit,Write", "--permission-mode=acceptEdits")
	} else {
		args = append(args, "--tools=Read,Grep,Glob")
	}
	for _, folder := range t.folders {
		args = append(args, "--add-dir="+folder)
	}
	if t.fork {
		args = append(args, "--fork-session")
	}
	return invocation{args: slices.Concat(args, option("--resume", t.thread), option("--model", t.model), t.extraArgs)}, nil
}

type claudeEvent struct {
	Type      string `json:"type"`
	Subtype   string `json:"subtype"`
	SessionID string `json:"session_id"`
	Message   struct {
		Content []struct {
			Type string `json:"type"`
			Name string `json:"name"`
		} `json:"content"`
	} `json:"message"`
	Result  string   `json:"result"`
	IsError bool     `json:"is_error"`
	Errors  []string `json:"errors"`
	Cost    float64  `json:"total_cost_usd"`
	Usage   struct {
		Input      int64 `json:"input_tokens"`
		CacheWrite int64 `json:"cache_creation_input_tokens"`
		CacheRead  int64 `json:"cache_read_input_tokens"`
		Output     int64 `json:"output_tokens"`
	} `json:"usage"`
}

func (claude) read(line []byte, into *report) bool {
	event, ok := decode[claudeEvent](line)
	switch {
	case !ok:
	case event.Type == "system" && event.Subtype == "init":
		into.started(event.SessionID)
	case event.Type == "system" && event.Subtype == "api_retry":
		into.progress("the model did not answer; trying again")
	case event.Type == "assistant":
		for _, block := range event.Message.Content {
			if block.Type == "tool_use" {
				into.usesTool(block.Name)
			}
		}
	case event.Type == "result" && event.IsError:
		into.failure = cmp.Or(event.Result, strings.Join(event.Errors, "; "), event.Subtype, "it gave no reason")
	case event.Type == "result":
		used := event.Usage
		into.setAnswer(event.Result)
		into.finished = true
		into.usage = &wire.Usage{InputTokens: used.Input + used.CacheWrite + used.CacheRead, OutputTokens: used.Output, CostUSD: event.Cost}
	}
	return ok
}

func (claude) newReader() reader { return claude{} }

func (claude) review(setup) ([]Caveat, error) { return nil, nil }

func (claude) needs(setup) needs { return needs{} }

func (claude) login(setup) (Login, error) { return Login{}, errors.ErrUnsupported }
