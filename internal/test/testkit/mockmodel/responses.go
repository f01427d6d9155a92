package mockmodel

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

// responsesAPI is OpenAI's Responses API, which Codex speaks.
type responsesAPI struct{}

func (responsesAPI) parse(body []byte) (Request, error) {
	var sent struct {
		Tools tools
		Text  struct {
			Format struct{ Schema json.RawMessage }
		}
		Input []struct {
			Role            string
			Content, Output content
		}
	}
	err := json.Unmarshal(body, &sent)
	request := Request{Tools: sent.Tools.names(), Schema: string(sent.Text.Format.Schema)}
	for _, item := range sent.Input {
		request.Images = append(request.Images, item.Content.images()...)
		request.Messages = append(request.Messages, item.Content.messages(item.Role)...)
		request.Messages = append(request.Messages, item.Output.messages(Tool)...)
	}
	return request, err
}

func (responsesAPI) stream(w io.Writer, n int, reply Reply) {
	id := fmt.Sprint("resp_", n)
	event(w, "response.created", object{"response": object{"id": id}})
	if reply.text != "" || reply.tool == "" {
		event(w, "response.output_item.done", object{"item": object{
			"type": "message", "id": fmt.Sprint("msg_", n), "role": Assistant,
			"content": []object{{"type": "output_text", "text": reply.text}},
		}})
	}
	if reply.tool != "" {
		item := object{"type": "function_call", "call_id": fmt.Sprint("call_", n), "name": reply.tool, "arguments": encode(reply.input)}
		// Codex groups an MCP server's tools.
		if end := strings.LastIndex(reply.tool, "__"); end > 0 {
			item["namespace"], item["name"] = reply.tool[:end], reply.tool[end+2:]
		}
		event(w, "response.output_item.done", object{"item": item})
	}
	response := object{"id": id, "usage": object{"input_tokens": InputTokens, "output_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens}}
	ending := "response.completed"
	if reply.cut {
		ending, response["status"], response["incomplete_details"] = "response.incomplete", "incomplete", object{"reason": "max_output_tokens"}
	}
	event(w, ending, object{"response": response})
}
