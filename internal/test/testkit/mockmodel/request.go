package mockmodel

import (
	"encoding/json"
	"net/http"
	"strings"
)

// Roles of a Message. Tool is a tool's result, whatever the API calls it.
const (
	User      = "user"
	Assistant = "assistant"
	Tool      = "tool"
)

// Message is one piece of text that the model was shown.
type Message struct{ Role, Text string }

// Request is one call to the model.
type Request struct {
	Messages []Message
	// Tools names the tools on offer.
	Tools []string
	// Images has the media type of each image that the user's messages hold.
	Images []string
	// Schema is what the answer is held to by the API's own means, if anything.
	Schema string
	// Body is the raw JSON: the place to check that something was not sent.
	Body   string
	Path   string
	Header http.Header
}

// Text joins all that was said in one role.
func (r Request) Text(role string) string {
	var texts []string
	for _, message := range r.Messages {
		if message.Role == role {
			texts = append(texts, message.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// content is a list of blocks, which both APIs let a bare string stand for.
type content []struct {
	Type, Text string
	Content    content
	URL        any `json:"image_url"`
	Source     struct {
		MediaType string `json:"media_type"`
	}
}

func (c content) images() (mediaTypes []string) {
	for _, block := range c {
		if wrapped, is := block.URL.(map[string]any); is { // in Chat Completions
			block.URL = wrapped["url"]
		}
		if url, is := block.URL.(string); is {
			mediaType, _, _ := strings.Cut(strings.TrimPrefix(url, "data:"), ";")
			mediaTypes = append(mediaTypes, mediaType)
		} else if block.Type == "image" {
			mediaTypes = append(mediaTypes, block.Source.MediaType)
		}
	}
	return mediaTypes
}

func (c *content) UnmarshalJSON(data []byte) error {
	type blocks content
	if data[0] == '"' {
		*c = make(content, 1)
		return json.Unmarshal(data, &(*c)[0].Text)
	}
	return json.Unmarshal(data, (*blocks)(c))
}

func (c content) messages(role string) []Message {
	var messages []Message
	for _, block := range c {
		if block.Type == "tool_result" {
			messages = append(messages, block.Content.messages(Tool)...)
		} else if block.Text != "" {
			messages = append(messages, Message{role, block.Text})
		}
	}
	return messages
}

type tools []struct {
	Name   string
	Schema json.RawMessage `json:"input_schema"`
}

func (ts tools) names() []string {
	var names []string
	for _, tool := range ts {
		if tool.Name != "" {
			names = append(names, tool.Name)
		}
	}
	return names
}
