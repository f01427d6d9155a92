package agent

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"relay/internal/wire"
)

func init() { register(opencode{}) }

type opencode struct{}

func (opencode) facts() Facts {
	return Facts{
		Agent:  wire.Agent{Name: "opencode", Resume: true, Fork: true, Usage: true},
		Tested: "1.19.5", Install: "npm install -g opencode-ai@1.19.5",
		ReadOnly: true,
	}
}

const (
	opencodeVariable = "OPENCODE_CONFIG_CONTENT"
	// opencodeAgent's rules outrank the user's general ones. The last that matches wins.
	opencodeAgent = `{"relay":{"mode":"primary","permission":{"*":"deny","glob":"allow","grep":"allow","list":"allow",` +
		`"read":{"*":"allow","*.env":"deny","*.env.*":"deny"},"edit":%q,"external_directory":{"*":"deny"%s}}}}`
)

func (opencode) invoke(t turn) (invocation, error) {
	edit, folders := "deny", ""
	if t.allowWrite {
		edit = "allow"
	}
	for _, folder := range t.folders {
		folders += fmt.Sprintf(`,%s:"allow"`, wire.Marshal(filepath.Join(folder, "*")))
	}
	var config map[string]jsontext.Value
	if err := wire.Unmarshal([]byte(cmp.Or(t.getenv(opencodeVariable), "{}")), &config); err != nil || config == nil {
		return invocation{}, fmt.Errorf("%s must be a plain JSON object, as relay adds to it: fix it or unset it", opencodeVariable)
	}
	config["agent"] = fmt.Appendf(nil, opencodeAgent, edit, folders)
	// A title spares the model call that would make one up.
	args := []string{"run", "--format=json", "--agent=relay", "--title=relay"}
	if t.fork {
		args = append(args, "--fork")
	}
	return invocation{
		args: slices.Concat(args, option("--session", t.thread), option("--model", t.model), t.extraArgs),
		env:  []string{opencodeVariable + "=" + string(wire.Marshal(config))},
	}, nil
}

type opencodeEvent struct {
	Type      string `json:"type"`
	SessionID string `json:"sessionID"`
	Part      struct {
		Text   string  `json:"text"`
		Tool   string  `json:"tool"`
		Reason string  `json:"reason"`
		Cost   float64 `json:"cost"`
		Tokens struct {
			Input     int64 `json:"input"`
			Output    int64 `json:"output"`
			Reasoning int64 `json:"reasoning"`
			Cache     struct {
				Read  int64 `json:"read"`
				Write int64 `json:"write"`
			} `json:"cache"`
		} `json:"tokens"`
	} `json:"part"`
	Error struct {
		Name string `json:"name"`
		Data struct {
			Message string `json:"message"`
		} `json:"data"`
	} `json:"error"`
}

func (opencode) read(line []byte, into *report) bool {
	event, ok := decode[opencodeEvent](line)
	if !ok {
		return false
	}
	into.started(event.SessionID)
	switch part := event.Part; event.Type {
	case "step_start":
		into.setAnswer("")
	case "text":
		into.extendAnswer(part.Text)
	case "tool_use":
		into.usesTool(part.Tool)
	case "step_finish":
		used := part.Tokens
		into.finished = part.Reason != "tool-calls"
		into.spent(wire.Usage{InputTokens: used.Input + used.Cache.Read + used.Cache.Write, OutputTokens: used.Output + used.Reasoning, CostUSD: part.Cost})
	case "error":
		into.failure = cmp.Or(event.Error.Data.Message, event.Error.Name, "it gave no reason")
	}
	return ok
}

func (opencode) newReader() reader { return opencode{} }

func (opencode) review(setup) ([]Caveat, error) { return nil, nil }

func (opencode) needs(setup) needs { return needs{} }

func (opencode) login(setup) (Login, error) { return Login{}, errors.ErrUnsupported }
