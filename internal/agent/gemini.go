package agent

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"relay/internal/wire"
)

func init() { register(gemini{}) }

type gemini struct{}

func (gemini) facts() Facts {
	return Facts{
		Agent:  wire.Agent{Name: "gemini", Resume: true, Usage: true},
		Tested: "0.72.0", Install: "npm install -g @google/gemini-cli@0.72.0",
		ReadOnly: true,
	}
}

// geminiPolicy outranks the user's own. Plan mode will not do: when nobody is
// there to ask, the model may leave it, and then has every tool.
const geminiPolicy = `[[rule]]
toolName = "*"
decision = "deny"
priority = 1

[[rule]]
toolName = ["glob", "grep_search", "list_directory", "read_file"%s]
decision = "allow"
priority = 2
`

func (gemini) invoke(t turn) (invocation, error) {
	mode, moreTools := "default", ""
	if t.allowWrite {
		mode, moreTools = "auto_edit", `, "write_file", "replace"`
	}
	args := []string{"--skip-trust", "--output-format=stream-json", "--approval-mode=" + mode}
	for _, folder := range t.folders {
		args = append(args, "--include-directories="+folder)
	}
	policy := filepath.Join(t.scratch, "policy.toml")
	args = slices.Concat(args, option("--resume", t.thread), option("--model", t.model), t.extraArgs, option("--admin-policy", policy))
	return invocation{args: args}, os.WriteFile(policy, fmt.Appendf(nil, geminiPolicy, moreTools), 0o600)
}

type geminiEvent struct {
	Type      string     `json:"type"`
	SessionID string     `json:"session_id"`
	Role      string     `json:"role"`
	Content   string     `json:"content"`
	ToolName  string     `json:"tool_name"`
	Status    string     `json:"status"`
	Severity  string     `json:"severity"`
	Message   string     `json:"message"`
	Stats     wire.Usage `json:"stats"`
	Error     struct {
		Message string `json:"message"`
	} `json:"error"`
}

func (gemini) read(line []byte, into *report) bool {
	event, ok := decode[geminiEvent](line)
	switch {
	case !ok:
	case event.Type == "init":
		into.started(event.SessionID)
	case event.Type == "message" && event.Role == "assistant":
		into.extendAnswer(event.Content)
	case event.Type == "tool_use":
		into.usesTool(event.ToolName)
	case event.Type == "error" && event.Severity == "error":
		into.failure = event.Message
	case event.Type == "result" && event.Status == "success":
		into.finished, into.usage = true, &event.Stats
	case event.Type == "result":
		into.failure = cmp.Or(event.Error.Message, into.failure, "it gave no reason")
	}
	return ok
}

func (gemini) newReader() reader { return gemini{} }

func (gemini) review(setup) ([]Caveat, error) { return nil, nil }

func (gemini) needs(setup) needs { return needs{} }

func (gemini) login(setup) (Login, error) { return Login{}, errors.ErrUnsupported }
