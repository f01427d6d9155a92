package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"relay/caller/api"
	"relay/internal/params"
	"relay/internal/wire"
)

// Properties of the tools' input schemas.
const (
	inputProperty          = `"input":{"type":"string","description":"The whole request. The other side sees nothing else of your work."}`
	conversationProperties = `"new_conversation":{"type":"boolean","description":"Start a conversation, so that you can follow up."},
		"conversation_id":{"type":"string","description":"Follow up in the conversation of an earlier answer."},
		"fork_conversation_id":{"type":"string","description":"Start a conversation from the history of this one."}`
	schemaProperty    = `"output_schema":{"type":"object","additionalProperties":true,"description":"A JSON Schema that the answer must fit. The value comes back as json."}`
	filesProperty     = `"files":{"type":"array","items":{"type":"string"},"description":"Paths of files or images to attach, inside your project."}`
	changesProperty   = `"with_changes":{"type":"boolean","description":"Send your git checkout's commits, edits and new files. Not for a follow-up or fork."}`
	outputDirProperty = `"output_dir":{"type":"string","description":"A folder inside your project in which to save the answer's files. Nothing is overwritten."}`
	runProperty       = `"run_id":{"type":"string"}`
	offsetProperty    = `"offset":{"type":"integer","minimum":0,"description":"The next_offset of the page before."}`
)

var (
	ownArguments = []string{"input", "new_conversation", "conversation_id", "fork_conversation_id", "output_schema", "files", "with_changes", "output_dir"}
	// unlistedArguments are those of a request's body that work here too, unless a parameter has the name.
	unlistedArguments = []string{"input_base64", "continue", "changes_base"}
)

func objectSchema(required []string, properties ...string) json.RawMessage {
	return fmt.Appendf(nil, `{"type":"object","required":%s,"properties":{%s}}`, wire.Marshal(required), strings.Join(properties, ","))
}

// parameter is one that a capability declares.
type parameter struct {
	params.Param
	// argument is its name, unless the tool has an argument of that name.
	argument string
}

func parametersOf(card api.Card) (all []parameter) {
	declared := params.FromSchema(card.Params)
	for _, param := range declared {
		p := parameter{param, param.Name}
		for slices.Contains(ownArguments, p.argument) || p.argument != p.Name && declared.Find(p.argument) != nil {
			p.argument = "param_" + p.argument
		}
		all = append(all, p)
	}
	return all
}

// inputSchema lists only the arguments that the capability can take.
func (c Capability) inputSchema() json.RawMessage {
	var required, properties []string
	for _, p := range c.parameters {
		if properties = append(properties, fmt.Sprintf("%s:%s", wire.Marshal(p.argument), wire.Marshal(p.Param))); p.Required() {
			required = append(required, p.argument)
		}
	}
	if len(c.parameters) == 0 {
		required = []string{"input"}
	}
	properties = append(properties, inputProperty, conversationProperties)
	_, hasDisk := c.Runs.(Disk)
	files, worktree := hasDisk && c.Card.Has(api.FeatureFiles), hasDisk && c.Card.Has(api.FeatureWorktree)
	if c.Card.Has(api.FeatureSchema) {
		properties = append(properties, schemaProperty)
	}
	if files {
		properties = append(properties, filesProperty)
	}
	if worktree {
		properties = append(properties, changesProperty)
	}
	if files || worktree {
		properties = append(properties, outputDirProperty)
	}
	return objectSchema(required, properties...)
}

// request takes every argument that is not the tool's own for a parameter, so that a misspelt one is refused.
func (c Capability) request(arguments []byte) (wire.Request, error) {
	if len(c.parameters) == 0 {
		return wire.DecodeRequest(arguments)
	}
	var given map[string]jsontext.Value
	if err := wire.Unmarshal(arguments, &given); err != nil {
		return wire.Request{}, errArguments()
	}
	body, values := map[string]jsontext.Value{}, map[string]jsontext.Value{}
	for name, value := range given {
		switch i := slices.IndexFunc(c.parameters, func(p parameter) bool { return p.argument == name }); {
		case value.Kind() == 'n': // how some models leave an argument out
		case i >= 0:
			values[c.parameters[i].Name] = value
		case slices.Contains(ownArguments, name) || slices.Contains(unlistedArguments, name):
			body[name] = value
		default:
			values[name] = value
		}
	}
	body["params"] = objectOf(values)
	return wire.DecodeRequest(objectOf(body))
}

// objectOf leaves each value as it was written.
func objectOf(members map[string]jsontext.Value) []byte {
	object := []byte{'{'}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		object = fmt.Appendf(object, "%s:%s,", wire.Marshal(name), []byte(members[name]))
	}
	return append(bytes.TrimSuffix(object, []byte(",")), '}')
}

func errArguments() error {
	return api.InvalidRequest.Errorf("the arguments do not fit the tool's schema").WithHint("check their names and types")
}
