package mockmodel

import (
	"encoding/json"
	"fmt"
	"io"
)

// chatAPI is OpenAI's Chat Completions API, which grok speaks.
type chatAPI struct{}

func (chatAPI) parse(body []byte) (Request, error) {
	var sent struct {
		Tools    []struct{ Function struct{ Name string } }
		Messages []struct {
			Role    string
			Content content
		}
	}
	err := json.Unmarshal(body, &sent)
	var request Request
	for _, tool := range sent.Tools {
		request.Tools = append(request.Tools, tool.Function.Name)
	}
	for _, message := range sent.Messages {
		request.Images = append(request.Images, message.Content.images()...)
		request.Messages = append(request.Messages, message.Content.messages(message.Role)...)
	}
	return request, err
}

func (chatAPI) stream(w io.Writer, n int, reply Reply) {
	delta, stop := object{"role": Assistant, "content": reply.text}, "stop"
	if reply.tool != "" {
		function := object{"name": reply.tool, "arguments": encode(reply.input)}
		delta["tool_calls"], stop = []object{{"index": 0, "id": fmt.Sprint("call_", n), "type": "function", "function": function}}, "tool_calls"
	}
	if reply.cut {
		stop = "length"
	}
	_, _ = fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", encode(object{
		"id": fmt.Sprint("chat_", n), "object": "chat.completion.chunk", "created": 1, "model": "mock",
		"choices": []object{{"index": 0, "delta": delta, "finish_reason": stop}},
		"usage":   object{"prompt_tokens": InputTokens, "completion_tokens": OutputTokens, "total_tokens": InputTokens + OutputTokens},
	}))
}
