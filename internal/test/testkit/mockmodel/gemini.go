package mockmodel

import (
	"encoding/json"
	"fmt"
	"io"
)

// geminiAPI is Google's generateContent API, which Gemini CLI speaks.
type geminiAPI struct{}

func (geminiAPI) parse(body []byte) (Request, error) {
	var sent struct {
		Tools    []struct{ FunctionDeclarations tools }
		Contents []struct {
			Role  string
			Parts []struct {
				Text             string
				FunctionResponse json.RawMessage
				InlineData       *struct{ MimeType string }
			}
		}
	}
	err := json.Unmarshal(body, &sent)
	var request Request
	for _, group := range sent.Tools {
		request.Tools = append(request.Tools, group.FunctionDeclarations.names()...)
	}
	for _, content := range sent.Contents {
		for _, part := range content.Parts {
			switch {
			case part.FunctionResponse != nil:
				request.Messages = append(request.Messages, Message{Tool, string(part.FunctionResponse)})
			case part.InlineData != nil:
				request.Images = append(request.Images, part.InlineData.MimeType)
			case content.Role == "model":
				request.Messages = append(request.Messages, Message{Assistant, part.Text})
			default:
				request.Messages = append(request.Messages, Message{User, part.Text})
			}
		}
	}
	return request, err
}

func (geminiAPI) stream(w io.Writer, _ int, reply Reply) {
	var parts []object
	if reply.text != "" || reply.tool == "" {
		parts = append(parts, object{"text": reply.text})
	}
	if reply.tool != "" {
		parts = append(parts, object{"functionCall": object{"name": reply.tool, "args": reply.input}})
	}
	stop := "STOP"
	if reply.cut {
		stop = "MAX_TOKENS"
	}
	_, _ = fmt.Fprintf(w, "data: %s\n\n", encode(object{
		"candidates":    []object{{"content": object{"role": "model", "parts": parts}, "finishReason": stop}},
		"usageMetadata": object{"promptTokenCount": InputTokens, "candidatesTokenCount": OutputTokens, "totalTokenCount": InputTokens + OutputTokens},
	}))
}
