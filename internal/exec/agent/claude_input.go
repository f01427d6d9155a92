package agent

import (
	"os"

	"github.com/go-json-experiment/json/jsontext"

	"relay/internal/schema"
	"relay/internal/wire"
)

// claudeAnswerTool is the tool that Claude offers its model for an answer with a schema.
const claudeAnswerTool = "StructuredOutput"

// claudeInput returns what puts a prompt into Claude's stream-json, or nil if text will do.
// The schema goes there too, as --json-schema would make a caller's text an argument.
func claudeInput(t turn) (func(prompt string) string, error) {
	type object = map[string]any
	var opening []byte
	if wanted, unusable := schema.Compile(t.schema); unusable == nil {
		if input := wanted.AsToolInput(); input != nil {
			request := object{"subtype": "initialize", "jsonSchema": jsontext.Value(input)}
			opening = append(wire.Marshal(object{"type": "control_request", "request_id": "schema", "request": request}), '\n')
		}
	}
	var blocks []object
	for _, image := range t.images {
		content, err := os.ReadFile(image.path)
		if err != nil {
			return nil, err
		}
		blocks = append(blocks, object{"type": "image", "source": object{"type": "base64", "media_type": image.mediaType, "data": content}})
	}
	if opening == nil && blocks == nil {
		return nil, nil
	}
	return func(prompt string) string {
		message := object{"role": "user", "content": append(blocks, object{"type": "text", "text": prompt})}
		return string(opening) + string(wire.Marshal(object{"type": "user", "message": message})) + "\n"
	}, nil
}
