package mockmodel

import (
	"encoding/json"
	"fmt"
	"io"
)

// messagesAPI is Anthropic's Messages API, which Claude Code speaks.
type messagesAPI struct{}

func (messagesAPI) parse(body []byte) (Request, error) {
	var sent struct {
		Tools    tools
		Messages []struct {
			Role    string
			Content content
		}
	}
	err := json.Unmarshal(body, &sent)
	request := Request{Tools: sent.Tools.names()}
	for _, tool := range sent.Tools {
		if tool.Name == "StructuredOutput" {
			request.Schema = string(tool.Schema)
		}
	}
	for _, message := range sent.Messages {
		request.Images = append(request.Images, message.Content.images()...)
		request.Messages = append(request.Messages, message.Content.messages(message.Role)...)
	}
	return request, err
}

func (messagesAPI) stream(w io.Writer, n int, reply Reply) {
	event(w, "message_start", object{"message": object{
		"type": "message", "id": fmt.Sprint("msg_", n), "role": Assistant, "model": "mock", "content": []object{},
		"usage": object{"input_tokens": InputTokens, "output_tokens": 0},
	}})
	index, stop := 0, "end_turn"
	send := func(block, delta object) {
		event(w, "content_block_start", object{"index": index, "content_block": block})
		event(w, "content_block_delta", object{"index": index, "delta": delta})
		event(w, "content_block_stop", object{"index": index})
		index++
	}
	if reply.text != "" || reply.tool == "" {
		send(object{"type": "text", "text": ""}, object{"type": "text_delta", "text": reply.text})
	}
	if reply.tool != "" {
		send(object{"type": "tool_use", "id": fmt.Sprint("toolu_", n), "name": reply.tool, "input": object{}},
			object{"type": "input_json_delta", "partial_json": encode(reply.input)})
		stop = "tool_use"
	}
	if reply.cut {
		stop = "max_tokens"
	}
	event(w, "message_delta", object{"delta": object{"stop_reason": stop}, "usage": object{"output_tokens": OutputTokens}})
	event(w, "message_stop", object{})
}
